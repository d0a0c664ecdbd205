package weiradmin_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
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
		want(t, s.visit().open("?user="+id), http.StatusOK, parts...)
	}
	lookUp("9/h,2+in+flight", "<strong>9/h<", "0 used, 9 left", "0 in progress, 2 left")
	lookUp("deny", "Being refused", "denies every request")
	lookUp("1000000000000000/calendar+month", "of 1,000,000,000,000,000")
	lookUp("unlimited", "No limit.")
	want(t, s.post("action=block&for=1h&limiter=api&id=unlimited"), http.StatusOK, `"unlimited"`)
	lookUp("unlimited", "Being refused", "in 1 h")
	lookUp("no+rate", "Not known", "rate lookup is not answering")
	want(t, s.post("action=lookup&limiter=api&id=no+rate"), http.StatusServiceUnavailable, "rate lookup")
}

func TestEachJoinedRateIsShown(t *testing.T) {
	s := newSite(anyone)
	rate := weir.Window(100, time.Minute).And(weir.Calendar(5000, weir.Monthly, time.Time{})).And(weir.InFlight(2))
	ann := s.limits.For("api").Rate(rate).ByUser().MustRegister().User("ann")
	if d, err := ann.TryAcquire(t.Context(), 90); !d.Allowed {
		t.Fatal(d, err)
	}
	at := func(d time.Duration) string { return s.clock.Now().Add(d).UTC().Format(time.RFC3339) }
	const lookUp = "action=lookup&limiter=api&id=ann"
	want(t, s.post(lookUp), http.StatusOK, `"quota":{"limited":false,"limit":100,"remaining":10,"reset_after":60}`,
		`{"rate":"100/min","limit":100,"used":90,"remaining":10,"reset_at":"`+at(time.Minute),
		`{"rate":"5000/calendar month","limit":5000,"used":90,"remaining":4910,"reset_at":"`+at(31*24*time.Hour),
		`{"rate":"2 in flight","limit":2,"used":1,"remaining":1,`)
	want(t, s.visit().find(t, "ann"), http.StatusOK, "Left</dt><dd>4,910<", "clear in 1 min<", "1 in progress, 1 left", "Within the limits")

	if d, err := ann.TryAcquire(t.Context(), 1); !d.Allowed {
		t.Fatal(d, err)
	}
	want(t, s.visit().find(t, "ann"), http.StatusOK, "Being refused", "all 2 places")
}
