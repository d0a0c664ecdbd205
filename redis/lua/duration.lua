-- Exact nanoseconds on doubles.
--
-- A call first runs with durations as plain numbers, which is exact below SMALL.
-- If it meets a longer one it throws TOO_LONG, and runs again with every
-- duration a table of milliseconds and nanoseconds. Either way a duration can be
-- added to a number or another, and compared with another or with ZERO.

local ZERO, Long = 0, false -- Long is the metatable, while durations are tables

-- split returns whole milliseconds, rounded down, and the nanoseconds over.
local function split(d)
  if Long and type(d) == 'table' then return d.ms, d.ns end
  local ns = d % 1e6
  return (d - ns) / 1e6, ns
end

local function newLong(ms, ns)
  local over = ns % 1e6
  return setmetatable({ms = ms + (ns - over) / 1e6, ns = over}, Long)
end

local function duration(ms, ns)
  if Long then return newLong(ms, ns) end
  local d = ms * 1e6 + ns
  if d >= SMALL or d <= -SMALL then error(TOO_LONG, 0) end
  return d
end

-- digits returns d in base 1e6. A digit times a count is below 2^53.
local function digits(d)
  local ms, ns = split(d)
  local middle = ms % 1e6
  return (ms - middle) / 1e6, middle, ns
end

-- toTime divides tokens*per + part by limit, into a duration and a remainder.
local function toTime(tokens, per, part, limit)
  if not Long then
    local x = tokens * per + part
    if x < SMALL then
      local remainder = x % limit
      return (x - remainder) / limit, remainder
    end
  end
  local p2, p1, p0 = digits(per)
  local e2, e1, e0 = digits(part)
  local x2 = tokens * p2 + e2
  local r2 = x2 % limit
  local x1 = r2 * 1e6 + tokens * p1 + e1
  local r1 = x1 % limit
  local x0 = r1 * 1e6 + tokens * p0 + e0
  local r0 = x0 % limit
  local d = duration((x2 - r2) / limit * 1e6 + (x1 - r1) / limit, (x0 - r0) / limit)
  return d, r0
end

-- toTokens divides d*limit + part by per, into a count and a duration that remains.
local function toTokens(d, limit, part, per)
  if not Long then
    local x = d * limit + part
    if x < SMALL then
      local remainder = x % per
      return (x - remainder) / per, remainder
    end
  end
  -- An estimate is off by one at most, and its exact remainder says which way.
  local d2, d1, d0 = digits(d)
  local p2, p1, p0 = digits(per)
  local e2, e1, e0 = digits(part)
  local count = math.floor(((d2 * 1e12 + d1 * 1e6 + d0) * limit + e2 * 1e12 + e1 * 1e6 + e0) / (p2 * 1e12 + p1 * 1e6 + p0))
  local ns = d0 * limit - count * p0 + e0
  local over = ns % 1e6
  local remainder = duration((d2 * limit - count * p2 + e2) * 1e6 + (d1 * limit - count * p1 + e1) + (ns - over) / 1e6, over)
  if remainder < ZERO then return count - 1, remainder + per end
  if remainder < per then return count, remainder end
  return count + 1, remainder - per
end
