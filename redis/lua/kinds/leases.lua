-- Places are leases, in a key of their own, since there may be thousands. c.log has
-- them end to end, the soonest to end first. c.changed says that it must be written.
definitions[6] = function()
  local LEASES_VERSION, LEASE, LEASE_SIZE, LEASE_MS, WAIT_MS = '\2', '>c8I6I3', 17, 25000, 1000
  local leases = {}

  -- open returns the leases that have not ended. A damaged value has none.
  function leases.open(value)
    if not value or sub(value, 1, 1) ~= LEASES_VERSION or #value % LEASE_SIZE ~= 1 then value = LEASES_VERSION end
    local at = 2
    while at <= #value do
      local _, ms, ns = decode(LEASE, value, at)
      if ms > nowMs or ms == nowMs and ns > nowNs then break end
      at = at + LEASE_SIZE
    end
    return {kind = leases, log = sub(value, at), changed = false}
  end

  local function lastEnd(c)
    if c.log == '' then return 0, 0 end
    return select(2, decode(LEASE, c.log, #c.log - LEASE_SIZE + 1))
  end

  -- close returns the value, or false for none, and for how many milliseconds it lasts.
  function leases.close(c) return c.log ~= '' and LEASES_VERSION .. c.log, math.min(lastEnd(c) - nowMs, 2 * LEASE_MS) end

  -- ending returns the end of a lease that starts now. After the clock has stepped
  -- back, that is no earlier than the last, to keep them in order.
  local function ending(c)
    local ms, ns = lastEnd(c)
    if ms < nowMs + LEASE_MS or ms == nowMs + LEASE_MS and ns < nowNs then ms, ns = nowMs + LEASE_MS, nowNs end
    return encode('>I6I3', ms, ns)
  end

  function leases.try(c, rule, _, records, call)
    local free = rule.limit - #c.log / LEASE_SIZE
    if free < 1 then return free, duration(WAIT_MS, 0), ZERO, ZERO end
    if records and call.place then c.log, c.changed, free = c.log .. call.place .. ending(c), true, free - 1 end
    return free, ZERO, ZERO, ZERO
  end

  function leases.release(c, id)
    local at = string.find(c.log, id, 1, true)
    while at and at % LEASE_SIZE ~= 1 do at = string.find(c.log, id, at + 1, true) end
    if at then c.log, c.changed = sub(c.log, 1, at - 1) .. sub(c.log, at + LEASE_SIZE), true end
  end

  -- renew starts the leases of ids again: with restore all, and without it those
  -- that are still there.
  function leases.renew(c, ids, restore)
    local due, kept, ends = {}, {}, ending(c)
    for at = 1, #ids, 8 do due[sub(ids, at, at + 7)] = restore end
    for at = 1, #c.log, LEASE_SIZE do
      local id = sub(c.log, at, at + 7)
      if due[id] == nil then kept[#kept + 1] = sub(c.log, at, at + LEASE_SIZE - 1) else due[id] = true end
    end
    for at = 1, #ids, 8 do
      local id = sub(ids, at, at + 7)
      if due[id] then kept[#kept + 1] = id .. ends end
    end
    c.log, c.changed = table.concat(kept), true
  end

  return leases
end
