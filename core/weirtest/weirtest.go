// Package weirtest helps you test code that uses Weir, with no sleeping and no server.
//
// To test a limit, give the limiter a fake [Clock], and move that forward in place
// of waiting:
//
//	clock := weirtest.NewClock()
//	limiter := weir.MustNew(weir.Window(100, time.Minute), weir.WithClock(clock.Now))
//	weirtest.Exhaust(t, limiter.User("ann")) // ann is now refused
//	clock.Advance(time.Minute)               // and now admitted again
//
// Inside testing/synctest, limiters need no fake clock.
//
// To test a handler, make requests with a [Client], which has an address that no
// other test shares, and check a 429 with [AssertRefused]. To test replicas or an
// outage, give your limiters a [Store].
//
// If you are writing a store of your own, [TestStore] checks it against every rule.
package weirtest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

// A Client makes requests from an address of its own, so tests that share a
// limiter do not spend each other's budgets.
type Client struct {
	addr netip.Addr
}

var clients atomic.Uint32

// NewClient returns a Client with the next of the 131,072 addresses in
// 198.18.0.0/15, which is set aside for testing.
func NewClient() Client {
	n := clients.Add(1)
	return Client{netip.AddrFrom4([4]byte{198, 18 | byte(n>>16&1), byte(n >> 8), byte(n)})}
}

// Addr returns the client's address, for [weir.Limiter.IP].
func (c Client) Addr() netip.Addr { return c.addr }

// Request is [httptest.NewRequest] from the client's address.
func (c Client) Request(method, target string, body io.Reader) *http.Request {
	r := httptest.NewRequest(method, target, body)
	r.RemoteAddr = netip.AddrPortFrom(c.addr, 49152).String()
	return r
}

// Get has h serve a GET of target from the client.
func (c Client) Get(h http.Handler, target string) *http.Response {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, c.Request(http.MethodGet, target, nil))
	return w.Result()
}

// Exhaust spends all that a has left, in a few steps whatever its limit, and
// returns how much that was. It starts no block. Under weir.InFlight alone it takes
// every free place, until the test ends, but joined to other rates it takes none.
// It fails the test if a cannot be exhausted, as under weir.Unlimited or weir.WithShadow.
func Exhaust(t testing.TB, a weir.Actor) (spent int) {
	t.Helper()
	for range 100 {
		d, err := a.Peek(t.Context())
		switch {
		case err != nil:
		case !d.Allowed:
			return spent
		case d.Rate() == weir.Unlimited():
			err = errors.New("its rate is unlimited")
		case d.Rate() == weir.InFlight(d.Limit):
			var held int
			held, err = holdPlaces(t, a, d.Remaining)
			spent += held
		default:
			cost := max(d.Remaining, 1)
			if d, err = a.Take(t.Context(), cost); d.Allowed {
				spent += cost
			}
		}
		if err != nil {
			t.Fatalf("weirtest: exhausting %v: %v", a, err)
			return spent
		}
	}
	t.Fatalf("weirtest: %v is still allowed after spending %d; is it skipped, in shadow mode, or refilling on a real clock?", a, spent)
	return spent
}

// holdPlaces takes up to n places, until the test ends.
func holdPlaces(t testing.TB, a weir.Actor, n int) (held int, err error) {
	for ; held < n; held++ {
		d, err := a.TryAcquire(t.Context(), 1)
		if !d.Allowed {
			return held, err
		}
		t.Cleanup(func() { _ = a.Release(context.Background(), d) })
	}
	return held, nil
}

// AssertRefused fails the test unless res is a 429 that may not be cached, with
// a Retry-After of retryAfter rounded up to seconds. A retryAfter of 0 accepts
// any wait, and also weir.Deny's refusal, which tells of neither wait nor quota.
// If res has X-RateLimit headers, they must be whole and single.
func AssertRefused(t testing.TB, res *http.Response, retryAfter time.Duration) {
	t.Helper()
	if res.StatusCode != http.StatusTooManyRequests {
		t.Errorf("weirtest: status is %d, want 429", res.StatusCode)
		return
	}
	number := func(name string) (int64, bool) {
		t.Helper()
		values := res.Header.Values(name)
		n, err := strconv.ParseInt(res.Header.Get(name), 10, 64)
		if len(values) != 1 || err != nil || n < 0 {
			t.Errorf("weirtest: %s is %q, want one whole number", name, values)
			return 0, false
		}
		return n, true
	}
	want := int64((retryAfter + time.Second - 1) / time.Second)
	denied := len(res.Header.Values("Retry-After")) == 0 && res.Header.Get("X-RateLimit-Limit") == "" && res.Header.Get("RateLimit") == ""
	if want > 0 || !denied {
		if got, ok := number("Retry-After"); ok && want > 0 && got != want {
			t.Errorf("weirtest: Retry-After is %d, want %d", got, want)
		} else if ok && got == 0 {
			t.Errorf("weirtest: Retry-After is 0, want at least 1")
		}
	}
	if got := res.Header.Get("Cache-Control"); got != "no-store" {
		t.Errorf("weirtest: Cache-Control is %q, want no-store", got)
	}
	if res.Header.Get("X-RateLimit-Limit") != "" {
		number("X-RateLimit-Limit")
		number("X-RateLimit-Remaining")
		number("X-RateLimit-Reset")
	}
}
