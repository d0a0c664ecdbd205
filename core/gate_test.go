package weir_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

var onlyUnauthorized = weir.WithCountOnly(func(status int) bool { return status == http.StatusUnauthorized })

func TestBodies(t *testing.T) {
	l, clock := limiter(t, weir.Window(1, time.Minute))
	serve(request(public), http.StatusOK, l)
	clock.Advance(45500 * ms)
	for accept, want := range map[string]string{
		"application/json":         `{"error":"rate_limited","message":"Too Many Requests","retry_after":15}`,
		"application/problem+json": `{"type":"about:blank","title":"Too Many Requests","status":429,"detail":"Retry in 15s.","retry_after":15}`,
		"text/plain":               "Too Many Requests. Retry in 15s.\n",
		"text/html":                "try again in <strong>15 seconds</strong>",
	} {
		w := serve(request(public, "Accept", accept), http.StatusOK, l)
		weirtest.AssertRefused(t, w.Result(), 15*time.Second)
		mentions(t, w.Body, want)
		mentions(t, w.Header().Get("Content-Type"), accept)
		equal(t, "Content-Length", w.Header().Get("Content-Length"), strconv.Itoa(w.Body.Len()))

		w = serve(request(public, "Accept", accept), http.StatusOK, l.Costing(2))
		if body := w.Body.String(); w.Code != http.StatusTooManyRequests || w.Header()["Retry-After"] != nil ||
			strings.Contains(strings.ToLower(body), "retry") || strings.HasSuffix(accept, "json") && !json.Valid([]byte(body)) {
			t.Errorf("a cost that never fits: %d %v %s", w.Code, w.Header(), body)
		}
	}
}

func TestNoHeaderCanAlterAnother(t *testing.T) {
	l, _ := limiter(t, weir.Window(1, time.Minute))
	for _, addr := range []string{public, public, public, private} {
		h := serve(request(addr), http.StatusOK, l).Header()
		want := h.Clone()
		mentions(t, want, "X-Ratelimit-Limit:[1]")
		for name := range h {
			h.Add(name, "appended")
		}
		for name, values := range h {
			equal(t, name, values[0], want.Get(name))
			values[0] = "overwritten"
		}
	}
}

func TestResetIsWallTime(t *testing.T) {
	for _, opt := range []weir.Option{quiet, weir.WithStore(new(weirtest.Store))} {
		l := weir.MustNew(weir.Window(1, time.Hour), weir.WithName("n"), weir.WithStoreTimeout(time.Minute), opt)
		before := time.Now().Add(time.Hour).Unix()
		reset, _ := strconv.ParseInt(serve(request(public), http.StatusOK, l).Header().Get("X-RateLimit-Reset"), 10, 64)
		if after := time.Now().Add(time.Hour).Unix() + 1; reset < before || reset > after {
			t.Errorf("reset at %d, want %d to %d", reset, before, after)
		}
	}
}

func TestIETFFields(t *testing.T) {
	l, _ := limiter(t, weir.Window(1000, time.Hour).And(weir.Bucket(10, time.Second, 25)),
		weir.WithName("a\"é\n"), weir.WithHeaders(weir.IETFDraft10))
	h := serve(request(public), http.StatusOK, l).Header()
	equal(t, "policy", h.Get("RateLimit-Policy"), `"a\"%c3%a9%0a-1";q=1000;w=3600, "a\"%c3%a9%0a-2";q=25;w=3`)
	equal(t, "state", h.Get("RateLimit"), `"a\"%c3%a9%0a-2";r=24;t=1`)
	equal(t, "headers", len(h), 2)
}

