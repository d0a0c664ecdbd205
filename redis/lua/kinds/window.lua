-- The sliding window has c.hits, of which c.newest are in the record that leaves at
-- c.ends. The older records stay encoded, so that a call reads only those it needs:
-- they are in c.log from c.first up to c.stop, and then in c.added.
definitions[WINDOW] = function()
  local MAX_FORCED = 128
  local window = {}

  function window.read(c, ends, hits, newest, records, _, log, first)
    if records > 255 or hits > MAX_COUNT or (records == 0) ~= (hits == newest) or hits < newest or records > 0 and newest == 0 then
      corrupt()
    end
    if not (ends > ZERO) then hits, newest, records = 0, 0, 0 end
    c.ends, c.hits, c.newest, c.log, c.first, c.stop, c.added = ends, hits, newest, log, first, first + records * RECORD_SIZE, ''
  end

  function window.start(c) window.read(c, ZERO, 0, 0, 0, 0, '', 1) end

  function window.write(c)
    if c.hits == 0 then return end
    local ms, ns = toStamp(c.ends)
    local log = c.first < c.stop and sub(c.log, c.first, c.stop - 1) .. c.added or c.added
    return ms, encode(COUNTER, c.slot, ms, ns, c.hits, c.newest, #log / RECORD_SIZE, 0) .. log
  end

  function window.lasts(c) return c.hits > 0 and c.ends or ZERO end

  local function readRecord(c, rule, at)
    if at >= c.stop then corrupt() end
    local ms, ns, hits = decode(RECORD, c.log, at)
    local ends = fromStamp(ms, ns)
    if hits == 0 or hits > c.hits - c.newest or not (ends < rule.per) then corrupt() end
    return ends, hits
  end

  local function record(ends, hits)
    local ms, ns = toStamp(ends)
    return encode(RECORD, ms, ns, hits)
  end

  -- expire returns how long the oldest record that remains still counts.
  local function expire(c, rule)
    if c.ends > rule.per then corrupt() end
    local oldest
    while not oldest and c.hits > c.newest do
      local ends, hits = readRecord(c, rule, c.first)
      if ends > ZERO then oldest = ends else c.hits, c.first = c.hits - hits, c.first + RECORD_SIZE end
    end
    if oldest then return oldest end
    if c.first ~= c.stop then corrupt() end
    return c.hits > 0 and c.ends or ZERO
  end

  -- endOfHit returns how long the nth oldest hit still counts.
  local function endOfHit(c, rule, nth)
    if nth > c.hits - c.newest then return c.ends end
    local at, ends, hits = c.first
    while nth > 0 do
      ends, hits = readRecord(c, rule, at)
      if not (ends > ZERO) then corrupt() end
      nth, at = nth - hits, at + RECORD_SIZE
    end
    return ends
  end

  -- intoGrain returns how far a time is into its grain, the span within which hits
  -- share a record, and the length of that.
  local function intoGrain(rule, ms, ns)
    if rule.limit <= MAX_EXACT then return 0, 1 end
    local perMs, perNs = split(rule.per)
    local grain = perMs * 1e4 + (perNs - perNs % 100) / 100
    -- Each product is exact: ten grains are below 2^53.
    return ((((((ms % grain * 10) % grain * 10) % grain * 10) % grain * 10) % grain * 10) % grain * 10 + ns) % grain, grain
  end

  local function charge(c, rule, hits, mayClose)
    local per, newest = rule.per, c.newest
    if newest > 0 and mayClose then
      local into = intoGrain(rule, nowMs, nowNs)
      if per - c.ends > ZERO + into then
        c.added = record(c.ends, newest)
        newest = 0
      end
    end
    c.ends, c.hits, c.newest, changed = per, c.hits + hits, newest + hits, true
  end

  function window.try(c, rule, cost, records)
    local reset = expire(c, rule)
    local wait, over = ZERO, c.hits + cost - rule.limit
    if over > 0 then
      wait = endOfHit(c, rule, over)
    elseif records then
      charge(c, rule, cost, true)
      if c.hits == c.newest then reset = rule.per end
    end
    return rule.limit - c.hits, wait, reset, c.hits > 0 and c.ends or ZERO
  end

  -- replace puts text in the place of the record at the given position.
  local function replace(c, at, text)
    local log = sub(c.log, c.first, at - 1) .. text .. sub(c.log, at + RECORD_SIZE, c.stop - 1)
    c.log, c.first, c.stop = log, 1, #log + 1
  end

  -- force saturates at MAX_COUNT hits by dropping the oldest.
  function window.force(c, rule, cost, age)
    if not (age < rule.per) then return end
    expire(c, rule)
    cost = math.min(cost, MAX_COUNT)
    while c.hits + cost > MAX_COUNT do
      local drop = c.hits + cost - MAX_COUNT
      if c.hits == c.newest then
        c.newest = c.newest - drop
      else
        local ends, hits = readRecord(c, rule, c.first)
        drop = math.min(drop, hits)
        replace(c, c.first, hits > drop and record(ends, hits - drop) or '')
      end
      c.hits = c.hits - drop
    end
    charge(c, rule, cost, c.stop - c.first < MAX_FORCED * RECORD_SIZE)
  end

  -- refund takes a hit out of the record that holds it, the oldest that is no older
  -- than the hit. Most refunds come soon, so it looks from the newest.
  function window.refund(c, rule, call)
    local hitEnds = fromStamp(call.atMs, call.atNs) + rule.per
    if c.hits == 0 or not (hitEnds > ZERO) or c.ends < hitEnds then return end
    local at, ends, hits = c.stop, c.ends, c.newest
    while at > c.first do
      local olderEnds, olderHits = readRecord(c, rule, at - RECORD_SIZE)
      if olderEnds < hitEnds then break end
      at, ends, hits = at - RECORD_SIZE, olderEnds, olderHits
    end
    local into, grain = intoGrain(rule, call.atMs, call.atNs)
    if not (ends - hitEnds < ZERO + (grain - into)) then return end -- the client was reset since

    local back = math.min(hits, call.cost - call.actual)
    if at < c.stop then
      replace(c, at, hits > back and record(ends, hits - back) or '')
    elseif hits > back or at == c.first then
      c.newest = hits - back
    else
      c.ends, c.newest = readRecord(c, rule, at - RECORD_SIZE)
      c.stop = at - RECORD_SIZE
    end
    c.hits, changed = c.hits - back, true
  end

  return window
end
