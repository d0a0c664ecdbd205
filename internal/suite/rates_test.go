package suite

import (
	"fmt"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

const ms = time.Millisecond

func TestRates(t *testing.T) {
	rule(t, "a window admits again when its oldest hit leaves", func(a *app) {
		a.guard(a.perMinute(2))
		a.expect("200", "/")
		a.at(20 * time.Second)
		a.expect("200", "/")
		a.at(45 * time.Second)
		a.expect("429", "/").waits(15)
		a.at(time.Minute - 1)
		a.expect("429", "/").waits(1)
		a.at(time.Minute)
		a.expect("200 429", "/").waits(20)
	})
	rule(t, "refusals cost nothing", func(a *app) {
		a.guard(a.limiter(weir.Window(2, 4*time.Second)))
		for i, want := range []string{"200", "200", "429", "429"} {
			a.at(time.Duration(i) * time.Second)
			a.expect(want, "/")
		}
		a.at(4100 * ms)
		a.expect("200", "/")
	})
	rule(t, "a bucket keeps half a token", func(a *app) {
		a.guard(a.limiter(weir.Bucket(1, time.Second, 2)))
		a.expect("200 200 429", "/").quota(2, 0)
		a.at(1500 * ms)
		a.expect("200", "/")
		a.at(2000 * ms)
		a.expect("200 429", "/")
	})
	rule(t, "a bucket's wait is the time to its next token", func(a *app) {
		a.guard(a.limiter(weir.Bucket(1, 10*time.Second, 0)))
		a.expect("200", "/")
		a.at(3 * time.Second)
		a.expect("429", "/").waits(7)
	})
	for wait, seconds := range map[time.Duration]int{200 * ms: 1, 1900 * ms: 2, 2000 * ms: 2} {
		rule(t, fmt.Sprintf("a wait of %v is a Retry-After of %d, which is enough", wait, seconds), func(a *app) {
			a.guard(a.perMinute(1))
			a.expect("200", "/")
			a.at(time.Minute - wait)
			a.expect("429", "/").waits(seconds)
			a.clock.Advance(time.Duration(seconds) * time.Second)
			a.expect("200", "/")
		})
	}
	rule(t, "joined rates are charged together or not at all", func(a *app) {
		a.guard(a.limiter(weir.Window(2, time.Second).And(weir.Window(3, time.Hour))))
		a.expect("200 200 429 429", "/").quota(2, 0).waits(1)
		a.at(time.Second)
		a.expect("200 429", "/").quota(3, 0).waits(3599)
	})
	rule(t, "of 1000 at once exactly 100 pass, and a slow handler holds up nobody", func(a *app) {
		crowd := newCrowd(1000)
		a.handle("/", crowd.hold(a.ok), a.limit(a.perMinute(100)))
		a.equal("statuses", crowd.rush(a, "/"), map[int]int{200: 100, 429: 900})
	})
	rule(t, "Reconfigure reaches mounted middleware and keeps the hits", func(a *app) {
		l := a.guard(a.perMinute(1))
		a.expect("200 429", "/")
		a.equal("error", l.Reconfigure(weir.Window(3, time.Minute)), nil)
		a.expect("200 200 429", "/").quota(3, 0)
	})
}
