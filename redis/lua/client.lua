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

local function header(call)
  if call.headerMs ~= nowMs or call.headerNs ~= nowNs or call.headerSkew ~= skew then -- a run's calls often repeat
    call.header, call.headerMs, call.headerNs, call.headerSkew = encode(HEADER, VERSION, nowMs, nowNs, skew), nowMs, nowNs, skew
  end
  return call.header
end
