package weirtest

import (
	"crypto/rand"
	"log/slog"
	"slices"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

// TestStore checks that a [weir.Store] gives the answers of the memory store.
// Each rule is a subtest, and states itself when it fails.
//
// newStore is called once for each rule. It may return the same store every
// time, and the store need not be empty: the limiters have random names. If
// newStore is nil or returns nil, the memory store is tested.
//
// Most rules use a fake clock, so the store must heed the Now of each call.
// What cannot be seen through a limiter is left to the store's own tests: that
// state expires, and that a lost connection never applies a call twice.
func TestStore(t *testing.T, newStore func(*testing.T) weir.Store) {
	for _, c := range slices.Concat(storeCases, meteringCases) {
		t.Run(c.name, func(t *testing.T) {
			var store weir.Store
			if newStore != nil {
				store = newStore(t)
			}
			c.check(t, store)
		})
	}
}

type storeCase struct {
	name string
	rule string
	run  func(*trial)
}

func (c storeCase) check(t testing.TB, store weir.Store) {
	defer func() {
		if t.Failed() {
			t.Log("the rule:", c.rule)
		}
	}()
	c.run(&trial{TB: t, store: store, clock: NewClock(), id: rand.Text()})
}

// A trial is one run of a storeCase.
type trial struct {
	testing.TB
	store weir.Store
	clock *Clock
	id    string
}

// limiter returns a function that gives a limiter for one budget. On a shared
// store it is a new replica each time, so that no answer comes from its cache.
func (t *trial) limiter(name string, rate weir.Rate, opts ...weir.Option) func() *weir.Limiter {
	opts = append(opts, weir.WithName(t.id+name), weir.WithLogger(slog.New(slog.DiscardHandler)))
	if t.clock != nil {
		opts = append(opts, weir.WithClock(t.clock.Now))
	}
	if t.store == nil {
		l := weir.MustNew(rate, opts...)
		return func() *weir.Limiter { return l }
	}
	opts = append(opts, weir.WithStore(t.store), weir.WithFailure(weir.FailClosed), weir.WithStoreTimeout(time.Minute),
		weir.WithObserver(func(e weir.Event) {
			if e.Err != nil {
				t.Errorf("the store failed: %v", e.Err)
			}
		}))
	return func() *weir.Limiter { return weir.MustNew(rate, opts...) }
}

// A subject is one client, and what is expected of it.
type subject struct {
	t     *trial
	actor func() weir.Actor
}

func (t *trial) client(rate weir.Rate, opts ...weir.Option) subject {
	return t.clientOf(t.limiter("", rate, opts...), "client")
}

func (t *trial) clientOf(l func() *weir.Limiter, key string) subject {
	return subject{t, func() weir.Actor { return l().Key(key) }}
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) equal(what string, got, want time.Duration) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func (s subject) at(rate weir.Rate) subject {
	return subject{s.t, func() weir.Actor { return s.actor().At(rate) }}
}

func (s subject) take(cost int) weir.Decision {
	s.t.Helper()
	d, err := s.actor().Take(s.t.Context(), cost)
	s.t.must(err)
	return d
}

func (s subject) allowed(cost, left int) weir.Decision {
	s.t.Helper()
	d := s.take(cost)
	if !d.Allowed || d.Remaining != left {
		s.t.Fatalf("Take(%d): allowed %t with %d left, want allowed with %d left", cost, d.Allowed, d.Remaining, left)
	}
	return d
}

func (s subject) refused(cost int, wait time.Duration) weir.Decision {
	s.t.Helper()
	d := s.take(cost)
	if d.Allowed || d.RetryAfter != wait {
		s.t.Fatalf("Take(%d): allowed %t with a wait of %v, want refused for %v", cost, d.Allowed, d.RetryAfter, wait)
	}
	return d
}

// rush has so many callers ask at once, and checks how many are admitted.
func (s subject) rush(callers, want int) {
	s.t.Helper()
	answers, admitted := make(chan weir.Decision), 0
	for range callers {
		go func() { d, _ := s.actor().TryAcquire(s.t.Context(), 1); answers <- d }() // the observer reports errors
	}
	for range callers {
		if (<-answers).Allowed {
			admitted++
		}
	}
	if admitted != want {
		s.t.Fatalf("%d were admitted, want %d", admitted, want)
	}
}

// has checks what Peek says is left.
func (s subject) has(left int) {
	s.t.Helper()
	d, err := s.actor().Peek(s.t.Context())
	s.t.must(err)
	if d.Remaining != left || d.Allowed != (left > 0) {
		s.t.Fatalf("Peek: allowed %t with %d left, want %d left", d.Allowed, d.Remaining, left)
	}
}

func (s subject) refund(d weir.Decision) {
	s.t.Helper()
	s.t.must(s.actor().Refund(s.t.Context(), d))
}

func (s subject) block(d time.Duration) {
	s.t.Helper()
	s.t.must(s.actor().Block(s.t.Context(), d))
}

func (s subject) reset() {
	s.t.Helper()
	s.t.must(s.actor().Reset(s.t.Context()))
}
