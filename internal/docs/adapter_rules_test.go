package docs_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestAnOwnAdapterMetersAndHoldsPlaces(t *testing.T) {
	l := weir.MustNew(weir.Window(1000, time.Hour).And(weir.InFlight(1)), weir.WithMeter("tokens"), weir.Global())
	serve := func(h Handler) error {
		return Limit(l)(h)(&Context{Writer: httptest.NewRecorder(), Request: httptest.NewRequest(http.MethodGet, "/", nil), Values: map[any]any{}})
	}
	var second error
	check(t, serve(func(c *Context) error {
		weir.Meter(c.Request.Context(), "tokens", 7)
		second, c.Status = serve(func(*Context) error { return nil }), 200
		return nil
	}))
	usage, err := l.Key("").Usage(t.Context())
	if check(t, err); !errors.Is(second, weir.ErrRateLimited) || usage.Rates[0].Used != 7 || usage.Rates[1].Used != 0 {
		t.Errorf("a second request got %v, and the usage is %v", second, usage)
	}
}
