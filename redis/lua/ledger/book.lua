-- One record, and forgetting them.

local function touch(b, now) b.age = floor(max(0, now - b.made) / 1000) end

local function admit(b, entry)
  local index, bit = floor(entry.number / 8) - b.floor, 2 ^ (entry.number % 8)
  local applied = b.applied
  local bits = index >= 0 and string.byte(applied, index + 1) or 0
  if entry.round ~= b.round or index < 0 or bits % (2 * bit) >= bit then return false end
  if index > #applied then applied = applied .. string.rep('\0', index - #applied) end
  local done = max(0, floor(entry.done / 8) - b.floor)
  b.floor, b.applied, b.writes = b.floor + done, sub(applied, done + 1, index) .. string.char(bits + bit) .. sub(applied, index + 2), b.writes + 1
  return true
end

local function hasGrant(l, id)
  local at = string.find(l.grants, id, 1, true)
  while at and at % 8 ~= 1 do at = string.find(l.grants, id, at + 1, true) end
  return at
end

local function isOverfull(l, bookCount, size)
  for per = 0, 4 do
    if l[per] then size = size + COUNT_SIZE end
  end
  return bookCount > MAX_BOOKS or LEDGER_SIZE + #l.grants + size > MAX_LEDGER_SIZE
end

local function forget(l, spared)
  local books, size = booksOf(l), #l.books
  while true do
    local oldest, written
    for i, b in ipairs(books) do
      if b.id ~= spared and (not oldest or b.made + 1000 * b.age < written) then oldest, written = i, b.made + 1000 * b.age end
    end
    if not oldest or written + 1000 >= l.now - MAX_SILENCE_MS and not isOverfull(l, #books, size) then break end
    local b = table.remove(books, oldest)
    l.horizon, size = max(l.horizon, b.made), size - BOOK_SIZE - #b.applied
    l.now = max(l.now, l.horizon + 1)
  end
  if #books < l.bookCount then setBooks(l, books) end
end
