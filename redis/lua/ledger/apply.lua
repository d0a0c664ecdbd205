-- What each verb does to the ledger of the client in hand. Each of the functions that
-- begin returns a status, and whether the ledger has changed.

local l, others, stamp
local book, bookAt, bookStop -- the call's, and where it is in l.books

-- findBook relies on ids being random, so that none stands in another field.
local function findBook(id)
  bookAt = string.find(l.books, id, 1, true)
  if bookAt then book, bookStop = decodeBook(l.books, bookAt) end
  return book
end

local function open(entry, quotas)
  if entry.since <= l.horizon then return false end
  book = {id = entry.book, opened = l.now, made = l.now, sum = 0, quotas = quotas, age = 0, round = entry.round, writes = 0, floor = 0, applied = ''}
  bookAt, bookStop, l.bookCount = #l.books + 1, #l.books + 1, l.bookCount + 1
  return admit(book, entry)
end

local function postToBook(amount)
  book.sum = saturate(book.sum + amount)
  post(l, book.quotas, book.opened, amount)
end

local function use(call, per)
  local lowest
  for i = 1, #call do
    if call[i].quota == per and (not lowest or call[i].limit < lowest.limit) then lowest = call[i] end
  end
  if lowest then
    l[per] = adopted(l[per], lowest, l.now)
    l[per].last = l.now
  end
end

local function charge(call, amount)
  local quotas = call.quotas
  for per = 0, 4 do
    if quotas % 2 ^ (per + 1) >= 2 ^ per then use(call, per) end
  end
  if book then postToBook(amount) else post(l, quotas, l.now, amount) end
end

local function isCurrent(call, opened)
  for i = 1, #call do
    local rule = call[i]
    if rule.quota and opened < adopted(l[rule.quota], rule, l.now).begin then return false end
  end
  return opened >= l.mark
end

local function enter(call)
  local entry, isNew = call.entry, call.verb == TAKE or call.stamp == 0
  if not call.longest or call.verb == SETTLE and call.amount == 0 then return APPLIED, false end
  if entry then
    if findBook(entry.book) then
      if isNew and not isCurrent(call, book.opened) or not admit(book, entry) then return STALE, false end
    elseif not isNew or not open(entry, call.quotas) then
      return STALE, false
    end
    touch(book, l.now)
  end
  if call.verb == TAKE then return APPLIED, entry end
  local when = min(call.stamp, l.now)
  if isNew then
    charge(call, call.amount)
  elseif entry then
    postToBook(call.amount)
  elseif when >= l.mark then
    for _, rule in ipairs(call) do
      if rule.quota then l[rule.quota] = dated(l[rule.quota], rule, when, l.now) end
    end
    post(l, call.quotas, when, call.amount)
  end
  return APPLIED, true
end

local function grant(call)
  if hasGrant(l, call.id) or call.entry and findBook(call.entry.book) then return REPEATED, false end
  local per = call.longest.quota
  use(call, per)
  local c, quotas = l[per], 2 ^ per + GRANTING
  local sum = c.granted + c.carried + call.amount
  if sum < 0 or sum > MAX_QUOTA then return OUT_OF_RANGE, false end
  if call.entry and not open(call.entry, quotas) then return STALE, false end
  if book then postToBook(call.amount) else post(l, quotas, l.now, call.amount) end
  if call.id ~= NO_ID then l.grants = sub(l.grants .. call.id, -8 * MAX_GRANTS) end
  if call.amount > 0 and per == 0 then c.anchor = max(c.used, 0) end
  rearm(c)
  return APPLIED, true
end

local function claim(call)
  local per, teller = call.longest.quota, decode('>I4', call.id, 5)
  local c = adopted(l[per], call.longest, l.now)
  if c.last == 0 or l[per].limit ~= c.limit or c.teller == teller or shareOf(c) <= c.told then return APPLIED, false end
  l[per], c.from, c.told, c.teller = c, c.told, shareOf(c), teller
  return APPLIED, true
end

-- reset also returns what the longest quota had counted.
local function reset(call)
  local cleared = call.longest and max(adopted(l[call.longest.quota], call.longest, l.now).used, 0)
  for _, rule in ipairs(call) do
    if rule.quota and not l[rule.quota] then l[rule.quota] = adopted(nil, rule, l.now) end
  end
  others = nil
  if lapses(l) == 0 then
    foreign = nil
    return APPLIED, false
  end
  local credit, void = l[0] and unspent(l[0]), loadMerge()
  void(l, l.now + 1)
  if credit then l[0].carried = credit end
  stamp = l.now
  return APPLIED, true, cleared
end

local function merge(call)
  local sound, other = pcall(decodeLedger, call.rest)
  if not (call.entry and sound and pcall(booksOf, other)) then return STALE, false end
  select(2, loadMerge())(l, other)
  forget(l)
  return APPLIED, true
end

local verbs = {}

function verbs.begin(call)
  local differs
  l, book = decodeLedger(ledgerText), nil
  differs, others = readCalendars(l)
  if differs then ledgerText, ledgerMs = encodeLedger(l), lapses(l) + nowMs - wallMs end
  l = ticked(l, wallMs)
  local verb, entry = call.verb, call.entry
  stamp = l.now
  if entry and (l.history < entry.history or verb == RESET and l.horizon >= entry.since) then return STALE, false end
  local perform = (verb == TAKE or verb == SETTLE) and enter or verb == GRANT and grant or verb == CLAIM and claim
    or verb == RESET and reset or verb == MERGE and merge
  if perform then return perform(call) end
  return APPLIED, false
end

-- try is as a kind's.
function verbs.try(rule, cost, records)
  local c = adopted(l[rule.quota], rule, l.now)
  return judge(c, rule, cost, records, quotaKinds[rule.quota].renews(c, rule, l.now))
end

-- finish charges a Take that fits, and saves a ledger that has changed. It returns the stamp,
-- and what grants add to the rule that is told of.
function verbs.finish(call, posted, fits, told)
  if fits and call.longest then
    charge(call, call.cost)
    posted = true
  end
  if posted then
    l.history = l.history + 1
    if l.born == 0 then l.born, l.joined = l.now, l.now end
    local entry = call.entry
    if book then l.books = sub(l.books, 1, bookAt - 1) .. encodeBook(book) .. sub(l.books, bookStop) end
    if entry and entry.book ~= NO_ID and entry.number == 0 or isOverfull(l, l.bookCount, #l.books) then forget(l, entry and entry.book) end
    ledgerText, ledgerMs, changed = encodeLedger(l), lapses(l) + nowMs - wallMs, true
    writeCalendars(l, others)
  end
  return stamp, told and told.granted or 0
end

return verbs
