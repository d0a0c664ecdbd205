-- script.go writes each of these in the place of its name. As local variables they
-- would have to be bound to every function that uses them, on every run.

-- What is stored; see docs/redis-format.md.
VERSION = 1
HEADER = '>BI6I3I6'
HEADER_SIZE = 16
COUNTER = '>c8I6I3I4I4I4I4'
COUNTER_SIZE = 33
ONE_COUNTER = '>BI6I3I6c8I6I3I4I4I4I4'
RECORD = '>I6I3I4'
RECORD_SIZE = 13
ENTRY = '>Bc8I8I8I8I6'
ENTRY_SIZE = 39
BLOCK_SLOT = '\0\0\0\0\0\0\0\0'
ANNEX_SLOT = '\255\255\255\255\255\255\255\255'
MAX_COUNTERS = 16
MAX_COUNT = 1e9

-- The kinds that the script itself names.
WINDOW = 1
BUCKET = 2
BLOCKED = 3
LEASES = 6

-- What passes between Go and the script; see wire.go.
CALL = '>BBBBBBI6I3I8I8I6I3I6I3I6I3c8B'
RULE = '>Bc8I6I3I8I4Bc0'
ANSWER = '<BBdddddddd'
LONG_PARTS = '<ddddd'
USAGE = '<ddddd'
NO_PLACE = '\0\0\0\0\0\0\0\0'
TAKE = 0
PEEK = 1
SETTLE = 2
BLOCK = 3
RESET = 4
UNBLOCK = 5
RENEW = 6
WITHDRAWN = 255
ANSWERED = 0
ANSWERED_LONG = 1
PERIOD_WANTED = 2
FAULT = 3

-- What a call may throw on purpose. Anything else is a fault of the script, which is
-- reported and changes nothing.
CORRUPT = 'corrupt'
TOO_LONG = 'too long'
NEEDS_PERIOD = 'needs a period'

-- Below this, 46 days of nanoseconds, the sum of two doubles is exact.
SMALL = 4e15

-- A given clock may stand still while Redis's runs on.
GIVEN_CLOCK_KEEP_MS = 600000
