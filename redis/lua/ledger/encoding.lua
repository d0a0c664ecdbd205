-- A ledger l has its counts at l[0] to l[4]. Its grants and books stay encoded, since a
-- call seldom needs more than one book; l.bookCount says how many there are.

local function decodeLedger(text)
  if not text or text == '' then
    return {history = 0, now = 0, born = 0, joined = 0, horizon = 0, mark = 0, grants = '', books = '', bookCount = 0}
  end
  if #text < LEDGER_SIZE then corrupt() end
  local history, now, born, joined, horizon, mark, present, grants, books, at = decode(LEDGER, text)
  local l = {history = history, now = now, born = born, joined = joined, horizon = horizon, mark = mark, grants = '', books = '', bookCount = books}
  for per = 0, 4 do
    if present % 2 == 1 then
      if at + COUNT_SIZE - 1 > #text then corrupt() end
      local begin, last, ends, used, limit, granted, carried, hastened, earlierBegin, earlierLast, earlierUsed, anchor, from, told, teller =
        decode(COUNT, text, at)
      if ends >= 9e12 or used > MAX_CHARGE or used < -MAX_CHARGE then corrupt() end
      l[per], at = {
        begin = begin, last = last, used = used, ends = ends, limit = limit, granted = granted, carried = carried, hastened = hastened,
        earlier = {begin = earlierBegin, last = earlierLast, used = earlierUsed}, anchor = anchor, from = from, told = told, teller = teller,
      }, at + COUNT_SIZE
    end
    present = (present - present % 2) / 2
  end
  if grants > 0 then l.grants = sub(text, at, at + 8 * grants - 1) end
  l.books = sub(text, at + 8 * grants)
  if present > 0 or #l.grants ~= 8 * grants or #l.books < books * BOOK_SIZE or books == 0 and l.books ~= '' then corrupt() end
  return l
end

local function encodeLedger(l)
  local present, counts = 0, ''
  for per = 0, 4 do
    local c = l[per]
    if c then
      local earlier = c.earlier
      present, counts = present + 2 ^ per, counts .. encode(COUNT, c.begin, c.last, c.ends, c.used, c.limit, c.granted, c.carried,
        c.hastened, earlier.begin, earlier.last, earlier.used, c.anchor, c.from, c.told, c.teller)
    end
  end
  return encode(LEDGER, l.history, l.now, l.born, l.joined, l.horizon, l.mark, present, #l.grants / 8, l.bookCount) .. counts .. l.grants .. l.books
end

-- decodeBook returns the book that begins at a position, and where the next does.
local function decodeBook(books, at)
  if at + BOOK_SIZE - 1 > #books or at + BOOK_SIZE - 1 + string.byte(books, at + BOOK_SIZE - 1) > #books then corrupt() end
  local id, opened, made, sum, quotas, age, round, writes, below, applied, after = decode(BOOK, books, at)
  return {id = id, opened = opened, made = made, sum = sum, quotas = quotas, age = age, round = round, writes = writes, floor = below, applied = applied}, after
end

local function encodeBook(b)
  return encode(BOOK_UP_TO_APPLIED, b.id, b.opened, b.made, b.sum, b.quotas, b.age, b.round, b.writes, b.floor, #b.applied) .. b.applied
end

local function booksOf(l)
  local list, at = {}, 1
  for i = 1, l.bookCount do list[i], at = decodeBook(l.books, at) end
  if at ~= #l.books + 1 then corrupt() end
  return list
end

local function setBooks(l, list)
  local texts = {}
  for i = 1, #list do texts[i] = encodeBook(list[i]) end
  l.books, l.bookCount = table.concat(texts), #list
end
