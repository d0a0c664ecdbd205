-- Any call, on any value.

local function readCall(arg)
  local verb, given, ms, ns, cost, spanMs, spanNs, atMs, atNs, pos = decode(CALL, arg)
  if given == 0 then ms, ns = serverMs, serverNs end
  local call = {
    verb = verb, peek = verb == PEEK, serverClock = given == 0, ms = ms, ns = ns, cost = cost,
    span = duration(spanMs, spanNs), atMs = atMs, atNs = atNs, uses = {},
  }
  while pos <= #arg do
    local slot, perMs, perNs, limit, burst, grain, maxHidden, after = decode(RULE, arg, pos)
    call[#call + 1] = {slot = slot, per = duration(perMs, perNs), limit = limit, burst = burst, grain = grain, maxHidden = maxHidden}
    call.uses[slot], pos = true, after
  end
  return call
end

local function apply(call, value)
  readValue(value, call.ms, call.ns, call.serverClock)
  local rule, left, wait, reset, backlog = 0, 0, 0, 0, 0
  if call.verb == TAKE or call.verb == PEEK then
    rule, left, wait, reset, backlog = take(call)
  elseif call.verb == REFUND then
    refund(call)
  else
    block(call.span)
  end
  local waitMs, waitNs = split(wait)
  local resetMs, resetNs = split(reset)
  local backlogMs, backlogNs = split(backlog)
  local answer = encode(ANSWER, rule, left, waitMs, waitNs, resetMs, resetNs, backlogMs, backlogNs, nowMs, nowNs)
  if changed then return answer, writeValue() end
  return answer
end

local calls = {}

-- This is general. It returns the answer and, if the client changed, its new
-- value (false for none) and how many milliseconds that holds anything.
return function(arg, value)
  local call = calls[arg] or readCall(arg)
  calls[arg] = call
  if call.verb == RESET then return encode(ANSWER, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0), false end
  local sound, answer, newValue, keepMs = pcall(apply, call, value)
  if sound then return answer, newValue, keepMs end
  return (apply(call, false)), writeValue()
end
