-- Exact nanoseconds on doubles.
--
-- A duration is a plain number below SMALL. A longer one is a table of
-- milliseconds and nanoseconds, on which + and - work too. Compare durations
-- with less, or with 0 by ==.

local type, assert, floor = type, assert, math.floor
local Long -- the metatable, made on first use

-- split returns whole milliseconds, rounded down, and the nanoseconds over.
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

-- digits returns d in base 1e6. A digit times a count is below 2^53.
local function digits(d)
  local ms, ns = split(d)
  local mid = ms % 1e6
  return (ms - mid) / 1e6, mid, ns
end

-- toTime divides tokens*per + part by limit, into a duration and a remainder.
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

-- toTokens divides d*limit + part by per, into a count and a remainder.
local function toTokens(d, limit, part, per)
  if type(d) == 'number' and type(per) == 'number' then
    local x = d * limit + part
    if x < SMALL then
      local rem = x % per
      return (x - rem) / per, rem
    end
  end
  -- An estimate is off by one at most, and its exact remainder says which way.
  local d2, d1, d0 = digits(d)
  local p2, p1, p0 = digits(per)
  local e2, e1, e0 = digits(part)
  local count = floor(((d2 * 1e12 + d1 * 1e6 + d0) * limit + e2 * 1e12 + e1 * 1e6 + e0) / (p2 * 1e12 + p1 * 1e6 + p0))
  local rem = duration((d2 * limit - count * p2 + e2) * 1e6 + (d1 * limit - count * p1 + e1), d0 * limit - count * p0 + e0)
  if less(rem, 0) then return count - 1, rem + per end
  if less(rem, per) then return count, rem end
  return count + 1, rem - per
end

-- phase is a Unix time modulo grain, which is at most a hundredth of 366 days.
local function phase(ms, ns, grain)
  if grain == 1 then return 0 end
  for _ = 1, 6 do ms = ms % grain * 10 end
  return (ms + ns) % grain
end
