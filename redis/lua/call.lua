-- A call, as wire.go writes it. Its rules are its elements.

local serverMs, serverNs

local function readCall(arg)
  local verb, given, leased, reports, ledgered, restore, ms, ns, cost, actual, spanMs, spanNs, atMs, atNs, ageMs, ageNs, place, rules, at =
    decode(CALL, arg)
  if given == 0 then
    if not serverMs then
      local time = redis.call('TIME')
      serverMs, serverNs = time[1] * 1000 + math.floor(time[2] / 1000), time[2] % 1000 * 1000
    end
    ms, ns = serverMs, serverNs
  end
  local call = {
    verb = verb, serverClock = given == 0, leased = leased == 1, reports = reports == 1, ms = ms, ns = ns,
    cost = cost, span = duration(spanMs, spanNs), place = place ~= NO_ID and place, uses = {},
  }
  if verb > PEEK then
    call.actual, call.atMs, call.atNs, call.age = actual, atMs, atNs, duration(ageMs, ageNs)
  end
  for i = 1, rules do
    local number, slot, perMs, perNs, limit, burst, more, after = decode(RULE, arg, at)
    if number == CALENDAR or number == TOTAL then
      call[i] = {quota = perNs, limit = limit, burst = 0, soft = burst == 1, periods = more}
    else
      call[i] = {kind = kinds[number], slot = slot, per = duration(perMs, perNs), limit = limit, burst = burst, holds = number == LEASES}
    end
    call.uses[slot], at = true, after
  end
  call.sole = verb == TAKE and rules == 1 and reports == 0 and leased == 0 and ledgered == 0 and call[1]
  if verb == RENEW then call.ids, call.restore = sub(arg, at), restore == 1 end
  if ledgered > 0 then
    local amount, stamp, id, longest, book, round, number, done, history, since, after = decode(POSTING, arg, at)
    call.amount, call.stamp, call.id, call.longest = amount, stamp, id, call[longest]
    call.entry = ledgered == 2 and {book = book, round = round, number = number, done = done, history = history, since = since, ledger = sub(arg, after)}
  end
  return call
end

local plainCalls = {} -- by their text, since those of one run often repeat

local function callOf(arg)
  if Long then return readCall(arg) end
  plainCalls[arg] = plainCalls[arg] or readCall(arg)
  return plainCalls[arg]
end

local fault = '' -- the text of the last that the script itself had
