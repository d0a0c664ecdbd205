-- The token bucket is full again after c.ends + c.fraction/c.limit nanoseconds.
--
-- Its level is what it has spent: whole + part/per tokens, of which debt were forced
-- past the burst, and apart from them hidden ones. core/internal/quota/bucket.go
-- says what those are for.
--
-- Format 1 knows no debt, and would take it for damage. So the counter says that all
-- of c.above, the tokens above the burst, are hidden, and an entry in the annex tells
-- the truth.
definitions[BUCKET] = function()
  local MAX_ABOVE_MS = 87660 * 3600 * 1000 -- ten years
  local bucket = {}

  function bucket.read(c, ends, fraction, above, limit, burst)
    if fraction >= limit or limit > MAX_COUNT or burst > MAX_COUNT then corrupt() end
    c.ends, c.fraction, c.above, c.hidden, c.debtAbove, c.limit, c.burst = ends, fraction, above, above, 0, limit, burst
  end

  function bucket.readEntry(slot, debtAbove, hidden)
    local c = find(slot)
    if c and c.kind == bucket then c.debtAbove, c.hidden = debtAbove, math.min(hidden, c.above) end
  end

  function bucket.start(c, rule) bucket.read(c, ZERO, 0, 0, rule.limit, rule.burst) end

  function bucket.lasts(c) return c.fraction > 0 and c.ends + 1 or c.ends end

  function bucket.write(c)
    if not (c.ends > ZERO or c.ends == ZERO and c.fraction > 0) then return end
    local ms, ns = toStamp(c.ends)
    return ms, encode(COUNTER, c.slot, ms, ns, c.fraction, c.above, c.limit, c.burst),
      c.debtAbove > 0 and encode(ENTRY, BUCKET, c.slot, c.debtAbove, c.hidden, 0, 0)
  end

  local function hiding(tokens, whole, part, debt)
    if whole < tokens then return 0, ZERO, whole, 0 end
    return whole - tokens, part, tokens, debt
  end

  -- level returns whole, part, hidden and debt, with the given number hidden.
  local function level(c, per, hidden)
    if c.ends < ZERO then return 0, ZERO, 0, 0 end
    local whole, part = toTokens(c.ends, c.limit, c.fraction, per)
    local used = part == ZERO and whole or whole + 1
    if used > c.burst + c.above then corrupt() end
    if hidden == 0 and c.debtAbove == 0 then return whole, part, 0, 0 end
    return hiding(hidden, whole, part, c.debtAbove > 0 and math.max(0, used - c.debtAbove) or 0)
  end

  local function setLevel(c, per, whole, part, hidden, debt)
    c.ends, c.fraction = toTime(whole + hidden, per, part, c.limit)
    local used = part == ZERO and whole or whole + 1
    c.hidden, c.above = hidden, used > c.burst and hidden + used - c.burst or hidden
    c.debtAbove = debt > 0 and used + hidden - debt or 0
  end

  -- timeToRefill is how long whole + part/per tokens take, rounded up.
  local function timeToRefill(per, limit, whole, part)
    local time = toTime(whole, per, part + (limit - 1), limit)
    return time
  end

  -- maxAbove is the most that a bucket remembers above its burst.
  local function maxAbove(per, limit)
    local ms, ns = split(per)
    if MAX_ABOVE_MS * limit / (ms + ns / 1e6) > 1.001 * MAX_COUNT then return MAX_COUNT end
    return math.min(MAX_COUNT, (toTokens(duration(MAX_ABOVE_MS, 0), limit, 0, per)))
  end

  -- adopt keeps what was spent. Until now, the bucket has refilled at the old pace.
  local function adopt(c, rule, call)
    local whole, part, hidden, debt = level(c, rule.per, 0)
    local most = maxAbove(rule.per, rule.limit)
    if debt > most then whole, debt = whole - (debt - most), most end
    whole, part, hidden, debt = hiding(math.max(0, whole + (part == ZERO and 0 or 1) - debt - rule.burst), whole, part, debt)
    c.limit, c.burst = rule.limit, rule.burst
    setLevel(c, rule.per, whole, part, math.min(hidden, most - debt), debt)
    changed = changed or call.verb == TAKE -- even a refused client is on its new rate from now on
  end

  function bucket.try(c, rule, cost, records, call)
    local per, limit, burst = rule.per, rule.limit, rule.burst
    if c.limit ~= limit or c.burst ~= burst then adopt(c, rule, call) end
    local whole, part, hidden, debt = level(c, per, c.hidden)
    local left, wait, reset, backlog = burst - whole - (part == ZERO and 0 or 1), ZERO, ZERO, ZERO
    if cost > left then
      wait = timeToRefill(per, limit, whole + cost - burst, part)
    elseif records then
      if hidden > 0 then backlog = toTime(whole, per, part, limit) elseif c.ends > ZERO then backlog = c.ends end
      left, whole, changed = left - cost, whole + cost, true
      setLevel(c, per, whole, part, hidden, debt)
    end
    if left == burst then return left, wait, reset, ZERO, backlog end
    local full
    if hidden > 0 then full = timeToRefill(per, limit, whole, part) else full = bucket.lasts(c) end
    reset = timeToRefill(per, limit, 0, part == ZERO and per or part)
    return left, wait, reset, full, backlog
  end

  function bucket.force(c, rule, cost, age)
    if not (bucket.lasts(c) > ZERO) then bucket.start(c, rule) end
    local per, limit, burst = rule.per, c.limit, c.burst
    local whole, part, hidden, debt = level(c, per, c.hidden)
    local most, partly = maxAbove(per, limit), part == ZERO and 0 or 1
    cost = math.min(cost, burst + most)
    if age > ZERO then
      if not (age < timeToRefill(per, limit, cost, ZERO)) then return end
      cost = cost - toTokens(age, limit, 0, per)
    end
    whole = whole + math.max(0, math.min(cost, burst + most - whole - partly))
    debt = math.max(debt, whole + partly - burst)
    setLevel(c, per, whole, part, math.max(0, math.min(hidden, most - debt)), debt)
    changed = true
  end

  -- refund returns the part of a hit that has not been refilled. Tokens come back in
  -- the order they were spent, so a hit's own start to once the backlog ahead of it
  -- has, and those that are kept come back first.
  function bucket.refund(c, rule, call)
    local per, limit = rule.per, c.limit
    local cost, stays = math.min(call.cost, c.burst), call.actual
    local refilling = ZERO - fromStamp(call.atMs, call.atNs) - call.span
    if refilling < ZERO then refilling = ZERO end
    if stays >= cost or not (refilling < timeToRefill(per, limit, cost, ZERO)) then return end
    local whole, part, hidden, debt = level(c, per, c.hidden)
    local before = whole + (part == ZERO and 0 or 1)
    if not (refilling < timeToRefill(per, limit, stays, ZERO)) then stays, part = toTokens(refilling, limit, part, per) end
    whole = whole + stays - cost
    if whole < 0 then whole, part = 0, ZERO end
    setLevel(c, per, whole, part, hidden, math.max(0, debt - (before - whole - (part == ZERO and 0 or 1))))
    changed = true
  end

  return bucket
end
