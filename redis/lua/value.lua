-- The stored value of the client in hand. The tables of its counters are used again
-- for the next client, since making one takes as long as a decision.

local counters, count = {}, 0
local foreign, foreignMs -- entries of the annex that a later release wrote, and until when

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

-- The annex is a counter that replicas of format 1 carry along without reading. Its
-- records hold entries, for whatever their counters cannot say.
local function readAnnex(value, first, stop, endMs)
  if (stop - first) % ENTRY_SIZE ~= 0 then corrupt() end
  for at = first, stop - 1, ENTRY_SIZE do
    local number, slot, a, b, c, d = decode(ENTRY, value, at)
    if definitions[number] and kinds[number].readEntry then
      kinds[number].readEntry(slot, a, b, c, d)
    else
      foreign, foreignMs = (foreign or '') .. sub(value, at, at + ENTRY_SIZE - 1), endMs
    end
  end
end

-- readValue makes value, which may be false, the client in hand.
local function readValue(value, ms, ns, serverClock)
  count, changed, blockCounter, foreign = 0, false, nil, nil
  nowMs, nowNs, wallMs, wallNs, skew = ms, ns, ms, ns, 0
  if not value then return end

  local size = #value
  if size < HEADER_SIZE then corrupt() end
  local version, lastMs, lastNs, lastSkew, at = decode(HEADER, value)
  if version ~= VERSION or lastMs >= 5.6e12 or lastNs >= 1e6 or lastSkew + ms >= 5.6e12 then corrupt() end
  if serverClock then
    -- When the server's clock steps back, the client's time goes on from where
    -- it was. Waiting for the clock to catch up would refill nothing meanwhile.
    skew = lastSkew
    if ms + skew < lastMs then skew, changed = lastMs - ms, true end
    nowMs = ms + skew
  end
  if nowMs < lastMs or nowMs == lastMs and nowNs < lastNs then nowMs, nowNs = lastMs, lastNs end
  if not serverClock then wallMs, wallNs = nowMs, nowNs end

  local annexFirst, annexStop, annexMs
  while at <= size do
    if at + COUNTER_SIZE - 1 > size or count > MAX_COUNTERS then corrupt() end
    local slot, endMs, endNs, n, m, limit, burst, after = decode(COUNTER, value, at)
    at = burst > 0 and after or after + limit * RECORD_SIZE
    if at > size + 1 or endMs - nowMs >= 3.5e12 or endNs >= 1e6 or m > MAX_COUNT then corrupt() end
    if slot == ANNEX_SLOT then
      annexFirst, annexStop, annexMs = after, at, endMs
    else
      local kind = kinds[burst > 0 and BUCKET or slot == BLOCK_SLOT and BLOCKED or WINDOW]
      kind.read(add(kind, slot), duration(endMs - nowMs, endNs - nowNs), n, m, limit, burst, value, after)
    end
  end
  if annexFirst then readAnnex(value, annexFirst, annexStop, annexMs) end
end

-- dropSoonest drops the counter of a rate that ends first, but for those in use.
local function dropSoonest(inUse)
  local victim, soonest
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
  local value, annex, rates = header(call), foreign, 0
  local lastMs, annexMs = 0, foreign and foreignMs or 0
  for i = 1, count do
    local c = counters[i]
    local untilMs, stored, entry = c.kind.write(c)
    if untilMs and untilMs > lastMs then lastMs = untilMs end
    if stored then value, rates = value .. stored, c == blockCounter and rates or rates + 1 end
    if entry then annex, annexMs = (annex or '') .. entry, math.max(annexMs, untilMs) end
  end
  if annex then
    if rates >= MAX_COUNTERS then -- the annex counts as one, to format 1
      dropSoonest(call.uses)
      return writeValue(call)
    end
    value = value .. encode(COUNTER, ANNEX_SLOT, annexMs + 1, 0, 2, 1, #annex / RECORD_SIZE, 0) .. annex
    lastMs = math.max(lastMs, annexMs)
  end
  return #value > HEADER_SIZE and lastMs >= nowMs and value, lastMs - nowMs
end
