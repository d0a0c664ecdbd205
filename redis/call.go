package weirredis

import (
	"context"
	"fmt"
	"sync/atomic"

	weir "github.com/weir/weir/core"
)

// A call is one use of the store, on its way to Redis.
type call struct {
	ctx       context.Context
	key       string
	leasesKey string // "" unless the script needs it
	arg       []byte
	shape     shape // of its answer

	// state goes from waiting to either of the others. It goes back from written
	// only when Redis has said that it did not run the call.
	state atomic.Int32

	done   chan struct{}
	answer string
	err    error
}

const (
	waiting   = iota
	written   // to a connection, so Redis may have applied it
	withdrawn // by its caller, so it never will
)

// MarshalBinary is called by go-redis when it has a connection and is writing the
// call to it. That is how a call knows whether it was ever sent.
func (c *call) MarshalBinary() ([]byte, error) {
	if c.state.CompareAndSwap(waiting, written) || c.state.Load() == written {
		return c.arg, nil
	}
	return withdraw(c.arg), nil
}

// String keeps the call out of what the client's hooks print, which would race with it.
func (*call) String() string { return "(call)" }

// notRun notes that Redis has answered without running the call.
func (c *call) notRun() { c.state.CompareAndSwap(written, waiting) }

// fail returns err, marked if the call is now certain never to be applied.
func (c *call) fail(err error) error {
	if c.state.CompareAndSwap(waiting, withdrawn) || c.state.Load() == withdrawn {
		return notApplied(err)
	}
	return err
}

func notApplied(err error) error { return fmt.Errorf("%w (%w)", err, weir.ErrNotApplied) }

func (c *call) finish(answer string, err error) {
	c.answer, c.err = answer, err
	close(c.done)
}

// wait returns when the call is answered or its context is done.
func (c *call) wait() (string, error) {
	select {
	case <-c.done:
		if c.err != nil {
			return "", c.fail(c.err)
		}
		return c.answer, nil
	case <-c.ctx.Done():
		return "", c.fail(c.ctx.Err())
	}
}
