-- The layouts that the whole script shares. docs/redis-format.md describes the
-- stored ones, and wire.go holds the other side of the rest.

local encode, decode, sub = struct.pack, struct.unpack, string.sub

local VERSION, HEADER, COUNTER, RECORD, RECORD_SIZE = 1, '>BI6I3I6', '>c8I6I3I4I4I4I4', '>I6I3I4', 13
local CALL, RULE, ANSWER = '>BBI8I8I4I8I8I8I8', '>c8I8I8I4I4I8I4', '>BI4I8I8I8I8I8I8I8I8'
local TAKE, PEEK, REFUND, RESET = 0, 1, 2, 4

-- Lua's numbers are doubles. Below SMALL, 46 days of nanoseconds, the sum of two is exact.
local SMALL = 4e15

local time = redis.call('TIME')
local serverMs, serverNs = time[1] * 1000 + math.floor(time[2] / 1000), time[2] % 1000 * 1000
