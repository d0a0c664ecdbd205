package weir_test

import (
	"context"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
)

func TestReconfigure(t *testing.T) {
	store, rate := new(weirtest.Store), weir.Window(1, time.Minute)
	l, clock := limiter(t, rate, weir.WithName("api"), weir.WithStore(store), weir.WithShadow())
	other := weirtest.NewClock()
	other.Advance(time.Hour)
	mentions(t, l.Reconfigure(rate, weir.WithName("web")), "name", "web")
	mentions(t, l.Reconfigure(rate, weir.WithStore(new(weirtest.Store))), "store")
	mentions(t, l.Reconfigure(rate, weir.WithClock(other.Now)), "clock")
	mentions(t, weir.MustNew(rate).Reconfigure(rate, weir.WithClock(other.Now)), "clock")
	mentions(t, l.Reconfigure(weir.Window(0, time.Minute)), `"api"`, "limit 0")
	equal(t, "errors changed nothing", admitted(t, l.Key("k"), 2), 2)

	check(t, l.Reconfigure(rate, weir.WithName("api"), weir.WithStore(store), weir.WithClock(clock.Now)))
	equal(t, "options are replaced and counters kept", admitted(t, l.Key("k"), 1), 0)
	check(t, l.Reconfigure(weir.Window(2, time.Minute), weir.ByHeader("x-key")))
	st := l.Status()
	if st.Name != "api" || !st.Shared || st.Key != "header:X-Key" || st.Rate != weir.Window(2, time.Minute) {
		t.Errorf("status %+v", st)
	}
}

// A patientStore asks for a long timeout, and notes the one that it is given.
type patientStore struct {
	weirtest.Store
	given time.Duration
}

func (*patientStore) DefaultTimeout() time.Duration { return time.Hour }

func (s *patientStore) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	deadline, _ := ctx.Deadline()
	s.given = time.Until(deadline).Round(time.Minute)
	return s.Store.Apply(ctx, key, op)
}

func TestReconfigureKeepsTheStoresOwnTimeout(t *testing.T) {
	store := new(patientStore)
	l, _ := limiter(t, tenAMinute, onStore(store)[:2]...)
	check(t, l.Reconfigure(tenAMinute))
	take(t, l.Key("k"), 1)
	equal(t, "the timeout", store.given, time.Hour)
}
