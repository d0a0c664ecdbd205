package docs_test

import (
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

// releasedLimit is the adapter that the first release's manual showed. Programs
// have copied it, so it must keep working as it is.
func releasedLimit(limiters ...*weir.Limiter) func(Handler) Handler {
	gate := weir.NewGate(limiters...)
	return func(next Handler) Handler {
		return func(c *Context) error {
			pending, refusal := gate.Check(c.Writer.Header(), Request(c))
			if refusal != nil {
				if !refusal.LeavesBody() {
					refusal.Write(c.Writer)
					c.Writer = refusal.Sealed(c.Writer)
				}
				c.Status = refusal.Status()
				return refusal.Err()
			}
			var status int // stays 0, unknown, through a panic
			if pending != nil {
				defer func() { pending.Settle(status) }()
			}
			err := next(c)
			status = c.Status
			return err
		}
	}
}

func TestOwnAdaptersMeterAndHoldPlaces(t *testing.T) {
	for name, want := range map[string]struct {
		limit          func(...*weir.Limiter) func(Handler) Handler
		used, findings int
	}{
		"released": {releasedLimit, 50, 1}, // the estimates stand, and the doctor says so
		"present":  {Limit, 50 * 7, 0},
	} {
		l := weir.MustNew(weir.Window(1000, time.Minute).And(weir.InFlight(1)), weir.WithMeter("tokens"),
			weir.WithClock(weirtest.NewClock().Now), weir.WithProduction(false), weir.WithLogger(slog.New(slog.DiscardHandler)))
		client := weirtest.NewClient()
		serve := func(h Handler) error {
			return want.limit(l)(h)(&Context{Writer: httptest.NewRecorder(), Request: client.Request("GET", "/", nil), Values: map[any]any{}})
		}
		for range 50 {
			err := serve(func(c *Context) error {
				if serve(func(*Context) error { return nil }) == nil {
					t.Errorf("%s: a second request found a place", name)
				}
				weir.Meter(c.Request.Context(), "tokens", 7)
				c.Status = 200
				return nil
			})
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		usage, err := l.IP(client.Addr()).Usage(t.Context())
		if err != nil || usage.Rates[0].Used != want.used || len(l.Doctor()) != want.findings {
			t.Errorf("%s: usage %v, error %v, findings %v", name, usage, err, l.Doctor())
		}
	}
}
