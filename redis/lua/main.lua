-- Applies the call in ARGV[i] to the client at KEYS[i], for each i in turn, and returns
-- the answers end to end, and then the text of any fault. After the clients' keys come
-- those of their leases, for the calls that ask for them.

local serverMs, serverNs

local function readCall(arg)
  local verb, given, leased, reports, untimed, restore, ms, ns, cost, actual, spanMs, spanNs, atMs, atNs, ageMs, ageNs, place, rules, at =
    decode(CALL, arg)
  if given == 0 and verb ~= RESET then
    if not serverMs then
      local time = redis.call('TIME')
      serverMs, serverNs = time[1] * 1000 + math.floor(time[2] / 1000), time[2] % 1000 * 1000
    end
    ms, ns = serverMs, serverNs
  end
  local call = {
    verb = verb, serverClock = given == 0, leased = leased == 1, reports = reports == 1, ms = ms, ns = ns,
    cost = cost, span = duration(spanMs, spanNs), place = place ~= NO_PLACE and place, uses = {},
  }
  if verb > PEEK then
    call.actual, call.atMs, call.atNs, call.untimed, call.age = actual, atMs, atNs, untimed == 1, duration(ageMs, ageNs)
  end
  for i = 1, rules do
    local number, slot, perMs, perNs, limit, burst, more, after = decode(RULE, arg, at)
    call[i] = {kind = kinds[number], slot = slot, per = duration(perMs, perNs), limit = limit, burst = burst, more = more}
    call.uses[slot], at = true, after
  end
  if verb == RENEW then call.ids, call.restore = sub(arg, at), restore == 1 end
  return call
end

local function blankAnswer(status, ms) return encode(ANSWER, status, 0, 0, ms, 0, 0, 0, 0, 0, 0) end

local function question(call)
  local usage, report = '', nil
  if call.reports then
    report = function(rule, left, wait, reset, full)
      local resetMs, resetNs = split(wait > reset and not rule.kind.holds and wait or reset)
      usage = usage .. encode(USAGE, (rule.burst > 0 and rule.burst or rule.limit) - left, resetMs, resetNs, split(full))
    end
  end
  local told, left, wait, reset, full, backlog, blocked = take(call, report)
  if Long then
    return encode(ANSWER, ANSWERED_LONG, told - 1, left, nowMs, nowNs, wait.ns, reset.ns, full.ns, backlog.ns, blocked.ns) ..
      encode(LONG_PARTS, wait.ms, reset.ms, full.ms, backlog.ms, blocked.ms) .. usage
  end
  return encode(ANSWER, ANSWERED, told - 1, left, nowMs, nowNs, wait, reset, full, backlog, blocked) .. usage
end

local plainCalls = {} -- by their text, since those of one run often repeat

-- apply changes nothing itself. It returns the answer, and then for the client's value
-- and for its leases: nil to leave them, false to delete them, or a new value, with
-- how many milliseconds that holds anything.
local function apply(arg, value, leases, damaged)
  local call = not Long and plainCalls[arg]
  if not call then
    call = readCall(arg)
    if not Long then plainCalls[arg] = call end
  end
  if call.verb == RESET then return blankAnswer(ANSWERED, 0), false, 0, false, 0 end
  readValue(value, call.ms, call.ns, call.serverClock)
  places = call.leased and kinds[LEASES].open(leases)
  local answer = call.verb <= PEEK and question(call) or change(call) or blankAnswer(ANSWERED, 0)

  local newValue, keepMs
  if changed or damaged then newValue, keepMs = writeValue(call) end
  if places and places.changed then return answer, newValue, keepMs, kinds[LEASES].close(places) end
  return answer, newValue, keepMs
end

local fault = ''

-- recover is apply after that has thrown.
local function recover(thrown, arg, value, leases)
  local damaged, results = false, nil
  repeat
    if thrown == TOO_LONG and not Long then
      useLongDurations(true)
    elseif thrown == CORRUPT and not damaged then
      value, damaged = false, true
    elseif type(thrown) == 'table' and thrown[1] == NEEDS_PERIOD then
      results = {true, blankAnswer(PERIOD_WANTED, thrown[2])}
      break
    else
      fault, results = tostring(thrown), {true, blankAnswer(FAULT, 0)}
      break
    end
    results = {pcall(apply, arg, value, leases, damaged)}
    thrown = results[2]
  until results[1]
  if Long then useLongDurations(false) end
  return unpack(results, 2, 6)
end

local command, written, lastKeepMs, keepText = redis.call, {}, nil, nil

local function write(key, value, keepMs, given)
  if value then
    if keepMs < GIVEN_CLOCK_KEEP_MS and given == 1 then keepMs = GIVEN_CLOCK_KEEP_MS end
    -- Formatting is slow, and the number often repeats. It was rounded down twice.
    if keepMs ~= lastKeepMs then lastKeepMs, keepText = keepMs, string.format('%d', keepMs + 2) end
    command('SET', key, value, 'PX', keepText)
  else
    command('DEL', key)
  end
  written[key] = value
end

-- MGET reads a key of another type as missing, and SET replaces it.
local values, answers, leasesAt = redis.call('MGET', unpack(KEYS)), {}, #ARGV
local KEYS, ARGV, pcall, byte = KEYS, ARGV, pcall, string.byte
for i = 1, #ARGV do
  local key, arg, leasesKey, leases = KEYS[i], ARGV[i], nil, nil
  local verb, given, leased = byte(arg, 1, 3)
  if leased == 1 then
    leasesAt = leasesAt + 1
    leasesKey, leases = KEYS[leasesAt], written[KEYS[leasesAt]]
    if leases == nil then leases = values[leasesAt] end
  end
  local value = written[key]
  if value == nil then value = values[i] end

  if verb == WITHDRAWN then
    answers[i] = blankAnswer(FAULT, 0)
  else
    local sound, answer, newValue, keepMs, newLeases, leasesMs = pcall(apply, arg, value, leases)
    if not sound then answer, newValue, keepMs, newLeases, leasesMs = recover(answer, arg, value, leases) end
    if newValue ~= nil then write(key, newValue, keepMs, given) end
    if newLeases ~= nil then write(leasesKey, newLeases, leasesMs, given) end
    answers[i] = answer
  end
end
return table.concat(answers) .. fault
