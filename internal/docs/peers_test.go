package docs_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/didip/tollbooth/v8"
	tolllimiter "github.com/didip/tollbooth/v8/limiter"
	"github.com/gin-gonic/gin"
	chimiddleware "github.com/go-chi/chi/v5/middleware"
	"github.com/go-chi/httprate"
	"github.com/labstack/echo/v4"
	echomiddleware "github.com/labstack/echo/v4/middleware"
	echo5 "github.com/labstack/echo/v5"
	echo5middleware "github.com/labstack/echo/v5/middleware"
	ulule "github.com/ulule/limiter/v3"
	ululegin "github.com/ulule/limiter/v3/drivers/middleware/gin"
	ululehttp "github.com/ulule/limiter/v3/drivers/middleware/stdlib"
	"github.com/ulule/limiter/v3/drivers/store/memory"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

// Every limiter here allows limit requests a minute.
const (
	limit     = 10
	perSecond = limit / 60.0
	client    = "192.0.2.1:1234"
)

var ok = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

func newWeir(rate weir.Rate) func() http.Handler {
	return func() http.Handler {
		return weirhttp.Limit(weir.MustNew(rate, weir.WithLogger(slog.New(slog.DiscardHandler))))(ok)
	}
}

func chiClientIP(r *http.Request) (string, error) {
	return httprate.CanonicalizeIP(chimiddleware.GetClientIP(r.Context())), nil
}

func newHTTPRate() http.Handler {
	return chimiddleware.ClientIPFromRemoteAddr(httprate.LimitBy(limit, time.Minute, chiClientIP)(ok))
}

func ululeLimiter() *ulule.Limiter {
	// With no interval, the store starts no goroutine to outlive the test.
	return ulule.New(memory.NewStoreWithOptions(ulule.StoreOptions{}), ulule.Rate{Limit: limit, Period: time.Minute})
}

func newUlule() http.Handler { return ululehttp.NewMiddleware(ululeLimiter()).Handler(ok) }

func newUluleGin() http.Handler {
	gin.SetMode(gin.ReleaseMode)
	r := gin.New()
	r.GET("/*path", ululegin.NewMiddleware(ululeLimiter()))
	return r
}

func tollboothLimiter() *tolllimiter.Limiter {
	return tollbooth.NewLimiter(perSecond, nil).SetBurst(limit)
}

func newTollbooth() http.Handler { return tollbooth.HTTPMiddleware(tollboothLimiter())(ok) }

func newEcho() http.Handler {
	return echoWith(echomiddleware.NewRateLimiterMemoryStoreWithConfig(
		echomiddleware.RateLimiterMemoryStoreConfig{Rate: perSecond, Burst: limit}))
}

func echoWith(store echomiddleware.RateLimiterStore) http.Handler {
	e := echo.New()
	e.GET("/*", echo.WrapHandler(ok), echomiddleware.RateLimiter(store))
	return e
}

func newEcho5() http.Handler {
	e := echo5.New()
	e.GET("/*", echo5.WrapHandler(ok), echo5middleware.RateLimiter(echo5middleware.NewRateLimiterMemoryStoreWithConfig(
		echo5middleware.RateLimiterMemoryStoreConfig{Rate: perSecond, Burst: limit})))
	return e
}

// send makes n requests, each shaped by vary, and returns how many passed and the last response.
func send(h http.Handler, n int, vary func(r *http.Request, i int)) (passed int, last *httptest.ResponseRecorder) {
	for i := range n {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.RemoteAddr, last = client, httptest.NewRecorder()
		vary(r, i)
		if h.ServeHTTP(last, r); last.Code == http.StatusOK {
			passed++
		}
	}
	return passed, last
}

func same(*http.Request, int) {}

func forged(r *http.Request, i int) { r.Header.Set("X-Forwarded-For", fmt.Sprintf("198.51.100.%d", i)) }

func oneNetwork(r *http.Request, i int) { r.RemoteAddr = fmt.Sprintf("[2001:db8::%x]:1234", i+1) }

func paths(r *http.Request, i int) { r.URL.Path = fmt.Sprintf("/%d", i) }

var limiters = []struct {
	name string
	new  func() http.Handler
	// How many pass of 30 requests at once from one client that varies this.
	forged, oneNetwork, paths int
	// The most that pass in one span shorter than a minute; see TestMostInAMinute.
	inAMinute int
	// The refusal of a browser, 1.5 s after it spent the limit at once.
	retryAfter, quotaHeader, body string
}{
	{"Weir window", newWeir(weir.Window(limit, time.Minute)), 10, 10, 10, 10, "59", "X-RateLimit-Remaining", "<html"},
	{"Weir bucket", newWeir(weir.Bucket(limit, time.Minute, 0)), 10, 10, 10, 19, "5", "X-RateLimit-Remaining", "<html"},
	{"httprate", newHTTPRate, 10, 10, 10, 19, "60", "X-RateLimit-Remaining", "Too Many Requests"},
	{"ulule", newUlule, 10, 30, 10, 19, "", "X-RateLimit-Remaining", "Limit exceeded"},
	{"ulule in Gin", newUluleGin, 30, 30, 10, 19, "", "X-RateLimit-Remaining", "Limit exceeded"},
	{"tollbooth", newTollbooth, 10, 10, 30, 19, "", "RateLimit-Remaining", "You have reached maximum request limit."},
	{"Echo v4", newEcho, 10, 30, 10, 19, "", "", `{"message":"rate limit exceeded"}`},
	{"Echo v5", newEcho5, 10, 30, 10, 19, "5", "X-RateLimit-Remaining", `{"message":"rate limit exceeded"}`},
}

