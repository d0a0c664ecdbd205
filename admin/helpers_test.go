package weiradmin_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func anyone(*http.Request) (string, error) { return "operator-1", nil }

// A site is an admin page over limiters of each kind, all at 3/min.
type site struct {
	http.Handler
	limits              *weir.Registry
	ip, user, head, key *weir.Limiter
	clock               *weirtest.Clock
	log                 *bytes.Buffer
}

func newSite(authorize weiradmin.Authorize, opts ...weiradmin.Option) *site {
	s := &site{clock: weirtest.NewClock(), log: new(bytes.Buffer)}
	s.limits = weir.NewRegistry(weir.WithClock(s.clock.Now), weir.WithProduction(false),
		weir.WithLogger(slog.New(slog.DiscardHandler)), weir.WithStoreTimeout(time.Minute), weir.WithoutFindings("calendar-in-memory"))
	s.ip = s.add("by-ip")
	s.Handler = weiradmin.New(s.limits, authorize,
		append(opts, weiradmin.WithClock(s.clock.Now), weiradmin.WithLogger(slog.New(slog.NewTextHandler(s.log, nil))))...)
	s.user = s.add("by-user", weir.ByUser())
	s.head = s.add("by-header", weir.ByHeader("X-Api-Key"))
	s.key = s.add("by-key", weir.By(func(r weir.Request) string { return r.URL.Path }))
	return s
}

func (s *site) add(name string, opts ...weir.Option) *weir.Limiter {
	return s.limits.For(name).Limit(3).With(opts...).MustRegister()
}

func monthly(limit int) weir.Rate { return weir.Calendar(limit, weir.Monthly, time.Time{}) }

func customers(all ...weiradmin.Customer) weiradmin.Option {
	return weiradmin.WithCustomers(func(context.Context) ([]weiradmin.Customer, error) { return all, nil })
}

// send serves a request with the given header names and values.
func send(h http.Handler, method, target, body string, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func (s *site) post(form string, header ...string) *httptest.ResponseRecorder {
	return send(s, http.MethodPost, "/", form, header...)
}

func (s *site) page() *httptest.ResponseRecorder { return send(s, http.MethodGet, "/", "", html...) }

var html = []string{"Accept", "text/html,*/*;q=0.8"}

func want(t *testing.T, w *httptest.ResponseRecorder, status int, parts ...string) {
	t.Helper()
	if w.Code != status {
		t.Errorf("status %d, want %d: %s", w.Code, status, w.Body)
	}
	if strings.HasPrefix(w.Body.String(), "<!doctype") {
		parts = append(parts, "</html>") // a template that fails stops short
	}
	for _, part := range parts {
		if !strings.Contains(w.Body.String(), part) {
			t.Errorf("no %s in %s", part, w.Body)
		}
	}
}

func take(t testing.TB, a weir.Actor, times int) (allowed int) {
	for range times {
		if d, _ := a.Take(t.Context(), 1); d.Allowed {
			allowed++
		}
	}
	return allowed
}

type counts struct{ Allowed, Refused int }

type ranked struct {
	Client  string
	Refused int
}

type figures struct {
	counts
	Steps       []counts
	MostRefused []ranked `json:"most_refused"`
}

func (s *site) figures(t *testing.T, limiter string) figures {
	t.Helper()
	var overview struct {
		Limiters []struct {
			Name    string
			Figures figures `json:"this_process"`
		}
	}
	if err := json.Unmarshal(send(s, http.MethodGet, "/", "").Body.Bytes(), &overview); err != nil {
		t.Fatal(err)
	}
	for _, l := range overview.Limiters {
		if l.Name == limiter {
			return l.Figures
		}
	}
	t.Fatalf("%s is not listed", limiter)
	return figures{}
}

func wantNo(t *testing.T, w *httptest.ResponseRecorder, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(w.Body.String(), part) {
			t.Errorf("%q is in %s", part, w.Body)
		}
	}
}

func isBlocked(t *testing.T, a weir.Actor) bool {
	t.Helper()
	usage, err := a.Usage(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return !usage.BlockedUntil.IsZero()
}
