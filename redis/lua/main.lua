-- Applies the call in ARGV[i] to the client at KEYS[i], for each i in turn,
-- and returns the answers end to end.

-- A given clock may stand still while Redis's runs on.
local GIVEN_CLOCK_KEEP_MS = 600000

-- MGET reads a key of another type as missing, and SET replaces it.
local values = redis.call('MGET', unpack(KEYS))
local written, quickCalls, answers = {}, {}, {}
local general, lastKeepMs, keepText
for i = 1, #values do
  local key, arg = KEYS[i], ARGV[i]
  local old, call = written[key], quickCalls[arg]
  if old == nil then old = values[i] end
  if call == nil then
    call = readQuickCall(arg)
    quickCalls[arg] = call
  end

  local answer, value, keepMs
  if call then answer, value, keepMs = quick(call, old) end
  if not answer then
    general = general or loadGeneral()
    answer, value, keepMs = general(arg, old)
  end

  if value then
    if keepMs < GIVEN_CLOCK_KEEP_MS and string.byte(arg, 2) == 1 then keepMs = GIVEN_CLOCK_KEEP_MS end
    -- Formatting is slow, and the number often repeats. It was rounded down twice.
    if keepMs ~= lastKeepMs then lastKeepMs, keepText = keepMs, string.format('%d', keepMs + 2) end
    redis.call('SET', key, value, 'PX', keepText)
    written[key] = value
  elseif value == false then
    redis.call('DEL', key)
    written[key] = false
  end
  answers[i] = answer
end
return table.concat(answers)
