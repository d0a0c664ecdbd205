-- Each calendar's count stands in the annex as well, where replicas that know no ledger
-- share it. What they have done there is taken into the ledger.

-- readCalendars reports whether it has changed l, and leaves the other entries in foreign.
local function readCalendars(l)
  local entries, others, isNew, differs = {}, nil, l.born == 0, false
  for at = 1, foreign and #foreign or 0, ENTRY_SIZE do
    local number, slot, used, ends, began = decode(ENTRY, foreign, at)
    local per, ordinal = string.byte(slot, 7, 8)
    if number ~= CALENDAR or ordinal > 0 then
      others = (others or '') .. sub(foreign, at, at + ENTRY_SIZE - 1)
    elseif used > MAX_CHARGE or ends >= 5.7e12 or per < 1 or per > 4 or entries[per] then
      corrupt()
    else
      local c, last = l[per], max(1, min(writtenMs, ends - 1))
      entries[per], began = true, max(1, min(began, last))
      if not c or ends > c.ends and began > c.last then
        c = newCount(began, ends, c and c.limit or 0, c and {begin = c.begin, last = c.last, used = c.used})
        if isNew and (l.born == 0 or began < l.born) then l.born, l.joined = began, began end
        l[per] = c
      end
      if used ~= c.used then
        c.used, c.last, differs = used, used > c.used and max(c.last, last) or c.last, true
        l.now = max(l.now, c.last)
      end
    end
  end
  for per = 1, 4 do
    local c = l[per]
    if c and c.used > 0 and not entries[per] and c.ends + longestPeriod(per) > wallMs then c.used, differs = 0, true end
  end
  return differs, others
end

-- calendarEntry also returns the wall time until which that must be kept.
local function calendarEntry(c, per)
  local longest = longestPeriod(per)
  return encode(CALENDAR_ENTRY, CALENDAR, 254, per, 0, c.used, c.ends, c.begin, 0), c.ends + longest
end

local function writeCalendars(l, others)
  foreign, foreignMs = others, others and foreignMs or 0
  for per = 1, 4 do
    local c = l[per]
    if c and c.used > 0 then
      local entry, untilMs = calendarEntry(c, per)
      foreign, foreignMs = (foreign or '') .. entry, max(foreignMs, untilMs + nowMs - wallMs)
    end
  end
end
