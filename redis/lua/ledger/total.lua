quotaKinds[0] = {
  renew = function(c, _, now)
    c = copyOf(c)
    c.last, c.ends = min(c.last, now), now + CENTURY_MS
    return c
  end,
  renews = function() end,
  begins = function() return 0 end,
  lapses = function(c) return c.ends end,
}
