-- Applies the call in ARGV[i] to the client at KEYS[i], for each i in turn, and returns
-- the answers end to end, and then the text of any fault. After the clients' keys come
-- those of their leases, for the calls that ask for them.

local onlyCounter = {slot = '', ends = 0, hits = 0, newest = 0, log = '', first = 0, stop = 0, added = ''}

-- takeAlone is general for the usual call, by the same rules but with nothing to join:
-- one rule admits the cost, and the client has no counter but that rule's. In any
-- other case it returns nothing, or throws.
local function takeAlone(arg, value)
  local call = callOf(arg)
  local rule, ms, ns, c = call.sole, call.ms, call.ns, onlyCounter
  if not rule then return end
  local kind = rule.kind
  nowMs, nowNs, skew, c.slot = ms, ns, 0, rule.slot
  if value then
    local version, lastMs, lastNs, lastSkew, slot, endMs, endNs, n, m, limit, burst, after = decode(ONE_COUNTER, value)
    if version ~= VERSION or lastSkew ~= 0 or (lastMs - ms) * 1e6 + lastNs > ns or slot ~= rule.slot or burst ~= rule.burst
      or #value + 1 ~= (burst > 0 and after or after + limit * RECORD_SIZE) or endNs >= 1e6 or m > MAX_COUNT then
      return
    end
    kind.read(c, duration(endMs - ms, endNs - ns), n, m, limit, burst, value, after)
  else
    kind.start(c, rule)
  end
  local left, wait, reset, full, backlog = kind.try(c, rule, call.cost, true, call)
  if wait > 0 then return end
  local untilMs, stored = kind.write(c)
  return encode(ANSWER, ANSWERED, 0, left, ms, ns, 0, reset, full, backlog or 0, 0), header(call) .. stored, untilMs - ms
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
local KEYS, ARGV, pcall, byte = KEYS, ARGV, pcall, string.byte
local values, answers, leasesAt, general = command('MGET', unpack(KEYS)), {}, #ARGV, nil
for i = 1, #ARGV do
  local key, arg, leasesKey, leases, newLeases, leasesMs = KEYS[i], ARGV[i], nil, nil, nil, nil
  local _, given, leased = byte(arg, 1, 3)
  if leased == 1 then
    leasesAt = leasesAt + 1
    leasesKey, leases = KEYS[leasesAt], written[KEYS[leasesAt]]
    if leases == nil then leases = values[leasesAt] end
  end
  local value = written[key]
  if value == nil then value = values[i] end

  local returned, answer, newValue, keepMs = pcall(takeAlone, arg, value)
  if not (returned and answer) then
    general = general or loadGeneral()
    answer, newValue, keepMs, newLeases, leasesMs = general(arg, value, leases)
  end
  if newValue ~= nil then write(key, newValue, keepMs, given) end
  if newLeases ~= nil then write(leasesKey, newLeases, leasesMs, given) end
  answers[i] = answer
end
return table.concat(answers) .. fault
