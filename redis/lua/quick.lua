-- The usual call: one rule, which admits the cost, on a client with no other
-- counter and no number above SMALL. This path halves Redis's work. It is safe
-- because it changes nothing itself, and gives up at anything it does not expect.

local ONE_CALL, ONE_CALL_SIZE, ONE_COUNTER, ONE_COUNTER_SIZE = CALL .. RULE, 98, HEADER .. COUNTER, 49

-- readQuickCall returns false for a call that is not the usual one.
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

-- quick returns what general would, or nothing.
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
