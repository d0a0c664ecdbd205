package weirtest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

// complaints is a testing.TB that notes failures and goes on.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }
func (c *complaints) Fatalf(format string, args ...any) { c.Errorf(format, args...) }

func TestExhaustAndAssertRefused(t *testing.T) {
	l := weir.MustNew(weir.Window(1e9, time.Minute), weir.WithClock(weirtest.NewClock().Now), weir.WithBlockFor(time.Hour))
	gate := weir.NewGate(l)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, refusal := gate.Check(w.Header(), weir.NewRequest(r, nil)); refusal != nil {
			refusal.Write(w)
		}
	})
	client := weirtest.NewClient()
	if spent := weirtest.Exhaust(t, l.IP(client.Addr())); spent != 1e9 {
		t.Errorf("spent %d", spent)
	}
	if d, _ := l.IP(client.Addr()).Peek(t.Context()); d.RetryAfter != time.Minute {
		t.Errorf("Exhaust left a wait of %v", d.RetryAfter)
	}
	weirtest.AssertRefused(t, client.Get(handler, "/"), time.Hour)

	for want, spoil := range map[string]func(*http.Response){
		"status is 200":         func(res *http.Response) { *res = *weirtest.NewClient().Get(handler, "/") },
		"is 7, want 3600":       func(res *http.Response) { res.Header.Set("Retry-After", "7") },
		"Retry-After is []":     func(res *http.Response) { res.Header.Del("Retry-After") },
		"Cache-Control":         func(res *http.Response) { res.Header.Del("Cache-Control") },
		"X-RateLimit-Remaining": func(res *http.Response) { res.Header.Add("X-RateLimit-Remaining", "1") },
	} {
		res, c := client.Get(handler, "/"), &complaints{TB: t}
		spoil(res)
		if weirtest.AssertRefused(c, res, time.Hour); !strings.Contains(c.text, want) {
			t.Errorf("complaint %q does not say %q", c.text, want)
		}
	}
}

func TestExhaustGivesUp(t *testing.T) {
	c := &complaints{TB: t}
	weirtest.Exhaust(c, weir.MustNew(weir.Window(1, time.Minute), weir.WithShadow()).Key("k"))
	if !strings.Contains(c.text, "shadow") {
		t.Errorf("complaint %q", c.text)
	}
}

func TestHelpersOnEveryKindOfRate(t *testing.T) {
	for rate, want := range map[weir.Rate]int{
		weir.Calendar(1e15, weir.Monthly, time.Time{}):    1e15,
		weir.InFlight(10_000):                             10_000,
		weir.InFlight(2).And(weir.Window(500, time.Hour)): 500,
		weir.Deny(): 0,
	} {
		l := weir.MustNew(rate, weir.WithClock(weirtest.NewClock().Now), weir.WithoutFindings("calendar-in-memory"))
		t.Run(rate.String(), func(t *testing.T) {
			client, w := weirtest.NewClient(), httptest.NewRecorder()
			if spent := weirtest.Exhaust(t, l.IP(client.Addr())); spent != want {
				t.Fatalf("spent %d", spent)
			}
			_, refusal := weir.NewGate(l).Check(w.Header(), weir.NewRequest(client.Request(http.MethodGet, "/", nil), nil))
			refusal.Write(w)
			weirtest.AssertRefused(t, w.Result(), 0)

			res, c := w.Result(), &complaints{TB: t}
			res.Header.Del("Retry-After")
			if weirtest.AssertRefused(c, res, 0); (c.text == "") != (rate == weir.Deny()) {
				t.Errorf("with no Retry-After, the complaint is %q", c.text)
			}
		})
		if held := l.Status().InFlight; held != 0 {
			t.Errorf("%v: %d places outlast the test", rate, held)
		}
	}
	c := &complaints{TB: t}
	if spent := weirtest.Exhaust(c, weir.MustNew(weir.Unlimited()).Key("k")); spent != 0 || !strings.Contains(c.text, "unlimited") {
		t.Errorf("spent %d, complaint %q", spent, c.text)
	}
}
