-- An answer, as wire.go reads it.

-- isTighter reports whether a client is told of the rule with the first four, and not of that
-- with the others, if there is one.
local function isTighter(index, left, wait, reset, told, toldLeft, toldWait, toldReset)
  return not told or wait > toldWait or wait == toldWait and
    (left < toldLeft or left == toldLeft and (reset > toldReset or reset == toldReset and index < told))
end

local function longVerdict(told, left, wait, reset, full, span)
  return encode(ANSWER, ANSWERED_LONG, told - 1, left, nowMs, nowNs, wait.ns, reset.ns, full.ns, span.ns) ..
    encode(LONG_PARTS, wait.ms, reset.ms, full.ms, span.ms)
end

-- In a verdict, span is the block if there is a wait, and else the backlog.
local function verdict(told, left, wait, reset, full, span)
  if Long then return longVerdict(told, left, wait, reset, full, span) end
  return encode(ANSWER, ANSWERED, told - 1, left, nowMs, nowNs, wait, reset, full, span)
end

local function blankAnswer(status, ms, left) return encode(ANSWER, status, 0, left or 0, ms, 0, 0, 0, 0, 0) end
