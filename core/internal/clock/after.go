package clock

import (
	"time"
	"weak"
)

// After calls do with owner after a pause in real time, unless owner has been
// collected by then. The timer does not keep it alive, so do must not refer to it.
func After[T any](pause time.Duration, owner *T, do func(*T)) {
	held := weak.Make(owner)
	time.AfterFunc(pause, func() {
		if owner := held.Value(); owner != nil {
			do(owner)
		}
	})
}
