-- What the whole script shares.

local encode, decode, sub = struct.pack, struct.unpack, string.sub

local function corrupt() error(CORRUPT, 0) end

-- Each file in kinds/ sets definitions[number] to a function that returns the rule
-- of one kind of counter, as core/internal/quota/counter.go describes it. Lua makes
-- its functions anew on every run, so that waits until the kind is needed. It is slow
-- to grow a table, too.
local definitions = {nil, nil, nil, nil, nil, nil}
local kinds = setmetatable({nil, nil, nil, nil, nil, nil}, {__index = function(kinds, number)
  local kind = definitions[number]()
  kinds[number] = kind
  return kind
end})
