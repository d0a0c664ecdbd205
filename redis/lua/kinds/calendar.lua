-- A calendar has c.used in the period that ends at c.endMs, by the wall clock. Only
-- a boundary at or after that clears it. It is stored as an entry in the annex.
--
-- Lua has no time zones, so a rule comes with some periods. If the call needs another,
-- it throws NEEDS_PERIOD, and is sent again with that one too.
definitions[4] = function()
  local NUMBER, MAX_CHARGE, DAY_MS = 4, 4e15, 86400000
  local LONGEST_DAYS = {2, 8, 32, 367}
  local calendar = {}

  function calendar.readEntry(slot, used, endMs, beganMs, beganNs)
    if used > MAX_CHARGE or endMs >= 5.7e12 or not LONGEST_DAYS[string.byte(slot, 7)] or find(slot) then corrupt() end
    local c = add(calendar, slot)
    c.used, c.endMs, c.beganMs, c.beganNs = used, endMs, beganMs, beganNs
  end

  function calendar.start(c) c.used, c.endMs, c.beganMs, c.beganNs = 0, 0, 0, 0 end

  -- keepMs allows for a move to a schedule whose next boundary comes a period after the end.
  local function keepMs(c)
    return c.used > 0 and c.endMs + LONGEST_DAYS[string.byte(c.slot, 7)] * DAY_MS - wallMs or 0
  end

  function calendar.lasts(c) return duration(keepMs(c), -wallNs) end

  function calendar.write(c)
    if keepMs(c) > 0 then
      return nowMs + keepMs(c), nil, encode(ENTRY, NUMBER, c.slot, c.used, c.endMs, c.beganMs, c.beganNs)
    end
  end

  local function periodAround(rule, ms)
    for at = 1, #rule.more, 16 do
      local beginMs, endMs = decode('>i8i8', rule.more, at)
      if beginMs <= ms and ms < endMs then return beginMs, endMs end
    end
    error({NEEDS_PERIOD, ms})
  end

  -- counted returns what counts under rule, and the boundary that clears it.
  local function counted(c, rule)
    local beginMs, endMs = periodAround(rule, wallMs)
    if beginMs >= c.endMs or c.used == 0 then return 0, endMs end
    if endMs < c.endMs then beginMs, endMs = periodAround(rule, c.endMs - 1) end
    return c.used, endMs
  end

  local function inThisPeriod(rule, age)
    return age == ZERO or not (age > duration(wallMs - periodAround(rule, wallMs), wallNs))
  end

  function calendar.force(c, rule, cost, age)
    if not inThisPeriod(rule, age) then return end
    local used, clearsMs = counted(c, rule)
    if used == 0 then c.endMs, c.beganMs, c.beganNs = clearsMs, nowMs, nowNs end
    c.used, changed = math.min(used + cost, MAX_CHARGE), true
  end

  function calendar.try(c, rule, cost, records)
    local used, clearsMs = counted(c, rule)
    local wait, reset = ZERO, duration(clearsMs - wallMs, -wallNs)
    if cost > rule.limit - used then
      wait = reset
    elseif records then
      calendar.force(c, rule, cost, ZERO)
      used = used + cost
    end
    return rule.limit - used, wait, reset, used > 0 and reset or ZERO
  end

  function calendar.refund(c, rule, call)
    local counts = call.atMs > c.beganMs or call.atMs == c.beganMs and call.atNs >= c.beganNs
    if call.untimed then counts = inThisPeriod(rule, call.age) end
    local used = counted(c, rule)
    if used > 0 and counts then c.used, changed = math.max(0, used - (call.cost - call.actual)), true end
  end

  return calendar
end