func TestWhatEarnsANewBudget(t *testing.T) {
	for _, l := range limiters {
		for _, c := range []struct {
			what string
			vary func(*http.Request, int)
			want int
		}{
			{"nothing", same, limit},
			{"X-Forwarded-For", forged, l.forged},
			{"the address within a /64", oneNetwork, l.oneNetwork},
			{"the path", paths, l.paths},
		} {
			if got, _ := send(l.new(), 30, c.vary); got != c.want {
				t.Errorf("%s, varying %s: %d passed, want %d", l.name, c.what, got, c.want)
			}
		}
	}
}

// One request opens any fixed window. From 59 s on, the client takes all it can for 59 s.
func TestMostInAMinute(t *testing.T) {
	for _, l := range limiters {
		synctest.Test(t, func(t *testing.T) {
			h, total := l.new(), 0
			send(h, 1, same)
			time.Sleep(58 * time.Second)
			for range 60 {
				time.Sleep(time.Second)
				passed, _ := send(h, limit+1, same)
				total += passed
			}
			if total != l.inAMinute {
				t.Errorf("%s: %d passed, want %d", l.name, total, l.inAMinute)
			}
		})
	}
}

func TestRefusal(t *testing.T) {
	for _, l := range limiters {
		synctest.Test(t, func(t *testing.T) {
			h := l.new()
			send(h, limit, same)
			time.Sleep(1500 * time.Millisecond)
			_, w := send(h, 1, func(r *http.Request, _ int) { r.Header.Set("Accept", "text/html") })
			if got := w.Header().Get("Retry-After"); w.Code != http.StatusTooManyRequests || got != l.retryAfter {
				t.Errorf("%s: status %d and Retry-After %q, want 429 and %q", l.name, w.Code, got, l.retryAfter)
			}
			for _, name := range []string{"X-RateLimit-Remaining", "RateLimit-Remaining"} {
				if got := w.Header().Get(name); (got == "0") != (name == l.quotaHeader) {
					t.Errorf("%s: %s is %q", l.name, name, got)
				}
			}
			if !strings.Contains(w.Body.String(), l.body) {
				t.Errorf("%s: body %q, want %q", l.name, w.Body, l.body)
			}
		})
	}
}

func TestOtherWaysToFindTheAddress(t *testing.T) {
	trusting := ululeLimiter()
	trusting.Options.TrustForwardHeader = true
	behindProxy := func(r *http.Request, i int) {
		r.Header.Set("X-Forwarded-For", fmt.Sprintf("198.51.100.%d, 203.0.113.9", i))
	}
	for _, c := range []struct {
		name    string
		handler http.Handler
		vary    func(*http.Request, int)
		want    int
	}{
		//nolint:staticcheck // the deprecated function is the subject
		{"httprate's LimitByRealIP takes the leftmost entry", httprate.LimitByRealIP(limit, time.Minute)(ok), behindProxy, 30},
		{"ulule's TrustForwardHeader takes the leftmost entry", ululehttp.NewMiddleware(trusting).Handler(ok), behindProxy, 30},
		{"tollbooth's LimitHandler limits nobody without a lookup", tollbooth.LimitHandler(tollboothLimiter(), ok), same, 30},
		{"tollbooth does not limit a request that lacks its header",
			tollbooth.HTTPMiddleware(tollboothLimiter().SetIPLookup(tolllimiter.IPLookup{Name: "X-Real-IP"}))(ok), same, 30},
		{"tollbooth's IndexFromRight 0 takes the last entry",
			tollbooth.HTTPMiddleware(tollboothLimiter().SetIPLookup(tolllimiter.IPLookup{Name: "X-Forwarded-For"}))(ok), behindProxy, limit},
		{"WithTrustedProxies(1) takes the last entry", weirhttp.Throttle(limit, time.Minute, weir.WithTrustedProxies(1))(ok), behindProxy, limit},
	} {
		if got, _ := send(c.handler, 30, c.vary); got != c.want {
			t.Errorf("%s: %d passed, want %d", c.name, got, c.want)
		}
	}
}

var errDown = errors.New("the store is down")

type downCounter struct{ httprate.LimitCounter }

func (downCounter) Config(int, time.Duration)                          {}
func (downCounter) Get(string, time.Time, time.Time) (int, int, error) { return 0, 0, errDown }

type downUluleStore struct{ ulule.Store }

func (downUluleStore) Get(context.Context, string, ulule.Rate) (ulule.Context, error) {
	return ulule.Context{}, errDown
}

type downEchoStore struct{}

func (downEchoStore) Allow(string) (bool, error) { return false, errDown }

func TestAFailingStore(t *testing.T) {
	t.Run("httprate answers 428 with the error", func(t *testing.T) {
		_, w := send(httprate.LimitBy(limit, time.Minute, chiClientIP, httprate.WithLimitCounter(downCounter{}))(ok), 1, same)
		if w.Code != http.StatusPreconditionRequired || !strings.Contains(w.Body.String(), errDown.Error()) {
			t.Errorf("got %d %q", w.Code, w.Body)
		}
	})
	t.Run("ulule panics", func(t *testing.T) {
		defer func() {
			if err, _ := recover().(error); !errors.Is(err, errDown) {
				t.Errorf("recovered %v", err)
			}
		}()
		send(ululehttp.NewMiddleware(ulule.New(downUluleStore{}, ulule.Rate{})).Handler(ok), 1, same)
	})
	t.Run("Echo answers 429", func(t *testing.T) {
		if _, w := send(echoWith(downEchoStore{}), 1, same); w.Code != http.StatusTooManyRequests {
			t.Errorf("got %d", w.Code)
		}
	})
}
