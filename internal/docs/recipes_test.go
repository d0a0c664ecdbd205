package docs_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirgin "github.com/weir/weir/gin"
	weirhttp "github.com/weir/weir/nethttp"
)

var recipeHandler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

// recipeStatuses serves n copies of one client's request and lists the statuses.
func recipeStatuses(h http.Handler, n int, method, target, form string, header ...string) string {
	var statuses []string
	for range n {
		w, r := httptest.NewRecorder(), httptest.NewRequest(method, target, strings.NewReader(form))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.Header.Set("X-Forwarded-For", "203.0.113.9")
		for i := 0; i < len(header); i += 2 {
			r.Header.Set(header[i], header[i+1])
		}
		h.ServeHTTP(w, r)
		statuses = append(statuses, fmt.Sprint(w.Code))
	}
	return strings.Join(statuses, " ")
}

func Example_guardALogin() {
	gin.SetMode(gin.TestMode)
	r := gin.New()
	passwordIsRight := func(c *gin.Context) bool {
		var login struct {
			Password string `form:"password"`
		}
		return c.ShouldBind(&login) == nil && login.Password == "right"
	}

	failed := func(status int) bool { return status == http.StatusUnauthorized }

	limits := weir.NewRegistry(weir.WithTrustedProxies(1))
	limits.For("login-ip").Limit(20).Every(time.Minute).ByIP().MustRegister()
	limits.For("login").Limit(5).Every(time.Minute).With(weir.ByField("account"), weir.WithCountOnly(failed)).MustRegister()

	r.POST("/login", weirgin.Named(limits, "login-ip", "login"), func(c *gin.Context) {
		if !passwordIsRight(c) {
			c.Status(http.StatusUnauthorized)
			return
		}
		if err := limits.ResetFor("login", weirgin.Request(c)); err != nil {
			slog.Warn("clearing failed logins", "error", err)
		}
		c.Status(http.StatusNoContent)
	})

	fmt.Println(recipeStatuses(r, 4, "POST", "/login", "account=ann"))
	fmt.Println(recipeStatuses(r, 1, "POST", "/login", "account=ann&password=right"))
	fmt.Println(recipeStatuses(r, 6, "POST", "/login", "account=+Ann"))
	fmt.Println(recipeStatuses(r, 1, "POST", "/login", `{"account":"ANN"}`, "Content-Type", "application/json"))
	fmt.Println(recipeStatuses(r, 6, "POST", "/login", `{"account":"bob","password":"right"}`, "Content-Type", "application/json"))
	// Output:
	// 401 401 401 401
	// 204
	// 401 401 401 401 401 429
	// 429
	// 204 204 204 204 204 204
}

func Example_sellPlans() {
	mux, search, export := http.NewServeMux(), recipeHandler, recipeHandler
	planOf := func(string) string { return "free" }

	plans := map[string]weir.Rate{
		"pro": weir.Bucket(100, time.Second, 200),
	}
	free := weir.Bucket(10, time.Second, 0).And(weir.Window(1000, time.Hour))
	api := weir.MustNew(free, weir.ByUser(), weir.WithTrustedProxies(1),
		weir.WithRateFor(func(r weir.Request) weir.Rate { return plans[planOf(r.User())] }))

	mux.Handle("GET /search", weirhttp.Limit(api)(search))
	mux.Handle("POST /export", weirhttp.Limit(api.Costing(10))(export))

	fmt.Println(recipeStatuses(mux, 2, "POST", "/export", ""))

	ctx, id := context.Background(), "42"
	customer := api.User(id).At(plans[planOf(id)])
	d, err := customer.Peek(ctx) // d.Remaining, d.RetryAfter
	fmt.Println(d.Remaining, err)
	fmt.Println(customer.Block(ctx, time.Hour), customer.Reset(ctx))
	// Output:
	// 200 429
	// 10 <nil>
	// <nil> <nil>
}

func Example_limitByAPIKey() {
	isIssued := func(key string) bool { return key == "k1" }

	limit := weirhttp.Throttle(500, time.Minute, weir.WithTrustedProxies(1),
		weir.ByHeader("X-API-Key"), weir.WithKnownKeys(isIssued))

	fmt.Println(recipeStatuses(limit(recipeHandler), 1, "GET", "/", "", "X-API-Key", "k1"))
	// Output: 200
}

func Example_leaveTrafficOut() {
	limit := weirhttp.Throttle(120, time.Minute, weir.WithTrustedProxies(1),
		weir.WithSkip(func(r weir.Request) bool { return r.URL.Path == "/healthz" }),
		weir.WithExempt("198.51.100.0/24"))

	fmt.Println(strings.Count(recipeStatuses(limit(recipeHandler), 200, "GET", "/healthz", ""), "429"))
	// Output: 0
}

func Example_limitEachRoute() {
	mux := http.NewServeMux()
	mux.Handle("GET /users/{id}", recipeHandler)
	mux.Handle("GET /teams", recipeHandler)
	logRequests := func(next http.Handler) http.Handler { return next }

	perRoute := weir.MustNew(weir.Window(2, time.Minute), weir.WithPerRoute(), weir.WithTrustedProxies(1))
	handler := weirhttp.Routes(mux).Limit(perRoute)(logRequests(mux))

	fmt.Println(recipeStatuses(handler, 2, "GET", "/users/1", ""), recipeStatuses(handler, 1, "GET", "/users/2", ""), recipeStatuses(handler, 1, "GET", "/teams", ""))
	// Output: 200 200 429 200
}

func Example_tryALimit() {
	trial := weirhttp.Throttle(30, time.Minute, weir.WithName("search"), weir.WithShadow(),
		weir.WithObserver(func(e weir.Event) {
			if e.Outcome == weir.Refused {
				slog.Info("would have refused", "limiter", e.Limiter, "client", e.Client())
			}
		}))

	fmt.Println(strings.Count(recipeStatuses(trial(recipeHandler), 31, "GET", "/", ""), "200"))
	// Output: 31
}

func Example_ownBody() {
	limit := weirhttp.Throttle(1, time.Minute,
		weir.WithResponder(func(w http.ResponseWriter, _ weir.Request, d weir.Decision) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"code":"slow_down","limit":%d}`, d.Limit)
		}))

	h, client := limit(recipeHandler), weirtest.NewClient()
	client.Get(h, "/")
	res := client.Get(h, "/")
	fmt.Println(res.StatusCode, res.ContentLength)
	// Output: 429 30
}

func TestSearchIsLimited(t *testing.T) {
	clock := weirtest.NewClock()
	limiter := weir.MustNew(weir.Window(100, time.Minute), weir.WithClock(clock.Now))
	handler := weirhttp.Limit(limiter)(http.NotFoundHandler())
	client := weirtest.NewClient()

	weirtest.Exhaust(t, limiter.IP(client.Addr()))
	clock.Advance(45 * time.Second)
	weirtest.AssertRefused(t, client.Get(handler, "/search"), 15*time.Second)

	clock.Advance(15 * time.Second)
	if res := client.Get(handler, "/search"); res.StatusCode == http.StatusTooManyRequests {
		t.Error("still refused after Retry-After")
	}
}

func TestLimitsAreHealthy(t *testing.T) {
	newLimits := func(opts ...weir.Option) *weir.Registry {
		limits := weir.NewRegistry(opts...)
		limits.For("api").ByUser().TrustedProxies(1).MustRegister()
		return limits
	}

	for _, f := range newLimits(weir.WithProduction(true)).Doctor() {
		t.Errorf("%s: %s\nfix: %s", f.Limiter, f.Message, f.Fix)
	}
}
