-- script.go writes each of these in the place of its name. As local variables they
-- would have to be bound to every function that uses them, on every run.

-- What is stored; see docs/formats.md.
VERSION = 1
HEADER = '>BI6I3I6'
HEADER_SIZE = 16
COUNTER = '>c8I6I3I4I4I4I4'
COUNTER_SIZE = 33
RECORD = '>I6I3I4'
RECORD_SIZE = 13
ENTRY = '>Bc8I8I8I8I6'
CALENDAR_ENTRY = '>BBI6BI8I8I8I6'
ENTRY_SIZE = 39
BLOCK_SLOT = '\0\0\0\0\0\0\0\0'
ANNEX_SLOT = '\255\255\255\255\255\255\255\255'
LEDGER_SLOT = '\255\255\255\255\255\255\255\254'
MAX_COUNTERS = 16
MAX_COUNT = 1e9
MAX_EXACT = 100

-- The ledger, as in core/internal/ledger.
LEDGER = '>I6I6I6I6I6I6BBB'
LEDGER_SIZE = 39
COUNT = '>I6I6I6i8i8i8i8BI6I6i8i8I2I2I4'
COUNT_SIZE = 87
BOOK = '>c8I6I6i8BI4I3I3I3Bc0'
BOOK_SIZE = 43
MAX_LEDGER_SIZE = 3315
MAX_BOOKS = 64
MAX_GRANTS = 32
MAX_CHARGE = 4e15
MAX_QUOTA = 1e15
MAX_SILENCE_MS = 7200000
MAX_STEP_BACK_MS = 3600000
CENTURY_MS = 3155760000000
GRANTING = 128

-- The kinds that the script itself names.
WINDOW = 1
BUCKET = 2
BLOCKED = 3
CALENDAR = 4
LEASES = 6

-- What passes between Go and the script; see wire.go.
HEAD_SIZE = 11
CLOCK = '>I6I3'
THROTTLE = '>BI7c8I6I3I4I4'
QUOTA = '>BI7BI7BI6I6Bc0'
PERIOD = '>I6I6'
POSTING = '>c8I3I3I3I6I6'
HOLDING = '>I6I3c8'
CHANGE = '>I8I6I3I6I3i8I6c8'
PLACES_SLOT = '\253\0\0\0\0\0\0\0'
STANDING = '<Bddd'
ANSWER = '<BBddddddd'
LONG_PARTS = '<dddd'
USAGE = '<ddddd'
NO_ID = '\0\0\0\0\0\0\0\0'
TAKE = 0
PEEK = 1
SETTLE = 2
BLOCK = 3
RESET = 4
UNBLOCK = 5
RENEW = 6
UNTHROTTLE = 7
GRANT = 8
CLAIM = 9
MERGE = 10
WITHDRAWN = 255
UNUSUAL = 0
USUAL_IF_ADMITTED = 1
ANSWERED = 0
ANSWERED_LONG = 1
PERIOD_WANTED = 2
FAULT = 3
APPLIED = 0
STALE = 1
REPEATED = 2
OUT_OF_RANGE = 3

-- What a call may throw on purpose. Anything else is a fault of the script, which is
-- reported and changes nothing.
CORRUPT = 'corrupt'
TOO_LONG = 'too long'
NEEDS_PERIOD = 'needs a period'
DECLINED = 'declined'

-- Below this, 46 days of nanoseconds, the sum of two doubles is exact.
SMALL = 4e15

-- A given clock may stand still while Redis's runs on.
GIVEN_CLOCK_KEEP_MS = 600000
