//go:build go1.25

package weir_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
)

// A refusal for a place says one second, but that is a guess and no reason to give up.
func TestAcquireWaitsForAPlaceUntilItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := weir.MustNew(weir.InFlight(1), quiet).Key("k")
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		held, err := a.Acquire(ctx, 1)
		check(t, err)
		time.AfterFunc(100*time.Millisecond, func() { _ = a.Release(ctx, held) })
		held, err = a.Acquire(ctx, 1)
		check(t, err)
		equal(t, "places", used(t, a), "1")

		d, err := a.Acquire(ctx, 1)
		equal(t, "refused at the deadline", !d.Allowed && ctx.Err() != nil && errors.Is(err, context.DeadlineExceeded), true)
		check(t, a.Release(t.Context(), held))
	})
}
