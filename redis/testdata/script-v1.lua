-- The script of the first release, without its comments, to run beside today's. It is never edited.
local encode, decode, sub = struct.pack, struct.unpack, string.sub
local VERSION, HEADER, COUNTER, RECORD, RECORD_SIZE = 1, '>BI6I3I6', '>c8I6I3I4I4I4I4', '>I6I3I4', 13
local CALL, RULE, ANSWER = '>BBI8I8I4I8I8I8I8', '>c8I8I8I4I4I8I4', '>BI4I8I8I8I8I8I8I8I8'
local TAKE, PEEK, REFUND, RESET = 0, 1, 2, 4
local SMALL = 4e15
local time = redis.call('TIME')
local serverMs, serverNs = time[1] * 1000 + math.floor(time[2] / 1000), time[2] % 1000 * 1000
local ONE_CALL, ONE_CALL_SIZE, ONE_COUNTER, ONE_COUNTER_SIZE = CALL .. RULE, 98, HEADER .. COUNTER, 49
local function readQuickCall(arg)
  if #arg ~= ONE_CALL_SIZE then return false end
  local verb, given, ms, ns, cost, _, _, _, _, slot, perMs, perNs, limit, burst, grain = decode(ONE_CALL, arg)
  local per = perMs * 1e6 + perNs
  if verb ~= TAKE or per >= SMALL then return false end
  if given == 0 then ms, ns = serverMs, serverNs end
  local phase = ms -- becomes now modulo grain
  for _ = 1, 6 do phase = phase % grain * 10 end
  return {ms, ns, cost, slot, per, limit, burst, (phase + ns) % grain}
end
local function quick(call, value)
  local ms, ns, cost, slot, per, limit, burst, phase = unpack(call)
  local ends, n, m, stored, size = 0, 0, 0, burst > 0 and limit or 0, ONE_COUNTER_SIZE
  if value then
    size = #value
    if size < ONE_COUNTER_SIZE then return end
    local version, lastMs, lastNs, skew, oldSlot, endMs, endNs, oldBurst
    version, lastMs, lastNs, skew, oldSlot, endMs, endNs, n, m, stored, oldBurst = decode(ONE_COUNTER, value)
    if version ~= VERSION or skew ~= 0 or (lastMs - ms) * 1e6 + lastNs > ns or oldSlot ~= slot or oldBurst ~= burst then return end
    ends = (endMs - ms) * 1e6 + endNs - ns
  end
  local left, reset, backlog, kept, added = 0, per, 0, '', ''
  if burst > 0 then
    if size ~= ONE_COUNTER_SIZE or stored ~= limit or m > 0 or n >= limit then return end
    local before = ends < 0 and 0 or ends * limit + n -- tokens spent, times per
    local after, part = before + cost * per, before % per
    left = burst - (before - part) / per - cost
    if part > 0 then left, reset = left - 1, part end
    if left < 0 or after >= SMALL then return end
    n, reset = after % limit, reset + limit - 1
    ends, reset, backlog = (after - n) / limit, (reset - reset % limit) / limit, (before - before % limit) / limit
  else
    if size ~= ONE_COUNTER_SIZE + stored * RECORD_SIZE or stored > 250 or ends > per then return end
    if ends <= 0 then n, m, stored = 0, 0, 0 else reset = ends end
    while stored > 0 do
      local first = size + 1 - stored * RECORD_SIZE
      local oldestMs, oldestNs, hits = decode(RECORD, value, first)
      local oldest = (oldestMs - ms) * 1e6 + oldestNs - ns
      if oldest > 0 then
        reset, kept = oldest, sub(value, first)
        break
      end
      n, stored = n - hits, stored - 1
    end
    left = limit - n - cost
    if left < 0 or reset > per or n < m or (n > m) ~= (stored > 0) then return end
    if m > 0 and per - ends > phase then
      local over = (ends + ns) % 1e6
      added, stored, m = encode(RECORD, ms + (ends + ns - over) / 1e6, over, m), stored + 1, 0
    end
    ends, n, m = per, n + cost, m + cost
    if stored == 0 then reset = per end
  end
  local endNs = (ends + ns) % 1e6
  local keepMs = (ends + ns - endNs) / 1e6
  return encode(ANSWER, 0, left, 0, 0, 0, reset, 0, backlog, ms, ns),
    encode(ONE_COUNTER, VERSION, ms, ns, 0, slot, ms + keepMs, endNs, n, m, stored, burst) .. kept .. added, keepMs
