package weirprom_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirprom "github.com/weir/weir/prometheus"
)

func TestRefusalsAreCountedByReason(t *testing.T) {
	limits := newRegistry()
	c := weirprom.New(limits)
	l := limits.For("api").Limit(1).MustRegister()
	take(t, l.Key("rate"), 2)
	take(t, l.Key("quota").At(weir.Calendar(1, weir.Daily, time.Time{})), 3)
	_, _ = l.Key("place").At(weir.InFlight(1)).TryAcquire(t.Context(), 1)
	take(t, l.Key("place").At(weir.InFlight(1)), 3)
	_ = l.Key("blocked").Block(t.Context(), time.Hour)
	take(t, l.Key("blocked"), 4)
	take(t, l.Key("denied").At(weir.Deny()), 5)
	_, _ = l.Key("cost").Take(t.Context(), 2)
	take(t, limits.For("shadow").Limit(1).With(weir.WithShadow()).MustRegister().Key("a"), 3)
	lines := []string{`weir_in_flight{limiter="api"} 1`, `weir_refusals_total{limiter="shadow",reason="rate"} 0`}
	for reason, n := range map[string]int{"rate": 1, "quota": 2, "in_flight": 3, "blocked": 4, "denied": 5, "cost": 1, "unavailable": 0} {
		lines = append(lines, fmt.Sprintf(`weir_refusals_total{limiter="api",reason=%q} %d`, reason, n))
	}
	wantLines(t, c, lines...)
}

func TestSettledCostsAreCountedByUnit(t *testing.T) {
	limits := newRegistry()
	c := weirprom.New(limits)
	metered, jobs := limits.For("chat").With(weir.WithMeter("tokens")).MustRegister(), limits.For("jobs").MustRegister()
	wantLines(t, c, `weir_metered_cost_total{limiter="chat",unit="tokens"} 0`)
	for _, l := range []*weir.Limiter{metered, jobs} {
		d, _ := l.Key("a").Take(t.Context(), 1)
		_ = l.Key("a").Settle(t.Context(), d, 700)
	}
	wantLines(t, c, `weir_metered_cost_total{limiter="chat",unit="tokens"} 700`, `weir_metered_cost_total{limiter="jobs",unit=""} 700`)
}

func TestAFailingLookupAndABacklogShow(t *testing.T) {
	store, down := new(weirtest.Store), errors.New("down")
	limits := newRegistry(weir.WithStore(store), weir.WithFailure(weir.FailClosed))
	c := weirprom.New(limits)
	l := limits.For("api").With(weir.WithRateLookup(func(context.Context, string) (weir.Rate, error) { return weir.Rate{}, down }, time.Hour)).MustRegister()
	take(t, l.Key("a"), 2)
	store.Fail(down)
	_ = l.Key("a").Block(t.Context(), time.Hour)
	wantLines(t, c,
		`weir_lookup_errors_total{limiter="api"} 1`,
		`weir_refusals_total{limiter="api",reason="unavailable"} 2`,
		`weir_store_backlog{limiter="api"} 1`,
		`weir_store_backlog_dropped_total{limiter="api"} 0`)
}
