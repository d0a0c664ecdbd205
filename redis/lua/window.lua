-- The sliding window. c.n is its hits, and c.m those of its newest record.

local function readRecord(c, r, pos)
  local ms, ns, hits = decode(RECORD, log, pos)
  local ends = fromStamp(ms, ns)
  assert(pos < c.stop and hits > 0 and hits <= c.n - c.m and less(ends, r.per))
  return ends, hits
end

-- dropExpired returns how long the oldest record that remains still counts.
local function dropExpired(c, r)
  while c.n > c.m do
    local ends, hits = readRecord(c, r, c.first)
    if less(0, ends) then return ends end
    c.n, c.first = c.n - hits, c.first + RECORD_SIZE
  end
  assert(c.first == c.stop)
  return c.n > 0 and c.ends or 0
end

-- endOfHit returns how long the nth oldest hit still counts.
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

-- refundWindow takes a hit out of the record that holds it, the oldest that is
-- no older than the hit. Most refunds come soon, so it looks from the newest.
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
