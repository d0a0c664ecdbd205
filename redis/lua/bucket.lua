-- The token bucket. It is full again after c.ends + c.n/c.limit nanoseconds.
-- Its level, what it has spent, is whole + part/per tokens. c.m more are
-- hidden: spent under a larger burst, they count again if that returns.

-- level reads c under a rule. Until now, c has refilled under its own.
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

-- timeToRefill is how long whole + part/per tokens take, rounded up.
local function timeToRefill(per, limit, whole, part)
  return (toTime(whole, per, part + (limit - 1), limit))
end

-- Unless it is a peek, tryBucket moves c to r whatever the answer.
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

-- refundBucket returns the part of a hit that has not been refilled. Tokens
-- come back in the order they were spent, so a hit's own start to once the
-- backlog ahead of it has.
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