end
local function loadGeneral()
local type, assert, floor = type, assert, math.floor
local Long -- the metatable, made on first use
local function split(d)
  if type(d) ~= 'number' then return d.ms, d.ns end
  local ns = d % 1e6
  return (d - ns) / 1e6, ns
end
local function duration(ms, ns)
  local over = ns % 1e6
  ms = ms + (ns - over) / 1e6
  if ms < SMALL / 1e6 and ms > -SMALL / 1e6 then return ms * 1e6 + over end
  Long = Long or {
    __add = function(a, b)
      local aMs, aNs = split(a)
      local bMs, bNs = split(b)
      return duration(aMs + bMs, aNs + bNs)
    end,
    __sub = function(a, b)
      local aMs, aNs = split(a)
      local bMs, bNs = split(b)
      return duration(aMs - bMs, aNs - bNs)
    end,
  }
  return setmetatable({ms = ms, ns = over}, Long)
end
local function less(a, b)
  local d = a - b
  if type(d) == 'number' then return d < 0 end
  return d.ms < 0
end
local function digits(d)
  local ms, ns = split(d)
  local mid = ms % 1e6
  return (ms - mid) / 1e6, mid, ns
end
local function toTime(tokens, per, part, limit)
  if type(per) == 'number' then
    local x = tokens * per + part
    if x < SMALL then
      local rem = x % limit
      return (x - rem) / limit, rem
    end
  end
  local p2, p1, p0 = digits(per)
  local e2, e1, e0 = digits(part)
  local x2 = tokens * p2 + e2
  local x1 = x2 % limit * 1e6 + tokens * p1 + e1
  local x0 = x1 % limit * 1e6 + tokens * p0 + e0
  return duration(floor(x2 / limit) * 1e6 + floor(x1 / limit), floor(x0 / limit)), x0 % limit
end
local function toTokens(d, limit, part, per)
  if type(d) == 'number' and type(per) == 'number' then
    local x = d * limit + part
    if x < SMALL then
      local rem = x % per
      return (x - rem) / per, rem
    end
  end
  local d2, d1, d0 = digits(d)
  local p2, p1, p0 = digits(per)
  local e2, e1, e0 = digits(part)
  local count = floor(((d2 * 1e12 + d1 * 1e6 + d0) * limit + e2 * 1e12 + e1 * 1e6 + e0) / (p2 * 1e12 + p1 * 1e6 + p0))
  local rem = duration((d2 * limit - count * p2 + e2) * 1e6 + (d1 * limit - count * p1 + e1), d0 * limit - count * p0 + e0)
  if less(rem, 0) then return count - 1, rem + per end
  if less(rem, per) then return count, rem end
  return count + 1, rem - per
end
local function phase(ms, ns, grain)
  if grain == 1 then return 0 end
  for _ = 1, 6 do ms = ms % grain * 10 end
  return (ms + ns) % grain
end
local BLOCK = '\0\0\0\0\0\0\0\0' -- the slot of a block
local counters, log, changed, nowMs, nowNs, skew
local function fromStamp(ms, ns) return duration(ms - nowMs, ns - nowNs) end
local function toStamp(d)
  local ms, ns = split(d + nowNs)
  return nowMs + ms, ns
end
local function newCounter(slot, ends, n, m, limit, burst)
  return {slot = slot, ends = ends, n = n, m = m, limit = limit, burst = burst, first = 1, stop = 1}
