package browser

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirhttp "github.com/weir/weir/nethttp"
)

func TestTheRefusalPageIsReadableAndLoadsNothing(t *testing.T) {
	var requests atomic.Int64
	limiter := weir.MustNew(weir.Window(1, 121*time.Second), weir.WithClock(weirtest.NewClock().Now))
	weirtest.Exhaust(t, limiter.IP(netip.MustParseAddr("127.0.0.1")))
	limited := weirhttp.Limit(limiter)(http.NotFoundHandler())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		limited.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	b := newTab(t)
	b.load(429, chromedp.Navigate(server.URL))
	b.wantText("h1", "Too Many Requests")
	b.wantText("p", "again in 2 minutes and 1 second")
	b.wantReadable("refusal")
	b.wantOnly(server.URL + "/")
	if n := requests.Load(); n != 1 {
		t.Errorf("the server saw %d requests", n)
	}
}
