-- Lua has no time zones, so a calendar's rule comes with some periods. If the call needs
-- another, it throws NEEDS_PERIOD, and is sent again with that one too.
local function longestPeriod(per) return (per == 3 and 32 or per == 1 and 2 or per == 2 and 8 or 367) * 86400000 end

do
  local calendar = {}
  quotaKinds[1], quotaKinds[2], quotaKinds[3], quotaKinds[4] = calendar, calendar, calendar, calendar

  function calendar.begins(rule, stamp)
    local begin, ends, at = rule.begin, rule.ends, 1
    while stamp < begin or stamp >= ends do
      if at > #rule.periods then error({NEEDS_PERIOD, stamp}) end
      begin, ends, at = decode(PERIOD, rule.periods, at)
    end
    return begin, ends
  end

  -- isSteady reports whether a count began with the present period, and has been charged since.
  function calendar.isSteady(c, begin, now) return c.begin == begin and c.last >= begin and c.last > 0 and c.last <= now end

  -- renew returns c itself if nothing is due, and else a new count.
  function calendar.renew(c, rule, now)
    local begin, ends = calendar.begins(rule, now)
    if not c then return newCount(begin, ends, 0) end
    if calendar.isSteady(c, begin, now) then return c end
    local early = begin < c.ends
    if c.begin > now then
      c = copyOf(c)
      if c.earlier.last >= begin then c.begin, c.used, c.earlier = c.earlier.begin, saturate(c.used + c.earlier.used), copyOf().earlier end
      c.begin, c.last, c.ends = min(c.begin, begin), now, ends
    elseif c.last == 0 then
      c = copyOf(c)
      c.begin, c.ends = begin, ends
    elseif begin > c.last and not (early and c.hastened == 1) then
      local old = c
      c = newCount(begin, ends, old.limit, {begin = old.begin, last = old.last, used = old.used})
      if early then c.hastened, c.carried = 1, unspent(old) end
    elseif c.last > now or c.earlier.last < begin and begin < c.begin then
      c = copyOf(c)
      c.begin, c.last = c.earlier.last < begin and min(c.begin, begin) or c.begin, min(c.last, now)
    end
    return c
  end

  function calendar.renews(c, rule, now)
    local _, ends = calendar.begins(rule, now)
    if c.hastened == 1 and ends < c.ends then _, ends = calendar.begins(rule, c.ends - 1) end
    return ends
  end

  function calendar.lapses(c, per)
    local longest = longestPeriod(per)
    return c.last >= c.ends and c.last + 2 * longest or c.ends + longest
  end
end