end
local function readValue(value, ms, ns, serverClock)
  counters, changed, nowMs, nowNs, skew, log = {}, false, ms, ns, 0, value
  if not value then return end
  local version, lastMs, lastNs, lastSkew, pos = decode(HEADER, value)
  assert(version == VERSION and lastMs < 5.6e12 and lastNs < 1e6 and lastSkew + ms < 5.6e12)
  if serverClock then
    skew = lastSkew
    if ms + skew < lastMs then skew, changed = lastMs - ms, true end
    nowMs = ms + skew
  end
  if nowMs < lastMs or nowMs == lastMs and nowNs < lastNs then nowMs, nowNs = lastMs, lastNs end
  local count = 0
  while pos <= #value do
    local slot, endMs, endNs, n, m, limit, burst, after = decode(COUNTER, value, pos)
    local c = newCounter(slot, fromStamp(endMs, endNs), n, m, limit, burst)
    count, pos = count + 1, after
    assert(count <= 17 and endMs - nowMs < 3.5e12 and endNs < 1e6 and limit <= 1e9 and burst <= 1e9 and m <= 1e9)
    if burst > 0 then
      assert(n < limit)
    else
      pos = pos + limit * RECORD_SIZE
      assert(limit <= 255 and pos <= #value + 1 and n <= 1e9 and (n == m and limit == 0 or n > m and m > 0 and limit > 0))
      if less(0, c.ends) then c.first, c.stop = after, pos else c.n, c.m = 0, 0 end
    end
    counters[count] = c
  end
end
local function expiry(c)
  if c.burst > 0 and c.n > 0 then return c.ends + 1 end
  return c.ends
end
local function writeValue()
  local value, keepMs = encode(HEADER, VERSION, nowMs, nowNs, skew), 0
  for i = 1, #counters do
    local c = counters[i]
    local endMs, endNs = toStamp(c.ends)
    local limit, kept, added = c.limit, '', c.added or ''
    if c.burst == 0 then
      if c.first < c.stop then kept = sub(log, c.first, c.stop - 1) end
      limit = (#kept + #added) / RECORD_SIZE
    end
    value = value .. encode(COUNTER, c.slot, endMs, endNs, c.n, c.m, limit, c.burst) .. kept .. added
    if endMs - nowMs > keepMs then keepMs = endMs - nowMs end
  end
  return value, keepMs
end
local function readRecord(c, r, pos)
  local ms, ns, hits = decode(RECORD, log, pos)
  local ends = fromStamp(ms, ns)
  assert(pos < c.stop and hits > 0 and hits <= c.n - c.m and less(ends, r.per))
  return ends, hits
end
local function dropExpired(c, r)
  while c.n > c.m do
    local ends, hits = readRecord(c, r, c.first)
    if less(0, ends) then return ends end
    c.n, c.first = c.n - hits, c.first + RECORD_SIZE
  end
  assert(c.first == c.stop)
  return c.n > 0 and c.ends or 0
end
local function endOfHit(c, r, nth)
  if nth > c.n - c.m then return c.ends end
  local pos = c.first
  while true do
    local ends, hits = readRecord(c, r, pos)
    assert(less(0, ends))
    nth, pos = nth - hits, pos + RECORD_SIZE
    if nth <= 0 then return ends end
  end
end
local function tryWindow(c, r, cost, charge)
  assert(c.burst == 0 and not less(r.per, c.ends))
  local wait, reset = 0, dropExpired(c, r)
  local over = c.n + cost - r.limit
  if over > 0 then
    wait = endOfHit(c, r, over)
  elseif charge then
    if c.n > 0 and less(phase(nowMs, nowNs, r.grain), r.per - c.ends) then
      local ms, ns = toStamp(c.ends)
      c.added, c.m = encode(RECORD, ms, ns, c.m), 0
    end
    c.ends, c.n, c.m, changed = r.per, c.n + cost, c.m + cost, true
    if c.n == c.m then reset = r.per end
  end
  return c.n < r.limit and r.limit - c.n or 0, wait, reset
end
local function refundWindow(c, r, call)
  local hitEnds = fromStamp(call.atMs, call.atNs) + r.per
  assert(c.burst == 0)
  if c.n == 0 or not less(0, hitEnds) or less(c.ends, hitEnds) then return end
  local pos, ends, hits = c.stop, c.ends, c.m
  while pos > c.first do
    local olderEnds, olderHits = readRecord(c, r, pos - RECORD_SIZE)
    if less(olderEnds, hitEnds) then break end
    pos, ends, hits = pos - RECORD_SIZE, olderEnds, olderHits
  end
  if not less(ends - hitEnds, r.grain - phase(call.atMs, call.atNs, r.grain)) then
    return -- the client was reset since
  end
  local back = math.min(hits, call.cost)
  if pos < c.stop then
    c.added = sub(log, pos + RECORD_SIZE, c.stop - 1)
    if hits > back then
      local ms, ns = toStamp(ends)
      c.added = encode(RECORD, ms, ns, hits - back) .. c.added
    end
    c.stop = pos
  elseif hits > back then
    c.m = hits - back
  elseif pos > c.first then
    c.ends, c.m = readRecord(c, r, pos - RECORD_SIZE)
    c.stop = pos - RECORD_SIZE
  else
    c.ends, c.m = 0, 0
  end
  c.n, changed = c.n - back, true
end
local function level(c, per, limit, burst, maxHidden)
  assert(c.burst > 0)
  if less(c.ends, 0) then return 0, 0, 0 end
  local whole, part = toTokens(c.ends, c.limit, c.n, per)
  assert(whole <= c.burst + c.m)
  local hidden = c.m
  if c.limit ~= limit or c.burst ~= burst then
    hidden = math.max(0, whole + (part == 0 and 0 or 1) - burst)
  end
  if whole < hidden then return 0, 0, whole end
  return whole - hidden, part, hidden < maxHidden and hidden or maxHidden
end
local function setLevel(c, per, limit, burst, whole, part, hidden)
  c.ends, c.n = toTime(whole + hidden, per, part, limit)
  c.m, c.limit, c.burst, changed = hidden, limit, burst, true
end
local function timeToRefill(per, limit, whole, part)
  return (toTime(whole, per, part + (limit - 1), limit))
end
local function tryBucket(c, r, cost, charge, peek)
  local per, limit, burst = r.per, r.limit, r.burst
  local whole, part, hidden = level(c, per, limit, burst, r.maxHidden)
  local left, wait, reset, backlog = burst - whole - (part == 0 and 0 or 1), 0, 0, 0
  assert(left >= 0)
  local adopt = not peek and (c.limit ~= limit or c.burst ~= burst)
  if cost > left then
    wait, charge = timeToRefill(per, limit, whole + cost - burst, part), false
  elseif charge then
    backlog = toTime(whole, per, part, limit)
    left, whole = left - cost, whole + cost
  end
  if charge or adopt then setLevel(c, per, limit, burst, whole, part, hidden) end
  if part ~= 0 then
    reset = timeToRefill(per, limit, 0, part)
  elseif whole > 0 then
    reset = timeToRefill(per, limit, 1, 0)
  end
  return left, wait, reset, backlog
end
local function refundBucket(c, r, call)
  local per, limit, burst = r.per, c.limit, c.burst
  local whole, part, hidden = level(c, per, limit, burst, c.m)
  local cost = math.min(call.cost, burst)
  local refilling = 0 - fromStamp(call.atMs, call.atNs) - call.span
  if less(refilling, 0) then refilling = 0 end
  if not less(refilling, timeToRefill(per, limit, cost, 0)) then return end
  local refilled, rest = toTokens(refilling, limit, part, per)
  whole = whole + refilled - cost
  if whole < 0 then whole, rest = 0, 0 end
  setLevel(c, per, limit, burst, whole, rest, hidden)
end
local function find(slot)
  for i = 1, #counters do
    if counters[i].slot == slot then return counters[i] end
  end
end
local function makeRoom(call)
  local live, count, victim = {}, 0, nil
  for _, c in ipairs(counters) do
    if less(0, expiry(c)) then
      live[#live + 1] = c
      if c.slot ~= BLOCK then
        count = count + 1
        if not call.uses[c.slot] and (not victim or less(expiry(c), expiry(live[victim]))) then victim = #live end
      end
    end
  end
  if count >= 16 then table.remove(live, victim) end
  counters = live
end
local function add(slot, limit, burst)
  local c = newCounter(slot, 0, 0, 0, limit, burst)
  counters[#counters + 1] = c
  return c
end
local function block(span)
  local c = find(BLOCK) or add(BLOCK, 0, 0)
  if less(c.ends, span) then c.ends, changed = span, true end
end
local function outranks(left, wait, reset, otherLeft, otherWait, otherReset)
  if wait - otherWait ~= 0 then return less(otherWait, wait) end
  if left ~= otherLeft then return left < otherLeft end
  return less(otherReset, reset)
end
local function tryAll(call, charge)
  local rule, left, wait, reset, backlog, nextChange
  for i = 1, #call do
    local r = call[i]
    local c = find(r.slot)
    if not c and charge then
      if counters[1] then makeRoom(call) end
      c = add(r.slot, r.limit, r.burst)
    end
    local l, w, re, b = r.burst > 0 and r.burst or r.limit, 0, 0, nil
    if c then l, w, re, b = (r.burst > 0 and tryBucket or tryWindow)(c, r, call.cost, charge, call.peek) end
    if i == 1 or outranks(l, w, re, left, wait, reset) then rule, left, wait, reset = i - 1, l, w, re end
    if b and (not backlog or less(b, backlog)) then backlog = b end
    if re ~= 0 and (not nextChange or less(re, nextChange)) then nextChange = re end
  end
  return rule, left, wait, reset, backlog or 0, nextChange
end
local function take(call)
  local blocked = find(BLOCK)
  blocked = blocked and less(0, blocked.ends) and blocked.ends
  local charge = #call == 1 and not blocked and not call.peek
  local rule, left, wait, reset, backlog, nextChange = tryAll(call, charge)
  if wait == 0 and not blocked then
    if charge or call.peek then return rule, left, 0, reset, backlog end
    return tryAll(call, true)
  end
  if not blocked and call.span ~= 0 then
    blocked = call.span
    block(blocked)
  end
  if blocked then
    left = 0
    if less(wait, blocked) then wait = blocked end
    if not nextChange or less(blocked, nextChange) then nextChange = blocked end
  end
  return rule, left, wait, nextChange, 0
end
local function refund(call)
  for _, r in ipairs(call) do
    local c = find(r.slot)
    if c then (r.burst > 0 and refundBucket or refundWindow)(c, r, call) end
  end
end
local function readCall(arg)
  local verb, given, ms, ns, cost, spanMs, spanNs, atMs, atNs, pos = decode(CALL, arg)
  if given == 0 then ms, ns = serverMs, serverNs end
  local call = {
    verb = verb, peek = verb == PEEK, serverClock = given == 0, ms = ms, ns = ns, cost = cost,
    span = duration(spanMs, spanNs), atMs = atMs, atNs = atNs, uses = {},
  }
  while pos <= #arg do
    local slot, perMs, perNs, limit, burst, grain, maxHidden, after = decode(RULE, arg, pos)
    call[#call + 1] = {slot = slot, per = duration(perMs, perNs), limit = limit, burst = burst, grain = grain, maxHidden = maxHidden}
    call.uses[slot], pos = true, after
  end
  return call
end
local function apply(call, value)
  readValue(value, call.ms, call.ns, call.serverClock)
  local rule, left, wait, reset, backlog = 0, 0, 0, 0, 0
  if call.verb == TAKE or call.verb == PEEK then
    rule, left, wait, reset, backlog = take(call)
  elseif call.verb == REFUND then
    refund(call)
  else
    block(call.span)
  end
  local waitMs, waitNs = split(wait)
  local resetMs, resetNs = split(reset)
  local backlogMs, backlogNs = split(backlog)
  local answer = encode(ANSWER, rule, left, waitMs, waitNs, resetMs, resetNs, backlogMs, backlogNs, nowMs, nowNs)
  if changed then return answer, writeValue() end
  return answer
end
local calls = {}
return function(arg, value)
  local call = calls[arg] or readCall(arg)
  calls[arg] = call
  if call.verb == RESET then return encode(ANSWER, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0), false end
  local sound, answer, newValue, keepMs = pcall(apply, call, value)
  if sound then return answer, newValue, keepMs end
  return (apply(call, false)), writeValue()
end
end
local GIVEN_CLOCK_KEEP_MS = 600000
local values = redis.call('MGET', unpack(KEYS))
local written, quickCalls, answers = {}, {}, {}
local general, lastKeepMs, keepText
for i = 1, #values do
  local key, arg = KEYS[i], ARGV[i]
  local old, call = written[key], quickCalls[arg]
  if old == nil then old = values[i] end
  if call == nil then
    call = readQuickCall(arg)
    quickCalls[arg] = call
  end
  local answer, value, keepMs
  if call then answer, value, keepMs = quick(call, old) end
  if not answer then
    general = general or loadGeneral()
    answer, value, keepMs = general(arg, old)
  end
  if value then
    if keepMs < GIVEN_CLOCK_KEEP_MS and string.byte(arg, 2) == 1 then keepMs = GIVEN_CLOCK_KEEP_MS end
    if keepMs ~= lastKeepMs then lastKeepMs, keepText = keepMs, string.format('%d', keepMs + 2) end
    redis.call('SET', key, value, 'PX', keepText)
    written[key] = value
  elseif value == false then
    redis.call('DEL', key)
    written[key] = false
  end
  answers[i] = answer
end
return table.concat(answers)
