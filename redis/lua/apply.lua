-- Joined rules and blocks, over the client in hand. This is the counterpart of
-- core/internal/quota/apply.go.

local places -- the client's leases, if the call has to do with them

local quotas -- the verbs of ledger/apply.lua, once a call has needed them

local function makeRoom(call)
  local rates = 0
  for i = count, 1, -1 do
    local c = counters[i]
    if c ~= blockCounter then
      if c.kind.lasts(c) > ZERO then rates = rates + 1 else remove(i) end
    end
  end
  if rates >= MAX_COUNTERS then dropSoonest(call) end
end

-- counterFor returns the counter of a rule. One that is missing is made if it is
-- to be kept, and else a blank stands in for it.
local function counterFor(call, rule, kept)
  local kind = rule.kind
  if rule.holds then return places end
  local c = count > 0 and counters[1].slot == rule.slot and counters[1] or find(rule.slot)
  if c then
    if c.kind ~= kind then corrupt() end
    return c
  end
  if kept and count > 0 then makeRoom(call) end
  c = add(kind, rule.slot)
  kind.start(c, rule)
  if not kept then count = count - 1 end
  return c
end

local function try(call, rule, records)
  if rule.quota then return quotas.try(rule, call.cost, records) end
  return rule.kind.try(counterFor(call, rule, records), rule, call.cost, records, call)
end

-- take returns what verdict is given. It appends each rule's usage to report.
local function take(call, report)
  local blocked = blockCounter and blockCounter.ends > ZERO and blockCounter.ends
  -- A rule records only a cost that fits it, so the first need not be asked twice.
  local records = call.verb == TAKE and not blocked
  for i = 2, #call do
    records = records and select(2, try(call, call[i], false)) == ZERO
  end

  local told, left, wait, reset, full, backlog, stands, holder, free, placeWait
  for i = 1, #call do
    local rule = call[i]
    local itsLeft, itsWait, itsReset, itsFull, itsBacklog = try(call, rule, records)
    records = records and itsWait == ZERO
    if report then report(rule, itsLeft, itsWait, itsReset, itsFull) end
    if itsLeft < 0 then itsLeft = 0 end
    if rule.holds then
      holder, free, placeWait = i, itsLeft, itsWait
    else
      if isTighter(i, itsLeft, itsWait, itsReset, told, left, wait, reset) then
        told, left, wait, reset, full = i, itsLeft, itsWait, itsReset, itsFull
      end
      if itsReset > ZERO and (not stands or itsReset < stands) then stands = itsReset end
      if itsBacklog and (not backlog or itsBacklog < backlog) then backlog = itsBacklog end
    end
  end

  local refused = blocked or told and wait > ZERO
  if holder and (not told or placeWait > ZERO and not refused) then
    told, left, wait, reset, full, backlog = holder, free, placeWait, ZERO, ZERO, nil
  end
  if not told then told, left, wait, reset, full = 1, 0, ZERO, ZERO, ZERO end -- there are no rules
  if not refused then return told, left, wait, reset, full, backlog or ZERO end

  if not blocked and call.span > ZERO then
    blocked = call.span
    kinds[BLOCKED].extend(blocked)
  end
  if blocked then
    left = 0
    if wait < blocked then wait = blocked end
    if not stands or blocked < stands then stands = blocked end
  end
  return told, left, wait, stands or duration(CENTURY_MS, 0), full, blocked or ZERO
end

local function settle(call)
  for _, rule in ipairs(call) do
    if rule.holds then
      if call.place then rule.kind.release(places, call.place) end
    elseif rule.kind and call.actual > call.cost then
      rule.kind.force(counterFor(call, rule, true), rule, call.actual - call.cost, call.age)
    elseif rule.kind and call.actual < call.cost and find(rule.slot) then
      rule.kind.refund(counterFor(call, rule, true), rule, call)
    end
  end
end

-- change does any call that is no question.
local function change(call)
  if call.verb == SETTLE then
    settle(call)
  elseif call.verb == RENEW then
    kinds[LEASES].renew(places, call.rest, call.restore)
  elseif call.verb == BLOCK then
    kinds[BLOCKED].extend(call.span)
  elseif call.verb == UNBLOCK then
    kinds[BLOCKED].lift()
  elseif call.verb == RESET or call.verb == UNTHROTTLE then
    count, blockCounter, changed, places.log, places.changed = 0, nil, true, '', true
  end
end
