-- The stored value of the client in hand. The tables of its counters are used again
-- for the next client, since making one takes as long as a decision.

local counters, count = {}, 0
local foreign, foreignMs -- entries of the annex that are no throttle's, and until when
local ledgerText, ledgerMs -- the encoded ledger, and until when
local writtenMs -- the wall time of the value's last write

function find(slot)
  for i = 1, count do
    if counters[i].slot == slot then return counters[i] end
  end
end

function add(kind, slot)
  count = count + 1
  local c = counters[count]
  if not c then
    -- Naming the commonest fields sizes the table once.
    c = {kind = kind, slot = slot, ends = 0, hits = 0, newest = 0, log = '', first = 0, stop = 0, added = ''}
    counters[count] = c
  end
  c.kind, c.slot = kind, slot
  return c
end

local function remove(index)
  table.insert(counters, table.remove(counters, index))
  count = count - 1
end

-- The annex holds entries, for whatever the counters of format 1 cannot say.
local function readAnnex(value, first, stop, endMs)
  if (stop - first) % ENTRY_SIZE ~= 0 then corrupt() end
  for at = first, stop - 1, ENTRY_SIZE do
    local number, slot, a, b, c, d = decode(ENTRY, value, at)
    if definitions[number] and kinds[number].readEntry then
      kinds[number].readEntry(slot, a, b, c, d)
    else
      foreign, foreignMs = (foreign or '') .. sub(value, at, at + ENTRY_SIZE - 1), endMs - 1
    end
  end
end

-- readValue makes value, which may be false, the client in hand.
local function readValue(value, ms, ns, serverClock)
  count, changed, blockCounter, foreign, ledgerText = 0, false, nil, nil, nil
  nowMs, nowNs, wallMs, wallNs, skew = ms, ns, ms, ns, 0
  if not value then return end

  local size = #value
  if size < HEADER_SIZE then corrupt() end
  local lastMs, lastNs, lastSkew = readHeader(value)
  -- When the clock steps back, the client's time goes on from where it was. Waiting for
  -- the clock to catch up would refill nothing meanwhile.
  skew, writtenMs = lastSkew, lastMs - lastSkew
  if ms + skew < (serverClock and lastMs or lastMs - MAX_STEP_BACK_MS) then skew, changed = lastMs - ms, true end
  nowMs = ms + skew
  if nowMs < lastMs or nowMs == lastMs and nowNs < lastNs then nowMs, nowNs = lastMs, lastNs end
  if not serverClock then wallMs, wallNs = nowMs - skew, nowNs end

  local at, annexFirst, annexStop, annexMs = HEADER_SIZE + 1
  while at <= size do
    if count > MAX_COUNTERS then corrupt() end
    local slot, endMs, endNs, n, m, limit, burst, first, stop = readCounter(value, at)
    if slot == ANNEX_SLOT then
      annexFirst, annexStop, annexMs = first, stop, endMs
    elseif slot == LEDGER_SLOT then
      ledgerText, ledgerMs = sub(value, first, carried(n, stop) - 1), endMs - 1
    else
      local kind = kinds[burst > 0 and BUCKET or slot == BLOCK_SLOT and BLOCKED or WINDOW]
      kind.read(add(kind, slot), fromStamp(endMs, endNs), n, m, limit, burst, value, first)
    end
    at = stop
  end
  if annexFirst then readAnnex(value, annexFirst, annexStop, annexMs) end
end

-- dropSoonest drops the counter of a rate that ends first, but for those in use.
local function dropSoonest(call)
  local inUse, victim, soonest = {}
  for _, rule in ipairs(call) do inUse[rule.slot or ''] = true end
  for i = 1, count do
    local c = counters[i]
    local lasts = c.kind.lasts(c)
    if c.slot ~= BLOCK_SLOT and not inUse[c.slot] and (not victim or lasts < soonest) then victim, soonest = i, lasts end
  end
  remove(victim)
end

-- writeValue returns the client in hand, or false if it holds nothing, and for how
-- many milliseconds it does.
local function writeValue(call)
  local value, annex, rates = header(), foreign and foreignMs > nowMs and foreign, 0
  local lastMs, annexMs = 0, annex and foreignMs or 0
  for i = 1, count do
    local c = counters[i]
    local untilMs, stored, entry = c.kind.write(c)
    if untilMs and untilMs > lastMs then lastMs = untilMs end
    if stored then value, rates = value .. stored, c == blockCounter and rates or rates + 1 end
    if entry then annex, annexMs = (annex or '') .. entry, math.max(annexMs, untilMs) end
  end
  local hasLedger = ledgerText and ledgerMs > nowMs
  if rates + (annex and 1 or 0) + (hasLedger and 1 or 0) > MAX_COUNTERS then -- each counts as a rate, to format 1
    dropSoonest(call)
    return writeValue(call)
  end
  if hasLedger then
    local before, after = carrier(LEDGER_SLOT, #ledgerText, ledgerMs)
    value, lastMs = value .. before .. ledgerText .. after, math.max(lastMs, ledgerMs)
  end
  if annex then value, lastMs = value .. carrier(ANNEX_SLOT, #annex, annexMs) .. annex, math.max(lastMs, annexMs) end
  return #value > HEADER_SIZE and lastMs >= nowMs and value, lastMs - nowMs
end
