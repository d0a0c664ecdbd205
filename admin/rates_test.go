package weiradmin_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func plansByID(_ context.Context, id string) (weir.Rate, error) {
	if id == "nobody" {
		return weir.Rate{}, nil
	}
	return weir.ParseRate(id)
}

func TestAClientIsShownAtItsLookedUpRate(t *testing.T) {
	s := newSite(anyone)
	s.add("api", weir.ByUser(), weir.WithRateLookup(plansByID, time.Hour))
	lookUp := func(id string, parts ...string) {
		t.Helper()
		want(t, s.post("action=lookup&limiter=api&id="+id, html...), http.StatusOK, parts...)
	}
	lookUp("nobody", "3 of 3", "<dd>3/min</dd>")
	lookUp("9/h,2+in+flight", "9 of 9", "<dd>9/h, 2 in flight</dd>")
	lookUp("4+in+flight", "Within its limit", "4 of 4")
	lookUp("deny", "Being refused", "<dd>deny</dd>")
	lookUp("1000000000000000/calendar+month", "of 1,000,000,000,000,000", "<dd>31 d</dd>")
	lookUp("unlimited", "Within its limit", "<dd>No limit</dd>")
	want(t, s.post("action=block&for=1h&limiter=api&id=unlimited"), http.StatusOK, `"unlimited"`)
	lookUp("unlimited", "Being refused", "None while blocked", "<dd>1 h</dd>")
	want(t, s.post("action=lookup&limiter=api&id=no+rate"), http.StatusServiceUnavailable, "rate lookup")
}

func TestALookedUpRateOnAStoreWithNoUsage(t *testing.T) {
	s := newSite(anyone)
	s.limits.For("api").Rate(weir.Window(3, time.Minute).And(weir.Window(50, time.Hour))).
		With(weir.ByUser(), weir.WithRateLookup(plansByID, time.Hour), weir.WithStore(struct{ weir.Store }{new(weirtest.Store)})).MustRegister()
	want(t, s.post("action=lookup&limiter=api&id=nobody", html...), http.StatusOK, "<dd>3/min, 50/h</dd>")
	want(t, s.post("action=lookup&limiter=api&id=9/h", html...), http.StatusOK, "<dd>9/h</dd>")
}
