-- An answer, as wire.go reads it.

-- isTighter reports whether a client is told of the rule with the first four, and not of that
-- with the others, if there is one.
local function isTighter(index, left, wait, reset, told, toldLeft, toldWait, toldReset)
  return not told or wait > toldWait or wait == toldWait and
    (left < toldLeft or left == toldLeft and (reset > toldReset or reset == toldReset and index < told))
end

local function longVerdict(told, left, wait, reset, full, backlog, blocked)
  return encode(ANSWER, ANSWERED_LONG, told - 1, left, nowMs, nowNs, wait.ns, reset.ns, full.ns, backlog.ns, blocked.ns) ..
    encode(LONG_PARTS, wait.ms, reset.ms, full.ms, backlog.ms, blocked.ms)
end

local function verdict(told, left, wait, reset, full, backlog, blocked)
  if Long then return longVerdict(told, left, wait, reset, full, backlog, blocked) end
  return encode(ANSWER, ANSWERED, told - 1, left, nowMs, nowNs, wait, reset, full, backlog, blocked)
end

local function blankAnswer(status, ms, left) return encode(ANSWER, status, 0, left or 0, ms, 0, 0, 0, 0, 0, 0) end
