package backend

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/weir/weir/core/driver"
)

// A Place is one request's place under a limit on requests in flight. Give a new
// one to a Take, which holds it if it passes, and the same to a Settle to release it.
type Place struct {
	id       uint64 // in a store; unique among all processes
	handle   uint64 // in the table
	released atomic.Bool

	// confirmed is when the store last started its lease, by the limiter's clock, or
	// unconfirmed. leases.mu guards it.
	confirmed int64
}

const unconfirmed = -1 << 62

// use readies call.Op for its Place, and reports whether anything is left to do.
func (call *Call) use() bool {
	place, op := call.Place, &call.Op
	switch {
	case op.Verb == driver.Take:
		place.id = rand.Uint64()>>1 | 1
		op.Place = place.id
	case op.Verb == driver.Settle && !place.released.Swap(true):
		op.Place = place.handle
	default:
		call.Place = nil
	}
	return op.Verb != driver.Settle || call.Place != nil || op.Cost != op.Actual || op.Amount != 0
}

// hold notes the place that the table gave for call, if it gave one.
func (call *Call) hold(handle uint64) {
	if handle == 0 {
		call.Place = nil
	} else if call.Place != nil {
		call.Place.handle = handle
	}
}
