-- takeUsual is general for the usual call: a Take that every rule admits, from a client whose
-- value holds only what those rules count, with nothing in it due to change but by the cost.
-- In any other case it throws, having changed nothing. Last, it returns the value's header, which
-- a call of the same time may give as head.
--
-- It goes once through the value, and calls the same functions as general does. inline.go puts
-- them all in line, so that it makes no function and no table.
local takeUsual = function(arg, argAt, nowMs, nowNs, head, value, usual, throttles, quotas, counts)
  local struct, string = struct, string
  local encode, decode, sub = struct.pack, struct.unpack, string.sub
  local skew, wallMs, wallNs, changed = 0, nowMs, nowNs
  local at, size, cost = HEADER_SIZE + 1, value and #value or HEADER_SIZE
  local told, left, wait, reset, full, backlog, granted
  local newValue, untilMs = nil, 0

  local function decline() error(DECLINED, 0) end
  local function adopt(_, _, _) decline() end

  local function keep(ms)
    if ms > untilMs then untilMs = ms end
  end

  local function weigh(index, itsLeft, itsWait, itsReset, itsFull, itsGranted)
    if itsWait > 0 and usual == USUAL_IF_ADMITTED then decline() end
    if itsLeft < 0 then itsLeft = 0 end
    local tighter = isTighter(index, itsLeft, itsWait, itsReset, told, left, wait, reset)
    if tighter then told, left, wait, reset, full, granted = index, itsLeft, itsWait, itsReset, itsFull, itsGranted end
  end

  -- takeThrottle starts a counter that is not the next. If it is there after all, it is left over.
  local function takeThrottle()
    local rule, c = {}, {}
    argAt, cost = readThrottle(rule, arg, argAt)
    c.slot = rule.slot
    local slot, endMs, endNs, n, m, limit, burst, first, stop, ends
    if at <= size then slot, endMs, endNs, n, m, limit, burst, first, stop = readCounter(value, at) end
    if slot == rule.slot then
      if burst ~= rule.burst then decline() end
      ends = fromStamp(endMs, endNs)
      at = stop
    end
    local itsLeft, itsWait, itsReset, itsFull, itsBacklog, ms, stored
    if rule.burst > 0 then
      if ends then bucket.read(c, ends, n, m, limit, burst) else bucket.start(c, rule) end
      itsLeft, itsWait, itsReset, itsFull, itsBacklog = bucket.try(c, rule, cost, true, nil)
      if not backlog or itsBacklog < backlog then backlog = itsBacklog end
      ms, stored = bucket.write(c)
    else
      if ends then window.read(c, ends, n, m, limit, burst, value, first) else window.start(c) end
      itsLeft, itsWait, itsReset, itsFull = window.try(c, rule, cost, true)
      ms, stored = window.write(c)
    end
    weigh(rule.index, itsLeft, itsWait, itsReset, itsFull, 0)
    keep(ms)
    newValue = newValue .. stored
  end

  -- openCarrier returns where the bytes of the next counter begin and stop.
  local function openCarrier(wanted)
    local slot, _, _, n, _, _, _, first, stop = readCounter(value, at)
    if slot ~= wanted then decline() end
    at = stop
    stop = carried(n, stop)
    return first, stop
  end

  -- takeQuotas returns the answer. The call's quotas, the ledger's counts and the
  -- annex's entries are all in the order of their periods.
  local function takeQuotas()
    local l, entry, book = {}, {}, {}
    local first, stop = openCarrier(LEDGER_SLOT)
    local present, grants, countAt = readHead(l, value, first, stop)
    if present ~= counts or l.born == 0 or l.now > nowMs or l.bookCount > MAX_BOOKS then decline() end
    local entryAt, annexStop = 0, 0
    if counts > 1 then entryAt, annexStop = openCarrier(ANNEX_SLOT) end

    local ledgerMs, annexMs, earliest, newCounts, annex = nowMs + MAX_SILENCE_MS, 0, l.mark
    for _ = 1, quotas do
      local rule, c = {}, {}
      argAt, cost = readQuota(rule, arg, argAt)
      countAt = readCount(c, value, countAt, stop)
      if c.limit ~= rule.limit or c.ends <= nowMs or c.earlier.begin > c.begin then decline() end
      local renews
      if rule.quota == 0 then
        prolong(c, nowMs)
      else
        local begin = calendar.begins(rule, nowMs)
        local steady = calendar.isSteady(c, begin, nowMs)
        local number, _, per, ordinal, used, ends = decode(CALENDAR_ENTRY, value, entryAt)
        if not steady or number ~= CALENDAR or per ~= rule.quota or ordinal > 0 or used ~= c.used or ends ~= c.ends then decline() end
        renews = calendar.renews(c, rule, nowMs)
      end
      local itsLeft, itsWait, itsReset, itsFull = judge(c, rule, cost, true, renews)
      weigh(rule.index, itsLeft, itsWait, itsReset, itsFull, rule.granted)

      c.used = saturate(c.used + cost)
      c.last = nowMs
      local stored = encodeCount(c)
      local lapses = c.ends
      if renews then
        local itsEntry, ms = calendarEntry(c, rule.quota)
        annex, entryAt = annex and annex .. itsEntry or itsEntry, entryAt + ENTRY_SIZE
        if ms > annexMs then annexMs = ms end
        lapses = calendar.lapses(c, rule.quota)
      end
      newCounts = newCounts and newCounts .. stored or stored
      if lapses > ledgerMs then ledgerMs = lapses end
      if c.begin > earliest then earliest = c.begin end
    end

    readPosting(entry, arg, argAt)
    local booksAt = skipGrants(l, grants, countAt, stop)
    local bookAt = string.find(value, entry.book, booksAt, true)
    if not bookAt or entryAt ~= annexStop or entry.number == 0 or l.history < entry.history then decline() end
    local bookStop = readBook(book, value, bookAt, stop)
    local admitted = admit(book, entry)
    if not admitted or book.quotas ~= counts or book.opened < earliest then decline() end
    touch(book, nowMs)
    book.sum = saturate(book.sum + cost)
    l.history, l.now = l.history + 1, nowMs

    -- Lua hashes each string that it makes, so the ledger is never one of its own.
    local newHead = encodeHead(l, present, grants)
    local newBook = encodeBook(book)
    local earlier, later = countAt < bookAt and sub(value, countAt, bookAt - 1) or '', bookStop < stop and sub(value, bookStop, stop - 1) or ''
    local length, beforeAnnex = #newHead + #newCounts + #earlier + #newBook + #later, ''
    if length > MAX_LEDGER_SIZE then decline() end
    local before, after = carrier(LEDGER_SLOT, length, ledgerMs)
    if annex then beforeAnnex = carrier(ANNEX_SLOT, #annex, annexMs) end
    newValue = newValue .. before .. newHead .. newCounts .. earlier .. newBook .. later .. after .. beforeAnnex .. (annex or '')
    keep(ledgerMs)
    local answer = verdict(told, left, wait, reset, full, backlog or 0)
    return answer .. encode(STANDING, APPLIED, nowMs, granted, length) .. newHead .. newCounts .. earlier .. newBook .. later
  end

  if value then
    local lastMs, lastNs, lastSkew = readHeader(value)
    if lastSkew ~= 0 or (lastMs - nowMs) * 1e6 + lastNs > nowNs then decline() end
  end
  if not head then head = header() end
  newValue = head
  for _ = 1, throttles do takeThrottle() end
  local answer
  if quotas > 0 then answer = takeQuotas() else answer = verdict(told, left, wait, reset, full, backlog or 0) end
  if at <= size then decline() end
  if wait > 0 then newValue = nil end
  return answer, newValue, untilMs - nowMs, head
end
