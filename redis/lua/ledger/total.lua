-- A total's count never starts afresh. It ends a century after it was last used.
local function prolong(c, now) c.last, c.ends = c.last < now and c.last or now, now + CENTURY_MS end

quotaKinds[0] = {
  renew = function(c, _, now)
    c = copyOf(c)
    prolong(c, now)
    return c
  end,
  renews = function() end,
  begins = function() return 0 end,
  lapses = function(c) return c.ends end,
}
