-- The ledger, and posting to it.

local function lapses(l)
  local stamp = l.bookCount > 0 and l.now + MAX_SILENCE_MS or l.mark > 0 and l.mark + MAX_SILENCE_MS or 0
  for per = 0, 4 do
    if l[per] then stamp = max(stamp, quotaKinds[per].lapses(l[per], per)) end
  end
  return stamp
end

-- ticked returns l at a clock's time.
local function ticked(l, now)
  if l.now > now + MAX_STEP_BACK_MS then
    l.now, l.born, l.joined, l.horizon, l.mark = now, min(l.born, now), min(l.joined, now), min(l.horizon, now - 1), min(l.mark, now)
    local books = booksOf(l)
    for _, b in ipairs(books) do b.opened, b.made, b.age = min(b.opened, now), min(b.made, now), 0 end
    setBooks(l, books)
  end
  if l.born ~= 0 and lapses(l) <= now then l = decodeLedger() end
  l.now = max(l.now, now, 1)
  for per = 0, 4 do
    if l[per] and quotaKinds[per].lapses(l[per], per) <= l.now then l[per] = nil end
  end
  return l
end

local function post(l, quotas, stamp, amount)
  for per = 0, 4 do
    if l[per] and quotas % 2 ^ (per + 1) >= 2 ^ per then postToCount(l[per], stamp, amount, quotas >= GRANTING) end
  end
end

local function postBooks(l, books, sign)
  for _, b in ipairs(books) do post(l, b.quotas, b.opened, sign * b.sum) end
end
