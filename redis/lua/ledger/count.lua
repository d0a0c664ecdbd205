-- One count. Its span is begin, last and used, and c.earlier is the span before.
-- A rule's quota is its kind of period, or 0 for a total.

local min, max, floor = math.min, math.max, math.floor
local quotaKinds = {} -- by a rule's quota; calendar.lua and total.lua fill it

local function newCount(begin, ends, limit, earlier)
  return {
    begin = begin, last = 0, used = 0, ends = ends, limit = limit, granted = 0, carried = 0, hastened = 0,
    earlier = earlier or {begin = 0, last = 0, used = 0}, anchor = 0, from = 0, told = 0, teller = 0, peak = 0,
  }
end

local function copyOf(c)
  local copy = newCount(0, 0, 0)
  if c then
    for field, value in pairs(c) do copy[field] = value end
    copy.earlier = {begin = c.earlier.begin, last = c.earlier.last, used = c.earlier.used}
  end
  return copy
end

local function saturate(sum) return sum > MAX_CHARGE and MAX_CHARGE or sum < -MAX_CHARGE and -MAX_CHARGE or sum end

local function unspent(c) return max(0, c.granted + c.carried - max(0, c.used - c.limit)) end

local function shareOf(c)
  local used, limit = max(c.used - c.anchor, 0), c.limit + c.granted + c.carried - c.anchor
  if limit <= 0 then return 100 * min(used, 1) end
  return floor(min(used * 100 / limit, 65535))
end

local function rearm(c)
  if c.told > 0 and shareOf(c) < c.told then c.from, c.told, c.teller, c.peak = 0, shareOf(c), 0, 0 end
end

-- adopted returns a count, which may be nil, up to date under a rule. It leaves c as it is.
local function adopted(c, rule, now)
  local fresh = quotaKinds[rule.quota].renew(c, rule, now)
  if fresh.limit ~= rule.limit then
    if fresh == c then fresh = copyOf(c) end
    local raised = rule.limit > fresh.limit
    fresh.limit = rule.limit
    if raised then
      local peak = min(max(fresh.told, fresh.peak), 127)
      rearm(fresh)
      fresh.peak = peak
    else
      local told = fresh.peak < 127 and min(shareOf(fresh), fresh.peak) or shareOf(fresh)
      if told > fresh.told then fresh.from, fresh.told, fresh.teller = 0, told, 0 end
    end
  end
  return fresh
end

-- judge is as a kind's try, for a count that is up to date. renews is when it is next cleared, if ever.
local function judge(c, rule, cost, records, renews)
  local used, wait, reset = c.used > 0 and c.used or 0, ZERO, ZERO
  local left = rule.limit + c.granted + c.carried - used
  if renews then reset = duration(renews - wallMs, -wallNs) end
  if cost > left and not rule.soft then
    if renews then wait = reset else wait = duration(CENTURY_MS, 0) end
  elseif records then
    left, used = left - cost, used + cost
  end
  rule.granted = c.granted + c.carried
  return left, wait, reset, used > 0 and reset or ZERO
end

local function spanAt(c, stamp) return stamp >= c.earlier.begin and (stamp < c.begin and c.earlier or c) end

local function postToCount(c, stamp, amount, isGrant)
  local span = spanAt(c, stamp)
  if isGrant then
    if span == c then c.granted = c.granted + amount end
  elseif span then
    span.used = saturate(span.used + amount)
  end
end

local function dated(c, rule, stamp, now)
  if not c or c.last <= now then now = c and max(stamp, c.last, c.begin) or stamp end
  local kind = quotaKinds[rule.quota]
  c = kind.renew(c, rule, now)
  if c.limit == 0 then c.limit = rule.limit end
  if stamp < c.begin and kind.begins(rule, stamp) > c.earlier.last then c.earlier = {begin = kind.begins(rule, stamp), last = 0, used = 0} end
  local span = spanAt(c, stamp)
  if span then span.last = max(span.last, stamp) end
  return c
end
