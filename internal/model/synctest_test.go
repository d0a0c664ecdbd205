package model_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func TestWaitPacesInsideSynctest(t *testing.T) {
	for _, store := range []weir.Option{weir.ByIP(), weir.WithStore(new(weirtest.Store))} {
		synctest.Test(t, func(t *testing.T) {
			l := weir.MustNew(weir.Bucket(2, time.Minute, 3), weir.WithName("jobs"), store)
			a, start := l.Key("k"), time.Now()
			for range 7 {
				if err := a.Wait(t.Context(), 1); err != nil {
					t.Fatal(err)
				}
			}
			if took := time.Since(start); took != 2*time.Minute {
				t.Errorf("seven took %v, want 2m", took)
			}

			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			if err := a.Wait(ctx, 1); !errors.Is(err, context.Canceled) || time.Since(start) != 121*time.Second {
				t.Errorf("cancelled after %v: %v", time.Since(start), err)
			}

			time.Sleep(3 * time.Minute)
			if keys := l.Status().Keys; keys != 0 {
				t.Errorf("%d keys are held after they expired", keys)
			}
		})
	}
}
