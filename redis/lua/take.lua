-- Joined rules and blocks, over the client in hand.

local function find(slot)
  for i = 1, #counters do
    if counters[i].slot == slot then return counters[i] end
  end
end

-- makeRoom drops the counters that have expired and, if 16 remain, the one
-- that expires first among those that the call does not use.
local function makeRoom(call)
  local live, count, victim = {}, 0, nil
  for _, c in ipairs(counters) do
    if less(0, expiry(c)) then
      live[#live + 1] = c
      if c.slot ~= BLOCK then
        count = count + 1
        if not call.uses[c.slot] and (not victim or less(expiry(c), expiry(live[victim]))) then victim = #live end
      end
    end
  end
  if count >= 16 then table.remove(live, victim) end
  counters = live
end

local function add(slot, limit, burst)
  local c = newCounter(slot, 0, 0, 0, limit, burst)
  counters[#counters + 1] = c
  return c
end

local function block(span)
  local c = find(BLOCK) or add(BLOCK, 0, 0)
  if less(c.ends, span) then c.ends, changed = span, true end
end

-- outranks reports whether the first verdict is the one to tell the client.
local function outranks(left, wait, reset, otherLeft, otherWait, otherReset)
  if wait - otherWait ~= 0 then return less(otherWait, wait) end
  if left ~= otherLeft then return left < otherLeft end
  return less(otherReset, reset)
end

-- tryAll returns the verdict that outranks the others, the least backlog, and
-- how long until any rule has more left.
local function tryAll(call, charge)
  local rule, left, wait, reset, backlog, nextChange
  for i = 1, #call do
    local r = call[i]
    local c = find(r.slot)
    if not c and charge then
      if counters[1] then makeRoom(call) end
      c = add(r.slot, r.limit, r.burst)
    end
    local l, w, re, b = r.burst > 0 and r.burst or r.limit, 0, 0, nil
    if c then l, w, re, b = (r.burst > 0 and tryBucket or tryWindow)(c, r, call.cost, charge, call.peek) end
    if i == 1 or outranks(l, w, re, left, wait, reset) then rule, left, wait, reset = i - 1, l, w, re end
    if b and (not backlog or less(b, backlog)) then backlog = b end
    if re ~= 0 and (not nextChange or less(re, nextChange)) then nextChange = re end
  end
  return rule, left, wait, reset, backlog or 0, nextChange
end

local function take(call)
  local blocked = find(BLOCK)
  blocked = blocked and less(0, blocked.ends) and blocked.ends
  -- One rule is charged wholly or not at all in a single pass.
  local charge = #call == 1 and not blocked and not call.peek
  local rule, left, wait, reset, backlog, nextChange = tryAll(call, charge)
  if wait == 0 and not blocked then
    if charge or call.peek then return rule, left, 0, reset, backlog end
    return tryAll(call, true)
  end
  if not blocked and call.span ~= 0 then
    blocked = call.span
    block(blocked)
  end
  if blocked then
    left = 0
    if less(wait, blocked) then wait = blocked end
    if not nextChange or less(blocked, nextChange) then nextChange = blocked end
  end
  return rule, left, wait, nextChange, 0
end

local function refund(call)
  for _, r in ipairs(call) do
    local c = find(r.slot)
    if c then (r.burst > 0 and refundBucket or refundWindow)(c, r, call) end
  end
end
