package breaker

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func TestTimeWithoutTheProcessorDoesNotCount(t *testing.T) {
	if testing.Short() {
		t.Skip("this spins")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var over atomic.Bool
	defer over.Store(true)
	for range 4 {
		go func() {
			for !over.Load() {
				runtime.KeepAlive(&over)
			}
		}()
	}
	// Each turn waits for the four spinners, so the call takes some three timeouts.
	err := new(Panel).Run(t.Context(), 100*time.Millisecond, func(context.Context) error {
		for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
			runtime.Gosched()
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
