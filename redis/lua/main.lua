-- Applies the call in ARGV[i] to the client at KEYS[i], for each i in turn,
-- and returns the answers end to end. wire.go holds the other side.

local CALL, RULE, ANSWER = '>BBI6I3I4I6I3I6I3', '>c8I6I3I4I4I8I4', '>BI4I6I3I6I3I6I3I6I3'
local TAKE, PEEK, REFUND, RESET = 0, 1, 2, 4

-- A given clock may stand still while Redis's runs on.
local GIVEN_CLOCK_KEEP_MS = 600000

local function readCall(arg)
  local verb, given, ms, ns, cost, spanMs, spanNs, atMs, atNs, pos = decode(CALL, arg)
  local call = {
    verb = verb, peek = verb == PEEK, ms = given == 1 and ms, ns = ns, cost = cost,
    span = duration(spanMs, spanNs), atMs = atMs, atNs = atNs, uses = {},
  }
  while pos <= #arg do
    local slot, perMs, perNs, limit, burst, grain, maxHidden, after = decode(RULE, arg, pos)
    call[#call + 1] = {slot = slot, per = duration(perMs, perNs), limit = limit, burst = burst, grain = grain, maxHidden = maxHidden}
    call.uses[slot], pos = true, after
  end
  return call
end

local time = redis.call('TIME')
local serverMs, serverNs = time[1] * 1000 + floor(time[2] / 1000), time[2] % 1000 * 1000

-- apply returns the answer and, if the client changed, writeValue's results.
local function apply(call, value)
  readValue(value, call.ms or serverMs, call.ms and call.ns or serverNs, not call.ms)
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

-- MGET reads a key of another type as missing, and SET replaces it.
local values = redis.call('MGET', unpack(KEYS))
local written, calls, keepTexts, answers = {}, {}, {}, {}
for i = 1, #KEYS do
  local key, arg = KEYS[i], ARGV[i]
  local call = calls[arg] or readCall(arg)
  calls[arg] = call
  if call.verb == RESET then
    redis.call('DEL', key)
    written[key], answers[i] = false, encode(ANSWER, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
  else
    local old = written[key]
    if old == nil then old = values[i] end
    local sound, answer, value, keepMs = pcall(apply, call, old)
    if not sound then
      answer = apply(call, false)
      value, keepMs = writeValue()
    end
    if value then
      if call.ms and keepMs < GIVEN_CLOCK_KEEP_MS then keepMs = GIVEN_CLOCK_KEEP_MS end
      -- Formatting a number is slow, and most calls want the same one.
      keepTexts[keepMs] = keepTexts[keepMs] or string.format('%d', keepMs)
      redis.call('SET', key, value, 'PX', keepTexts[keepMs])
      written[key] = value
    end
    answers[i] = answer
  end
end
return table.concat(answers)
