-- A ledger l has its counts at l[0] to l[4]. Its grants and books stay encoded, since a
-- call seldom needs more than one book; l.bookCount says how many there are.

-- Each function that reads takes the bytes of text from at up to stop, and returns where
-- the next part begins.

-- readHead first returns a bit for each count that is present, and the number of grants.
local function readHead(l, text, at, stop)
  if at + LEDGER_SIZE > stop then corrupt() end
  local present, grants
  l.history, l.now, l.born, l.joined, l.horizon, l.mark, present, grants, l.bookCount, at = decode(LEDGER, text, at)
  return present, grants, at
end

local function encodeHead(l, present, grants)
  return encode(LEDGER, l.history, l.now, l.born, l.joined, l.horizon, l.mark, present, grants, l.bookCount)
end

local function readCount(c, text, at, stop)
  if at + COUNT_SIZE > stop then corrupt() end
  c.begin, c.last, c.ends, c.used, c.limit, c.granted, c.carried, c.hastened,
    c.earlier.begin, c.earlier.last, c.earlier.used, c.anchor, c.from, c.told, c.teller, at = decode(COUNT, text, at)
  c.peak = (c.hastened - c.hastened % 2) / 2 -- they share a byte
  c.hastened = c.hastened % 2
  if c.ends >= 9e12 or c.used > MAX_CHARGE or c.used < -MAX_CHARGE then corrupt() end
  return at
end

local function encodeCount(c)
  return encode(COUNT, c.begin, c.last, c.ends, c.used, c.limit, c.granted, c.carried, c.hastened + 2 * c.peak,
    c.earlier.begin, c.earlier.last, c.earlier.used, c.anchor, c.from, c.told, c.teller)
end

-- skipGrants returns where the books begin.
local function skipGrants(l, grants, at, stop)
  local size = stop - at - 8 * grants
  if size < l.bookCount * BOOK_SIZE or l.bookCount == 0 and size > 0 then corrupt() end
  return stop - size
end

local function readBook(b, text, at, stop)
  if at + BOOK_SIZE > stop or at + BOOK_SIZE + string.byte(text, at + (BOOK_SIZE - 1)) > stop then corrupt() end
  b.id, b.opened, b.made, b.sum, b.quotas, b.age, b.round, b.writes, b.floor, b.applied, at = decode(BOOK, text, at)
  return at
end

local function encodeBook(b)
  return encode(BOOK, b.id, b.opened, b.made, b.sum, b.quotas, b.age, b.round, b.writes, b.floor, #b.applied, b.applied)
end

local function decodeLedger(text)
  local l = {history = 0, now = 0, born = 0, joined = 0, horizon = 0, mark = 0, grants = '', books = '', bookCount = 0}
  if not text or text == '' then return l end
  local stop = #text + 1
  local present, grants, at = readHead(l, text, 1, stop)
  for per = 0, 4 do
    if present % 2 == 1 then
      l[per] = newCount(0, 0, 0)
      at = readCount(l[per], text, at, stop)
    end
    present = (present - present % 2) / 2
  end
  if present > 0 then corrupt() end
  local booksAt = skipGrants(l, grants, at, stop)
  if grants > 0 then l.grants = sub(text, at, booksAt - 1) end
  l.books = sub(text, booksAt)
  return l
end

local function encodeLedger(l)
  local present, counts = 0, ''
  for per = 0, 4 do
    if l[per] then present, counts = present + 2 ^ per, counts .. encodeCount(l[per]) end
  end
  return encodeHead(l, present, #l.grants / 8) .. counts .. l.grants .. l.books
end

-- decodeBook returns the book that begins at a position, and where the next does.
local function decodeBook(books, at)
  local b = {id = '', opened = 0, made = 0, sum = 0, quotas = 0, age = 0, round = 0, writes = 0, floor = 0, applied = ''}
  return b, readBook(b, books, at, #books + 1)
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