func TestSeveralLimiters(t *testing.T) {
	loose, _ := limiter(t, weir.Window(9, time.Minute))
	short, _ := limiter(t, weir.Window(1, time.Second))
	long, _ := limiter(t, weir.Window(1, time.Hour), weir.WithName("long"))
	last, _ := limiter(t, weir.Window(9, time.Minute))
	r := request(public)
	h := serve(r, http.StatusOK, loose, short, long, last).Header()
	equal(t, "the least left, with the later reset", h.Get("X-RateLimit-Reset"), fmt.Sprint(weirtest.NewClock().Now().Add(time.Hour).Unix()))

	_, refusal := weir.NewGate(loose, short, long, last).Check(http.Header{}, r)
	var refused *weir.RefusedError
	if !errors.As(refusal.Err(), &refused) || !errors.Is(refused, weir.ErrRateLimited) || errors.Is(refused, weir.ErrCostTooHigh) {
		t.Fatalf("error %v", refusal.Err())
	}
	equal(t, "the longest wait", refused.Decision.RetryAfter, time.Hour)
	equal(t, "the error", refused.Limiter+" "+refused.Code+" "+refused.Error(), "long RATE_LIMITED weir: rate limited, retry in 3600s")
	equal(t, "refunded before", peek(t, loose.Actor(r)).Remaining, 8)
	equal(t, "not charged after", peek(t, last.Actor(r)).Remaining, 8)

	_, refusal = weir.NewGate(long, loose.Costing(10)).Check(http.Header{}, r)
	equal(t, "no wait outranks any", errors.Is(refusal.Err(), weir.ErrCostTooHigh), true)
}

func TestCountedResponsesStartTheBlock(t *testing.T) {
	for _, store := range []weir.Option{quiet, weir.WithStore(new(weirtest.Store))} {
		l, _ := limiter(t, weir.Window(3, time.Minute), onlyUnauthorized, weir.WithBlockFor(time.Hour), weir.WithName("login"), weir.WithStoreTimeout(time.Minute), store)
		r, gate := request(public), weir.NewGate(l)
		equal(t, "only 401 counts", l.CountsStatus(401) && !l.CountsStatus(200), true)
		var inFlight []*weir.Pending
		for range 3 {
			pending, _ := gate.Check(http.Header{}, r)
			inFlight = append(inFlight, pending)
		}
		weirtest.AssertRefused(t, serve(r, http.StatusOK, l).Result(), time.Minute)
		inFlight[2].Settle(http.StatusUnauthorized)
		inFlight[0].Settle(http.StatusOK)
		inFlight[1].Settle(http.StatusOK)
		equal(t, "parallel successes block nobody", peek(t, l.Actor(r)).Remaining, 2)

		check(t, l.Actor(r).Reset(t.Context()))
		for range 3 {
			equal(t, "Reset forgot the failure", serve(r, http.StatusUnauthorized, l).Code, http.StatusUnauthorized)
		}
		equal(t, "the last failure blocks", peek(t, l.Actor(r)).RetryAfter, time.Hour)
	}
}

func TestChargesAboutToBeRefundedBlockNobody(t *testing.T) {
	everywhere(t, func(t *testing.T, limiter maker) {
		for round := range 100 {
			address, _ := limiter(weir.Window(6, time.Minute), weir.WithBlockFor(15*time.Minute))
			organisation, _ := limiter(weir.Window(5, time.Minute), weir.WithBlockFor(time.Minute))
			inParallel(30, func(int) { serve(request(public), http.StatusOK, address, organisation) })
			if d := peek(t, address.Actor(request(public))); d.Remaining != 1 {
				t.Fatalf("round %d: five should have passed and blocked nobody, but the address has %+v", round, d)
			}
		}
	})
}

func TestPerRouteByIDIsAnError(t *testing.T) {
	l, _ := limiter(t, weir.Window(1, time.Minute), weir.WithPerRoute())
	mentions(t, l.User("1").Reset(t.Context()), "Reset", "WithPerRoute")
	mentions(t, l.User("1").Block(t.Context(), time.Hour), "Block", "WithPerRoute")
	check(t, l.Actor(request(public)).Reset(t.Context()))
}

