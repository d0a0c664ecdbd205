-- One client's value, as docs/redis-format.md describes it.
--
-- Once decoded, every time is a duration from now. A failed assert, here or in
-- the arithmetic, means that the value is corrupt.

local BLOCK = '\0\0\0\0\0\0\0\0' -- the slot of a block

-- The client in hand.
local counters, log, changed, nowMs, nowNs, skew

local function fromStamp(ms, ns) return duration(ms - nowMs, ns - nowNs) end

local function toStamp(d)
  local ms, ns = split(d + nowNs)
  return nowMs + ms, ns
end

-- A window's older records stay encoded, in log from first up to stop, so that
-- a call reads only those it needs. Its newest record is ends and m.
local function newCounter(slot, ends, n, m, limit, burst)
  return {slot = slot, ends = ends, n = n, m = m, limit = limit, burst = burst, first = 1, stop = 1}
end

-- readValue makes value, which may be false, the client in hand.
local function readValue(value, ms, ns, serverClock)
  counters, changed, nowMs, nowNs, skew, log = {}, false, ms, ns, 0, value
  if not value then return end

  local version, lastMs, lastNs, lastSkew, pos = decode(HEADER, value)
  assert(version == VERSION and lastMs < 5.6e12 and lastNs < 1e6 and lastSkew + ms < 5.6e12)
  if serverClock then
    -- When the server's clock steps back, the client's time goes on from where
    -- it was. Waiting for the clock to catch up would refill nothing meanwhile.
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

-- expiry is how long c holds anything; it may be negative.
local function expiry(c)
  if c.burst > 0 and c.n > 0 then return c.ends + 1 end
  return c.ends
end

-- writeValue returns the client in hand, and how many milliseconds it holds anything.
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
