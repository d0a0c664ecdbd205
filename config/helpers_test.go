package weirconfig_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
)

// A service is a file with the limits loaded from it, on a fake clock.
type service struct {
	*weirconfig.Limits
	t     *testing.T
	path  string
	clock *weirtest.Clock
	log   logBuffer
}

func start(t *testing.T, content string, code weirconfig.Code) *service {
	t.Helper()
	return startAt(t, save(t, content), code)
}

func startAt(t *testing.T, path string, code weirconfig.Code) *service {
	t.Helper()
	s := &service{t: t, path: path, clock: weirtest.NewClock()}
	code.Logger = slog.New(slog.NewTextHandler(&s.log, nil))
	code.Defaults = append(code.Defaults, weir.WithClock(s.clock.Now), weir.WithProduction(false))
	var err error
	if s.Limits, err = weirconfig.Load(path, code); err != nil {
		t.Fatal(err)
	}
	return s
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "limits.yaml")
	write(t, path, content)
	return path
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error is %v, want one with %q", err, part)
	}
}

func (s *service) reload(content string) error {
	write(s.t, s.path, content)
	return s.Reload()
}

func (s *service) limiter(name string) *weir.Limiter { return s.Registry().MustSelect(name)[0] }

func (s *service) rate(name string) string { return s.limiter(name).Status().Rate.String() }

// serve puts l before a handler that answers with status.
func serve(l *weir.Limiter, r *http.Request, status int) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	pending, refusal := weir.NewGate(l).Check(w.Header(), weir.NewRequest(r, nil))
	if refusal != nil {
		refusal.Write(w)
		return w
	}
	w.WriteHeader(status)
	if pending != nil {
		pending.Settle(status)
	}
	return w
}

// request comes from 192.0.2.1, with headers given as name, value.
func request(headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return r
}

// plenty is more than any limit in these tests.
const plenty = 300

func admitted(l *weir.Limiter, r *http.Request) (n int) {
	for n < plenty && serve(l, r, http.StatusOK).Code == http.StatusOK {
		n++
	}
	return n
}

type logBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *logBuffer) count(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.b.String(), text)
}

// A downStore fails every Take.
type downStore struct{ *weirtest.Store }

func (downStore) Apply(context.Context, weir.StoreKey, driver.Op) (driver.Result, error) {
	return driver.Result{}, errors.New("down")
}

// everything supplies all that a file in these tests can ask for.
func everything() weirconfig.Code {
	account := func(r weir.Request) string { return r.Header.Get("Account") }
	return weirconfig.Code{
		Defaults:  []weir.Option{weir.WithStore(downStore{new(weirtest.Store)})},
		Keys:      map[string]func(weir.Request) string{"account": account},
		KnownKeys: func(key string) bool { return key == "real" },
		Plan:      func(r weir.Request) string { return r.Header.Get("Plan") },
		Logger:    slog.New(slog.DiscardHandler),
	}
}

// cases returns the files in a file of testdata, by their titles.
func cases(t testing.TB, name string) map[string]string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	check(t, err)
	files := map[string]string{}
	for _, c := range strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n=== ")[1:] {
		title, content, _ := strings.Cut(c, "\n")
		files[title] = strings.TrimSuffix(content, "\n") + "\n"
	}
	return files
}
