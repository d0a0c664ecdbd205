package weirprom_test

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirprom "github.com/weir/weir/prometheus"
)

func newRegistry(opts ...weir.Option) *weir.Registry {
	return weir.NewRegistry(append(opts, weir.WithClock(weirtest.NewClock().Now), weir.WithProduction(false),
		weir.WithLogger(slog.New(slog.DiscardHandler)), weir.WithStoreTimeout(time.Minute))...)
}

func scrape(t *testing.T, c *weirprom.Collector) string {
	t.Helper()
	reg := prometheus.NewPedanticRegistry()
	reg.MustRegister(c)
	w := httptest.NewRecorder()
	promhttp.HandlerFor(reg, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if w.Code != http.StatusOK {
		t.Fatalf("scrape: %d %s", w.Code, w.Body)
	}
	return w.Body.String()
}

func wantLines(t *testing.T, c *weirprom.Collector, lines ...string) {
	t.Helper()
	got := scrape(t, c)
	for _, line := range lines {
		if !strings.Contains(got, "\n"+line+"\n") {
			t.Errorf("no line %s in\n%s", line, got)
		}
	}
}

func take(t testing.TB, a weir.Actor, times int) {
	for range times {
		_, _ = a.Take(t.Context(), 1) // the metrics tell the outcome
	}
}

func TestDecisionsAreCountedByOutcome(t *testing.T) {
	limits := newRegistry()
	early := limits.For("early").Limit(2).MustRegister()
	c := weirprom.New(limits, limits)
	late := limits.For("late").Limit(1).With(weir.WithShadow()).MustRegister()
	limits.For("idle").MustRegister()
	take(t, early.Key("a"), 5)
	take(t, early.Key("b"), 1)
	take(t, late.Key("a"), 5)
	wantLines(t, c,
		`weir_decisions_total{limiter="early",outcome="allowed"} 3`,
		`weir_decisions_total{limiter="early",outcome="refused"} 3`,
		`weir_decisions_total{limiter="late",outcome="would_refuse"} 4`,
		`weir_decisions_total{limiter="late",outcome="refused"} 0`,
		`weir_decisions_total{limiter="idle",outcome="refused"} 0`,
		`weir_tracked_keys{limiter="early"} 2`)
	if got := scrape(t, c); strings.Contains(got, "weir_store_") {
		t.Errorf("limiters in memory have store metrics:\n%s", got)
	}
}

func TestALimiterCanLeaveAndComeBack(t *testing.T) {
	limits := newRegistry()
	c := weirprom.New(limits)
	take(t, limits.For("api").MustRegister().Key("a"), 2)
	if err := limits.Remove("api"); err != nil {
		t.Fatal(err)
	}
	wantLines(t, c, `weir_decisions_total{limiter="api",outcome="allowed"} 2`)
	if got := scrape(t, c); strings.Contains(got, "weir_tracked_keys") {
		t.Errorf("a removed limiter still has gauges:\n%s", got)
	}

	take(t, limits.For("api").MustRegister().Key("b"), 1)
	wantLines(t, c, `weir_decisions_total{limiter="api",outcome="allowed"} 3`, `weir_tracked_keys{limiter="api"} 1`)
}

func TestAnOutageShows(t *testing.T) {
	store := new(weirtest.Store)
	limits := newRegistry(weir.WithStore(store))
	c := weirprom.New(limits)
	local := limits.For("local").Limit(4).MustRegister()
	closed := limits.For("closed").With(weir.WithFailure(weir.FailClosed)).MustRegister()
	wantLines(t, c, `weir_store_breaker_open{limiter="local"} 0`, `weir_store_duration_seconds_count{limiter="local"} 0`)

	take(t, local.Key("a"), 1)
	store.Fail(errors.New("down"))
	take(t, local.Key("b"), 5)
	take(t, closed.Key("b"), 2)
	wantLines(t, c,
		`weir_decisions_total{limiter="local",outcome="allowed"} 5`,
		`weir_decisions_total{limiter="local",outcome="refused"} 1`,
		`weir_decisions_total{limiter="closed",outcome="unavailable"} 2`,
		`weir_degraded_decisions_total{limiter="local"} 5`,
		`weir_store_errors_total{limiter="local"} 3`,
		`weir_store_breaker_open{limiter="local"} 1`)
}

func TestStoreTimeIsInSeconds(t *testing.T) {
	c := weirprom.New()
	c.Observe(weir.Event{Limiter: "api", Outcome: weir.Allowed, StoreTime: 2 * time.Millisecond})
	c.Observe(weir.Event{Limiter: "api", Outcome: weir.Refused})
	wantLines(t, c,
		`weir_store_duration_seconds_bucket{limiter="api",le="0.001"} 0`,
		`weir_store_duration_seconds_bucket{limiter="api",le="0.0025"} 1`,
		`weir_store_duration_seconds_count{limiter="api"} 1`)
}

func TestEvictionsAndTheirFinding(t *testing.T) {
	limits := newRegistry(weir.WithMaxKeys(10))
	c := weirprom.New(limits)
	l := limits.For("api").MustRegister()
	for i := range 100 {
		take(t, l.Key(fmt.Sprint(i)), 1)
	}
	evicted := l.Status().Evictions
	if evicted == 0 {
		t.Fatal("nothing was evicted")
	}
	wantLines(t, c, fmt.Sprintf(`weir_evictions_total{limiter="api"} %d`, evicted), `weir_findings{code="keys-evicted",limiter="api"} 1`)
}

func TestLimitersOutsideARegistryAddUpByName(t *testing.T) {
	c := weirprom.New()
	for range 2 {
		l := weir.MustNew(weir.Window(1, time.Hour), weir.WithName("jobs\xff"), weir.WithObserver(c.Observe))
		c.Track(l)
		c.Track(l)
		take(t, l.Key("a"), 3)
	}
	wantLines(t, c, "weir_decisions_total{limiter=\"jobs\uFFFD\",outcome=\"refused\"} 4", "weir_tracked_keys{limiter=\"jobs\uFFFD\"} 2")
}

func TestNoClientIsALabel(t *testing.T) {
	limits := newRegistry()
	c := weirprom.New(limits)
	l := limits.For("api").Limit(1).MustRegister()
	before := strings.Count(scrape(t, c), "\n")
	for _, a := range []weir.Actor{l.User("secret"), l.Header("secret"), l.Key("secret"), l.IP(netip.MustParseAddr("203.0.113.9"))} {
		take(t, a, 2)
	}
	if got := scrape(t, c); strings.Count(got, "\n") != before || strings.Contains(got, "secret") || strings.Contains(got, "203.0") {
		t.Errorf("clients changed the series:\n%s", got)
	}
}

func TestNoEventIsLostToRegistrationsAndScrapes(t *testing.T) {
	limits := newRegistry()
	c := weirprom.New(limits)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			take(t, limits.For(fmt.Sprint(i)).MustRegister().Key("a"), 1)
			for range 500 {
				c.Observe(weir.Event{Limiter: "all", Outcome: weir.Allowed})
			}
		})
	}
	scrape(t, c)
	wg.Wait()
	wantLines(t, c, `weir_decisions_total{limiter="all",outcome="allowed"} 4000`, `weir_decisions_total{limiter="7",outcome="allowed"} 1`)
}

func TestWiringMistakesPanic(t *testing.T) {
	for want, mistake := range map[string]func(){
		"a registry is nil": func() { weirprom.New(nil) },
		"weir.WithName":     func() { weirprom.New().Track(weir.MustNew(weir.Window(1, time.Second))) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("panic = %s, want %q", got, want)
				}
			}()
			mistake()
		}()
	}
}

func TestObserveDoesNotAllocate(t *testing.T) {
	c := weirprom.New()
	e := weir.Event{Limiter: "api", Outcome: weir.Refused, Degraded: true, StoreTime: time.Millisecond}
	if n := testing.AllocsPerRun(100, func() { c.Observe(e) }); n != 0 {
		t.Errorf("%v allocations an event", n)
	}
}
