-- What the whole script shares. docs/redis-format.md describes the stored layouts,
-- and wire.go holds the other side of the rest.

local encode, decode, sub = struct.pack, struct.unpack, string.sub
local floor, min, max = math.floor, math.min, math.max

local TAKE, PEEK, SETTLE, BLOCK, RESET, UNBLOCK, RENEW = 0, 1, 2, 3, 4, 5, 6
local MAX_COUNT = 1e9

-- What a call may throw on purpose. Anything else is a fault of the script, which
-- is reported and changes nothing.
local CORRUPT, TOO_LONG, NEEDS_PERIOD = 'corrupt', 'too long', 'needs a period'

local function corrupt() error(CORRUPT, 0) end

-- Each file in kinds/ sets definitions[number] to a function that returns the rule
-- of one kind of counter, as core/internal/quota/counter.go describes it. Lua makes
-- its functions anew on every run, so that waits until the kind is needed.
local definitions = {}
local kinds = setmetatable({}, {__index = function(kinds, number)
  local kind = definitions[number]()
  kinds[number] = kind
  return kind
end})
