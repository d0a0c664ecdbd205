package weirtest_test

import (
	"fmt"
	"net/http"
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