func TestEventsHoldNoSecrets(t *testing.T) {
	var events []weir.Event
	l, _ := limiter(t, weir.Window(1, time.Minute), weir.WithName("api"), weir.ByHeader("X-Key"),
		weir.WithObserver(func(e weir.Event) { events = append(events, e) }))
	serve(request(public, "X-Key", "s3cret"), http.StatusOK, l)
	serve(request(public, "X-Key", "s3cret"), http.StatusOK, l)
	peek(t, l.Key("s3cret"))
	take(t, l.Key("s3cret"), 1)
	take(t, l.User(strings.Repeat("é", 1000)), 1)
	equal(t, "events", len(events), 4)
	equal(t, "the refusal", fmt.Sprintln(events[1].Limiter, events[1].Outcome, events[1].Cost, events[1].Client()),
		fmt.Sprintln("api", weir.Refused, 1, l.Header("s3cret")))
	equal(t, "a long id", events[3].Client(), "user:"+strings.Repeat("é", 64)+"…")
	if events[0].Client() == l.Header("other").String() {
		t.Error("two keys have one mask")
	}
	if text := fmt.Sprintf("%+v %#v %v %+v", events, events, events[2].Client(), l.Key("s3cret")); strings.Contains(text, "s3cret") {
		t.Errorf("a key leaks: %s", text)
	}
}

func TestNumbersOfEveryLength(t *testing.T) {
	for limit := 1; limit <= 1e8; limit *= 10 {
		for _, limit := range []int{limit, limit + 1, 10 * limit, 987654321%(10*limit) + 1} {
			l, _ := limiter(t, weir.Window(limit, time.Minute))
			h := serve(request(public), http.StatusOK, l).Header()
			equal(t, "Remaining", h.Get("X-RateLimit-Remaining"), strconv.Itoa(limit-1))
		}
	}
}

// BenchmarkLongHeaders refuses a request whose headers are short, or 1 MiB each.
func BenchmarkLongHeaders(b *testing.B) {
	for _, size := range []int{0, 1 << 20} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			l, _ := limiter(b, weir.Window(1, time.Minute), oneProxy)
			r := request(private,
				"Accept", strings.Repeat("a/b,", size/4)+"application/json",
				xff, strings.Repeat("1.1.1.1,", size/8)+"2.2.2.2")
			gate, w := weir.NewGate(l), &httptest.ResponseRecorder{}
			for b.Loop() {
				clear(w.Header())
				if _, refusal := gate.Check(w.Header(), r); refusal != nil {
					refusal.Write(w)
				}
			}
		})
	}
}

func TestANilAmongTheChosenGatesIsPassedOver(t *testing.T) {
	l, _ := limiter(t, weir.Window(5, time.Minute))
	for _, gates := range [][]*weir.Gate{{nil}, {nil, weir.NewGate(l)}} {
		_, refusal := weir.NewGateFunc(func(weir.Request) []*weir.Gate { return gates }).Check(http.Header{}, request(annsAddr))
		equal(t, "refusal", refusal, nil)
	}
	equal(t, "used", used(t, l.IP(ann)), "1")
}

func TestObserversHearNothingOfAChargeThatIsUndone(t *testing.T) {
	var heard []string
	build := func(name string, limit int, opts ...weir.Option) *weir.Limiter {
		l, _ := limiter(t, weir.Window(limit, time.Minute), append(opts, weir.WithName(name), weir.WithObserver(func(e weir.Event) {
			heard = append(heard, e.Limiter+" "+string(e.Outcome))
		}))...)
		return l
	}
	all := []*weir.Limiter{build("before", 9), build("shadow", 1, weir.WithShadow()), build("tight", 1), build("after", 9)}
	for _, want := range []string{"[before allowed shadow allowed tight allowed after allowed]", "[shadow refused tight refused]"} {
		heard = nil
		serve(request(someone), http.StatusOK, all...)
		equal(t, "heard", fmt.Sprint(heard), want)
	}
}
