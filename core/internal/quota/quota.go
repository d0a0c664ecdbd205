// Package quota is the arithmetic of rate limiting, with no lock and no clock.
//
// A [State] is all that one client has spent. [State.Apply] takes it, an Op and a
// [Time], and from those alone gives a Result and the next state. Every back end is
// a way to keep states and to apply an Op to one atomically.
//
// Each kind of counter has a file of its own, which holds its whole rule and
// registers it. The Redis script has a file of the same name for each. All quotas
// share one counter, whose rules are in package ledger.
//
// Times and spans are nanoseconds.
package quota

import "math/bits"

// MaxTime is in the year 2144, which leaves room in an int64 for any wait.
const MaxTime = 5_500_000_000_000_000_000

// A Time is one instant on two clocks.
type Time struct {
	// Now never steps back for one State. It is from 0 to MaxTime.
	Now int64
	// Wall is Unix time, which may step either way. Only quotas read it.
	Wall int64
}

// mulDiv divides a*b+c, which may need 128 bits, by d. None may be negative,
// and the quotient must fit.
func mulDiv(a, b, c, d int64) (quotient, remainder int64) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	low, carry := bits.Add64(low, uint64(c), 0)
	q, r := bits.Div64(high+carry, low, uint64(d))
	return int64(q), int64(r)
}
