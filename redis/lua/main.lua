-- Applies the call in ARGV[i] to the client at KEYS[i], for each i in turn, and returns
-- the answers end to end, and then the text of any fault. After the clients' keys come
-- those of their leases, for the calls that ask for them.

local KEYS, ARGV, command, byte, pcall = KEYS, ARGV, redis.call, string.byte, pcall
local calls = #ARGV
local written = calls > 1 and {}
local serverMs, serverNs, serverHead, lastKeepMs, keepText, general, fault

-- MGET reads a key of another type as missing, and SET replaces it. Each answer takes the
-- place of its call's value.
local values, leasesAt = command('MGET', unpack(KEYS)), calls

-- If readClock may not, each call that needs the time fails.
local function readClock()
  local time = redis.pcall('TIME')
  if time[1] then
    local nanoseconds = time[2] * 1000
    serverNs = nanoseconds % 1e6
    serverMs = time[1] * 1000 + (nanoseconds - serverNs) / 1e6
  else
    fault = time.err
  end
end

local function read(index)
  local key, value = KEYS[index], values[index]
  if written and written[key] ~= nil then value = written[key] end
  return key, value
end

local function write(key, value, keepMs, given)
  if value then
    if given == 1 and keepMs < GIVEN_CLOCK_KEEP_MS then keepMs = GIVEN_CLOCK_KEEP_MS end
    -- Formatting is slow, and the number often repeats. It was rounded down twice.
    if keepMs ~= lastKeepMs then lastKeepMs, keepText = keepMs, string.format('%d', keepMs + 2) end
    command('SET', key, value, 'PX', keepText)
  else
    command('DEL', key)
  end
  if written then written[key] = value end
end

for i = 1, calls do
  local arg, at, ms, ns, head = ARGV[i], HEAD_SIZE + 1
  local _, given, leased, usual, throttles, quotas, counts = byte(arg, 1, 7)
  if given == 1 then
    ms, ns, at = struct.unpack(CLOCK, arg, at)
  else
    if not serverMs then readClock() end
    ms, ns, head = serverMs, serverNs, serverHead
  end
  local key, value = read(i)

  local taken, answer, newValue, keepMs
  if usual ~= UNUSUAL then
    taken, answer, newValue, keepMs, head = pcall(takeUsual, arg, at, ms, ns, head, value, usual, throttles, quotas, counts)
    if given == 0 then serverHead = head end
  end
  if not taken then
    local leasesKey, leases, itsFault, newLeases, leasesMs
    if leased == 1 then
      leasesAt = leasesAt + 1
      leasesKey, leases = read(leasesAt)
    end
    general = general or loadGeneral()
    itsFault, answer, newValue, keepMs, newLeases, leasesMs = general(arg, at, ms, ns, value, leases)
    fault = fault or itsFault
    if newLeases ~= nil then write(leasesKey, newLeases, leasesMs, given) end
  end
  if newValue ~= nil then write(key, newValue, keepMs, given) end
  values[i] = answer
end
local answers = calls == 1 and values[1] or table.concat(values, '', 1, calls)
return fault and answers .. fault or answers
