-- Any call, on any value.

local longMethods
local function useLongDurations(on)
  longMethods = longMethods or {
    __add = function(a, b)
      local aMs, aNs = split(a)
      local bMs, bNs = split(b)
      return duration(aMs + bMs, aNs + bNs)
    end,
    __sub = function(a, b)
      local aMs, aNs = split(a)
      local bMs, bNs = split(b)
      return duration(aMs - bMs, aNs - bNs)
    end,
    __eq = function(a, b) return a.ms == b.ms and a.ns == b.ns end,
    __lt = function(a, b) return a.ms < b.ms or a.ms == b.ms and a.ns < b.ns end,
  }
  Long = on and longMethods
  ZERO = duration(0, 0)
end

-- question returns the answer, whether the cost fits, and the rule that is told of.
local function question(call)
  local usage, report = '', nil
  if call.reports then
    report = function(rule, left, wait, reset, full)
      local resetMs, resetNs = split(wait > reset and not rule.holds and rule.quota ~= 0 and wait or reset)
      usage = usage .. encode(USAGE, (rule.kind and rule.burst > 0 and rule.burst or rule.limit) - left, resetMs, resetNs, split(full))
    end
  end
  local told, left, wait, reset, full, span = take(call, report)
  return verdict(told, left, wait, reset, full, span) .. usage, wait == ZERO, call[told]
end

-- withLedger is the counterpart of applyWithLedger, in core/internal/quota/ledger.go.
local function withLedger(call)
  quotas = quotas or loadLedger()
  local status, posted, cleared = quotas.begin(call)
  local answer, fits, told
  if status ~= APPLIED then
    answer = blankAnswer(ANSWERED, 0) .. string.rep(encode(USAGE, 0, 0, 0, 0, 0), call.reports and call.verb <= PEEK and #call or 0)
  elseif call.verb <= PEEK then
    answer, fits, told = question(call)
  else
    answer = change(call) or blankAnswer(ANSWERED, 0, cleared)
  end
  local stamp, granted = quotas.finish(call, posted, fits and call.verb == TAKE, told)
  local text = (call.entry or call.reports) and ledgerText or ''
  return answer .. encode(STANDING, status, stamp, granted, #text) .. text
end

-- apply changes nothing itself. It returns the answer, and then for the client's value
-- and for its leases: nil to leave them, false to delete them, or a new value, with
-- how many milliseconds that holds anything.
local function apply(arg, at, ms, ns, value, leases, damaged)
  if string.byte(arg) == WITHDRAWN then return blankAnswer(FAULT, 0) end
  local call = readCall(arg, at)
  readValue(value, ms, ns, call.serverClock)
  places = call.leased and kinds[LEASES].open(leases)
  local answer = call.quotas and withLedger(call) or call.verb <= PEEK and question(call) or change(call) or blankAnswer(ANSWERED, 0)

  local newValue, keepMs
  if changed or damaged then newValue, keepMs = writeValue(call) end
  if places and places.changed then return answer, newValue, keepMs, kinds[LEASES].close(places) end
  return answer, newValue, keepMs
end

-- This is general: apply, again as often as that throws on purpose. Before apply's results
-- comes the text of a fault, if the script has had one.
return function(arg, at, ms, ns, value, leases)
  local damaged, fault = false, nil
  local returned, answer, newValue, keepMs, newLeases, leasesMs
  repeat
    returned, answer, newValue, keepMs, newLeases, leasesMs = pcall(apply, arg, at, ms, ns, value, leases, damaged)
    if returned then break end
    if answer == TOO_LONG and not Long then
      useLongDurations(true)
    elseif answer == CORRUPT and not damaged then
      value, damaged = false, true
    elseif type(answer) == 'table' and answer[1] == NEEDS_PERIOD then
      returned, answer = true, blankAnswer(PERIOD_WANTED, answer[2])
    else
      returned, answer, fault = true, blankAnswer(FAULT, 0), tostring(answer)
    end
  until returned
  if Long then useLongDurations(false) end
  return fault, answer, newValue, keepMs, newLeases, leasesMs
end
