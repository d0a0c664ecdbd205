-- Two copies of a ledger made one. That is rare, so it is defined only when it is needed.
local function loadMerge()
  local function void(l, mark)
    if mark <= l.mark then return end
    local books, kept = booksOf(l), {}
    postBooks(l, books, -1)
    if l.born < mark then
      l.born, l.joined, l.horizon = mark, mark, 0
      for per = 0, 4 do
        local c = l[per]
        if c then c.used, c.earlier.used, c.granted, c.carried, c.anchor, c.from, c.told, c.teller, c.peak = 0, 0, 0, 0, 0, 0, 0, 0, 0 end
      end
    end
    l.mark, l.now, l.horizon = mark, max(l.now, mark), max(l.horizon, mark - 1)
    for _, b in ipairs(books) do
      if b.opened >= mark then kept[#kept + 1] = b end
    end
    postBooks(l, kept, 1)
    setBooks(l, kept)
  end

  local function later(a, b)
    if a.begin > b.last or b.last == 0 then return {begin = a.begin, last = a.last} end
    if b.begin > a.last or a.last == 0 then return {begin = b.begin, last = b.last} end
    return {begin = min(a.begin, b.begin), last = max(a.last, b.last)}
  end

  local function join(a, b)
    local notice = a
    if not a or b and b.begin < a.begin then a, b = b, a end
    local c = copyOf(a)
    if b and b.begin > a.begin and b.begin > a.last then
      c = copyOf(b)
      c.earlier = later(b.earlier, a)
    elseif b then
      c.anchor, c.from, c.told, c.teller, c.peak = notice.anchor, notice.from, notice.told, notice.teller, notice.peak
      if b.last > a.last then c.last, c.limit = b.last, b.limit end
      if b.begin == a.begin then
        c.earlier, c.ends, c.hastened, c.carried = later(a.earlier, b.earlier), max(a.ends, b.ends), max(a.hastened, b.hastened), max(a.carried, b.carried)
      end
    end
    c.used, c.earlier.used, c.granted = 0, 0, 0
    return c
  end

  local function addBase(c, base)
    if not base then return end
    postToCount(c, max(base.begin, base.last), base.used, false)
    postToCount(c, max(base.begin, base.last), base.granted, true)
    postToCount(c, base.earlier.last, base.earlier.used, false)
  end

  local function forgot(l, b) return l.born <= b.made and b.made <= l.horizon or hasGrant(l, b.id) end

  local function merge(l, other)
    other = ticked(other, l.now)
    void(l, other.mark)
    void(other, l.mark)
    for _, copy in ipairs({l, other}) do
      copy.list, copy.byId = booksOf(copy), {}
      postBooks(copy, copy.list, -1)
      for _, b in ipairs(copy.list) do
        copy.byId[b.id] = b
        if copy == other then touch(b, l.now) end
      end
    end

    local longer, shorter = l, other
    if other.history > l.history then longer, shorter = other, l end
    local first, second = longer, shorter
    if second.born ~= 0 and (first.born == 0 or second.born < first.born or second.born == first.born and second.horizon > first.horizon) then
      first, second = second, first
    end
    local both = second.born > max(first.joined, first.horizon)

    local books, grants = {}, first.grants
    for _, b in ipairs(first.list) do
      local twin = second.byId[b.id]
      if twin then b.made, twin.made = max(b.made, twin.made), max(b.made, twin.made) end
      if twin and (twin.round > b.round or twin.round == b.round and twin.writes > b.writes) then
        books[#books + 1] = twin
      elseif twin or not both or not forgot(second, b) then
        books[#books + 1] = b
      end
    end
    for _, b in ipairs(second.list) do
      if not first.byId[b.id] and not forgot(first, b) then books[#books + 1] = b end
    end
    for at = 1, #second.grants, 8 do
      if not hasGrant(first, sub(second.grants, at, at + 7)) then grants = grants .. sub(second.grants, at, at + 7) end
    end
    for per = 0, 4 do
      if l[per] or other[per] then
        local c = join(longer[per], shorter[per])
        addBase(c, first[per])
        if both then addBase(c, second[per]) end
        l[per] = c
      end
    end
    l.history, l.now, l.grants = longer.history, max(l.now, other.now), sub(grants, -8 * MAX_GRANTS)
    l.born, l.joined, l.horizon = first.born, both and second.joined or first.joined, both and max(first.horizon, second.horizon) or first.horizon
    postBooks(l, books, 1)
    setBooks(l, books)
  end

  return void, merge
end
