-- A call, as wire.go writes it. Each function but the last fills a table from one part, and
-- returns where the next begins. After that, a rule's returns the cost.

local function readThrottle(rule, arg, at)
  local index, cost, slot, perMs, perNs, limit, burst, after = decode(THROTTLE, arg, at)
  rule.index, rule.slot, rule.limit, rule.burst = index, slot, limit, burst
  rule.per = duration(perMs, perNs)
  return after, cost
end

local function readQuota(rule, arg, at)
  local index, cost, per, limit, soft, begin, ends, periods, after = decode(QUOTA, arg, at)
  rule.index, rule.quota, rule.limit, rule.soft, rule.begin, rule.ends, rule.periods = index, per, limit, soft == 1, begin, ends, periods
  return after, cost
end

local function readPosting(entry, arg, at)
  entry.book, entry.round, entry.number, entry.done, entry.history, entry.since, at = decode(POSTING, arg, at)
  return at
end

-- readCall returns a call, whose elements are its rules. Naming a table's fields, even as nil, sizes it once.
local function readCall(arg, at)
  local verb, given, leased, _, throttles, quotas, counts, reports, ledgered, restore, longest = string.byte(arg, 1, HEAD_SIZE)
  local call = {
    nil, nil, verb = verb, cost = 0, span = 0, place = false, longest = false,
    serverClock = given == 0, reports = reports == 1, leased = leased == 1, quotas = ledgered > 0 and counts,
  }
  for _ = 1, throttles do
    local rule = {index = 0, slot = '', per = 0, limit = 0, burst = 0, kind = false, holds = false}
    at, call.cost = readThrottle(rule, arg, at)
    rule.holds = rule.slot == PLACES_SLOT
    call[rule.index], rule.kind = rule, kinds[rule.burst > 0 and BUCKET or rule.holds and LEASES or WINDOW]
  end
  for _ = 1, quotas do
    local rule = {index = 0, quota = 0, limit = 0, soft = false, begin = 0, ends = 0, periods = '', granted = 0}
    at, call.cost = readQuota(rule, arg, at)
    call[rule.index] = rule
  end
  if ledgered == 2 then
    call.entry = {book = '', round = 0, number = 0, done = 0, history = 0, since = 0}
    at = readPosting(call.entry, arg, at)
  end
  local spanMs, spanNs, place, at = decode(HOLDING, arg, at)
  call.span, call.place, call.longest = duration(spanMs, spanNs), place ~= NO_ID and place, call[longest]
  if verb > PEEK then
    local ageMs, ageNs, id
    call.actual, call.atMs, call.atNs, ageMs, ageNs, call.amount, call.stamp, id, at = decode(CHANGE, arg, at)
    call.age = duration(ageMs, ageNs)
    if verb ~= SETTLE then call.id, call.rest, call.restore = id, sub(arg, at), restore == 1 end
  end
  return call
end
