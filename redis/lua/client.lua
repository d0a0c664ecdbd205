-- The client in hand. Every time in its counters is a duration from
-- now. A counter has a kind, a slot, and the fields that the kind gives it.

local nowMs, nowNs, wallMs, wallNs, skew, changed, blockCounter
local find, add -- from value.lua

local function fromStamp(ms, ns) return duration(ms - nowMs, ns - nowNs) end

local function toStamp(d)
  d = d + nowNs
  if Long then return nowMs + d.ms, d.ns end
  local ns = d % 1e6
  return nowMs + (d - ns) / 1e6, ns
end

-- readHeader returns the client's time at the value's last write, and its skew.
local function readHeader(value)
  local version, lastMs, lastNs, lastSkew = decode(HEADER, value)
  if version ~= VERSION or lastMs >= 5.6e12 or lastNs >= 1e6 or lastSkew + wallMs >= 5.6e12 then corrupt() end
  return lastMs, lastNs, lastSkew
end

local function header() return encode(HEADER, VERSION, nowMs, nowNs, skew) end

-- readCounter returns a counter's fields, where its records begin, and where they stop.
local function readCounter(value, at)
  if at + (COUNTER_SIZE - 1) > #value then corrupt() end
  local slot, endMs, endNs, n, m, limit, burst, first = decode(COUNTER, value, at)
  local stop = burst > 0 and first or first + limit * RECORD_SIZE
  if stop > #value + 1 or endMs - nowMs >= 3.5e12 or endNs >= 1e6 or m > MAX_COUNT then corrupt() end
  return slot, endMs, endNs, n, m, limit, burst, first, stop
end

-- The ledger and the annex pass for windows, which replicas of format 1 carry along without
-- reading. carrier returns what comes before and after the bytes of either.
local function carrier(slot, size, untilMs)
  local padding = -size % RECORD_SIZE
  return encode(COUNTER, slot, untilMs + 1, 0, 2 + padding, 1, (size + padding) / RECORD_SIZE, 0), padding > 0 and string.rep('\0', padding) or ''
end

-- carried returns where the bytes of a carrier stop, from its first field and where its records do.
local function carried(n, stop) return stop + 2 - n end
