-- One record, and forgetting them.

local function touch(b, now)
  local age = now - b.made
  b.age = age > 0 and (age - age % 1000) / 1000 or 0
end

local function admit(b, entry)
  local shift, applied = entry.number % 8, b.applied
  local index, bit = (entry.number - shift) / 8 - b.floor, 2 ^ shift
  local bits = index >= 0 and string.byte(applied, index + 1) or 0
  if entry.round ~= b.round or index < 0 or bits % (2 * bit) >= bit then return false end
  if index > #applied then applied = applied .. string.rep('\0', index - #applied) end
  local done = (entry.done - entry.done % 8) / 8 - b.floor
  if done < 0 then done = 0 end
  b.floor, b.applied, b.writes = b.floor + done, string.char(bits + bit), b.writes + 1
  if done < index or index + 1 < #applied then b.applied = sub(applied, done + 1, index) .. b.applied .. sub(applied, index + 2) end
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
