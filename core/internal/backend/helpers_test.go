//go:build go1.25

// These tests drive the back end as programs do, through package weir, in fake time.
package backend_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirstore"
)

var errDown = errors.New("down")

// A server holds the values that replicas share.
type server struct {
	mu     sync.Mutex
	values map[weir.StoreKey][]byte
}

// A state is what a link does with calls.
type state int32

const (
	healthy state = iota
	cut           // they fail at once, and say that they were not applied
	frozen        // they do so when their time is up
	deaf          // they are applied, and their answers lost
	lost          // they are not applied, and cannot tell
)

// A link is one replica's way to a server.
type link struct {
	*server
	state     atomic.Int32
	roundTrip atomic.Int64
	calls     atomic.Int64
	store     weir.Store
}

func newLink(s *server) *link {
	l := &link{server: s}
	l.store = weirstore.New(l)
	return l
}

func (l *link) set(s state) { l.state.Store(int32(s)) }

func (l *link) delay(roundTrip time.Duration) { l.roundTrip.Store(int64(roundTrip)) }

func (l *link) Update(ctx context.Context, key weir.StoreKey, change func([]byte, time.Time) weirstore.Write) error {
	l.calls.Add(1)
	now := state(l.state.Load())
	if now == frozen {
		<-ctx.Done()
	}
	if now == frozen || now == cut {
		return errors.Join(errDown, weir.ErrNotApplied)
	}
	if now == lost {
		return errDown
	}
	time.Sleep(time.Duration(l.roundTrip.Load()))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.values == nil {
		l.values = map[weir.StoreKey][]byte{}
	}
	if write := change(l.values[key], time.Now()); write.Delete || write.Value != nil {
		l.values[key] = write.Value
	}
	if now == deaf {
		return errDown
	}
	return nil
}

func (l *link) Clear(_ context.Context, limiter string) error {
	if state(l.state.Load()) != healthy {
		return errDown
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.values, func(key weir.StoreKey, _ []byte) bool { return key.Limiter == limiter })
	return nil
}

func (l *link) limiter(rate weir.Rate, opts ...weir.Option) *weir.Limiter {
	base := []weir.Option{weir.WithName("api"), weir.WithStore(l.store), weir.WithLogger(slog.New(slog.DiscardHandler))}
	return weir.MustNew(rate, append(base, opts...)...)
}

// A scene is two replicas with one client. The link of the one "here" may fail.
type scene struct {
	*testing.T
	*link
	limits      *weir.Limiter
	here, there weir.Actor
}

func play(t *testing.T, name string, rate weir.Rate, story func(*scene), opts ...weir.Option) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &scene{T: t, link: newLink(new(server))}
			s.limits = s.limiter(rate, append(opts, weir.By(func(weir.Request) string { return "a" }))...)
			s.here, s.there = s.limits.Key("a"), newLink(s.server).limiter(rate, opts...).Key("a")
			story(s)
			s.recover()
		})
	})
}

// recover mends the link, and gives the probe and the backlog their time.
func (s *scene) recover() {
	s.set(healthy)
	time.Sleep(time.Second)
	synctest.Wait()
}

// meet has the replica here see the client's count, and change nothing.
func (s *scene) meet() {
	s.Helper()
	s.wantError(s.here.Refund(s.Context(), s.acquire(s.here, 1, "")), nil)
}

// acquire requires the reason for the decision, which is "" if it passes.
func (s *scene) acquire(a weir.Actor, cost int, reason weir.Reason) weir.Decision {
	s.Helper()
	d, err := a.TryAcquire(s.Context(), cost)
	if d.Reason() != reason {
		s.Fatalf("a cost of %d: the reason is %q, want %q; %+v, %v", cost, d.Reason(), reason, d, err)
	}
	return d
}

var failuresOnly = weir.WithCountOnly(func(status int) bool { return status >= 400 })

// enter is middleware up to the handler, for the scene's client.
func (s *scene) enter() *weir.Pending {
	r := weir.NewRequest(httptest.NewRequest(http.MethodGet, "/", nil), nil)
	pending, _ := weir.NewGate(s.limits).Check(http.Header{}, r)
	return pending
}

// wantUsed requires what the other replica sees under each rate.
func (s *scene) wantUsed(used ...int) {
	s.Helper()
	usage, err := s.there.Usage(s.Context())
	s.wantError(err, nil)
	for i, rate := range usage.Rates {
		if rate.Used != used[i] {
			s.Errorf("%d of %v are used, want %d", rate.Used, rate.Rate, used[i])
		}
	}
}

func (s *scene) wantError(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("the error is %v, want %v", err, want)
	}
}

func (s *scene) wantKept(err error) {
	s.Helper()
	s.wantError(err, weir.ErrUnavailable)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// A logbook collects a log.
type logbook struct {
	mu     sync.Mutex
	text   bytes.Buffer
	panics bool
}

func (b *logbook) option() weir.Option { return weir.WithLogger(slog.New(slog.NewTextHandler(b, nil))) }

func (b *logbook) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.text.Write(line); b.panics {
		panic("in a logger")
	}
	return len(line), nil
}

func (b *logbook) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}
