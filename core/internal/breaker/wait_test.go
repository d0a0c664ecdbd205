//go:build go1.25

package breaker

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestRun(t *testing.T) {
	inSteps := func(count int) Call {
		return func(ctx context.Context) error {
			for ; count > 0 && ctx.Err() == nil; count-- {
				time.Sleep(timeout * 9 / 10)
				Progress(ctx)
			}
			return ctx.Err()
		}
	}
	for name, c := range map[string]struct {
		call        Call
		err         error
		least, most time.Duration
	}{
		"an error":          {func(context.Context) error { return errDown }, errDown, 0, 0},
		"heeds its context": {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, context.DeadlineExceeded, timeout, timeout},
		"ignores it":        {func(context.Context) error { time.Sleep(time.Minute); return nil }, context.DeadlineExceeded, timeout, timeout + lastWord},
		"has a last word":   {func(ctx context.Context) error { <-ctx.Done(); time.Sleep(lastWord / 2); return errDown }, errDown, timeout, timeout + lastWord},
		"makes progress":    {inSteps(20), nil, 18 * timeout, 18 * timeout},
		"does so for ever":  {inSteps(1000), context.DeadlineExceeded, maxTimeouts * timeout, (maxTimeouts + 1) * timeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			hungUp, hangUp := context.WithCancel(t.Context())
			hangUp()
			start := time.Now()
			if err, took := new(Panel).Run(hungUp, timeout, c.call), time.Since(start); !errors.Is(err, c.err) || took < c.least || took > c.most {
				t.Errorf("%s: %v after %v", name, err, took)
			}
			pass(time.Minute)
		})
	}
}

func TestAbandonedCallsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, thaw := new(Panel), make(chan struct{})
		frozen := func(context.Context) error { <-thaw; return nil }
		for range maxAbandoned {
			if err := p.Run(t.Context(), timeout, frozen); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("the error is %v", err)
			}
		}
		if err := p.Run(t.Context(), timeout, frozen); !errors.Is(err, ErrOpen) {
			t.Errorf("past the bound, the error is %v", err)
		}
		close(thaw)
		if synctest.Wait(); p.Run(t.Context(), timeout, frozen) != nil {
			t.Error("calls that have returned still count")
		}
	})
}

func TestOnlyItsContextBoundsAwait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, slow := new(Panel), func(context.Context) error { time.Sleep(time.Hour); return nil }
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Minute)
		defer cancel()
		if first, second := p.Await(ctx, slow), p.Await(ctx, slow); first != nil || !errors.Is(second, context.DeadlineExceeded) {
			t.Errorf("the errors are %v and %v", first, second)
		}
		pass(time.Hour)
	})
}
