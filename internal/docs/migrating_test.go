package docs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/didip/tollbooth/v8"
	tolllimiter "github.com/didip/tollbooth/v8/limiter"
	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/go-chi/httprate"
	"github.com/labstack/echo/v4"
	echomiddleware "github.com/labstack/echo/v4/middleware"
	"github.com/ulule/limiter/v3"
	ululegin "github.com/ulule/limiter/v3/drivers/middleware/gin"
	"github.com/ulule/limiter/v3/drivers/store/memory"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
	weirecho "github.com/weir/weir/echo"
	weirgin "github.com/weir/weir/gin"
	weirhttp "github.com/weir/weir/nethttp"
)

// printMigratedRefusal prints the first refusal of a client that comes through
// a proxy, with the headers that tell the limiters apart.
func printMigratedRefusal(h http.Handler) {
	for range 10_000 {
		r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		r.RemoteAddr = "10.0.0.1:1234"
		r.Header.Set("X-Forwarded-For", "203.0.113.9")
		if h.ServeHTTP(w, r); w.Code != http.StatusOK {
			fmt.Printf("%d limit=%q retry=%t\n", w.Code, w.Header().Get("X-RateLimit-Limit"), w.Header().Get("Retry-After") != "")
			return
		}
	}
}

func Example_migratingFromHTTPRate() {
	before, after := chi.NewRouter(), chi.NewRouter()

	r := before
	r.Use(middleware.ClientIPFromXFF("10.0.0.0/8"))
	r.Use(httprate.LimitBy(100, time.Minute, func(r *http.Request) (string, error) {
		return httprate.CanonicalizeIP(middleware.GetClientIP(r.Context())), nil
	}))

	r = after
	r.Use(weirchi.Throttle(100, time.Minute, weir.WithTrustedNetworks("10.0.0.0/8")))

	for _, r := range []*chi.Mux{before, after} {
		r.Get("/", func(http.ResponseWriter, *http.Request) {})
		printMigratedRefusal(r)
	}
	// Output:
	// 429 limit="100" retry=true
	// 429 limit="100" retry=true
}

func Example_migratingFromUlule() {
	gin.SetMode(gin.ReleaseMode)
	before, after := gin.New(), gin.New()

	r := before
	rate := limiter.Rate{Limit: 1000, Period: time.Hour}
	r.Use(ululegin.NewMiddleware(limiter.New(memory.NewStore(), rate)))

	r = after
	r.Use(weirgin.Throttle(1000, time.Hour, weir.WithTrustedProxies(1)))

	for _, r := range []*gin.Engine{before, after} {
		r.GET("/", func(*gin.Context) {})
		printMigratedRefusal(r)
	}
	// Output:
	// 429 limit="1000" retry=false
	// 429 limit="1000" retry=true
}

func Example_migratingFromTollbooth() {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(http.ResponseWriter, *http.Request) {})
	{
		lmt := tollbooth.NewLimiter(2, nil).SetBurst(10)
		lmt.SetIPLookup(tolllimiter.IPLookup{Name: "X-Forwarded-For", IndexFromRight: 0})
		handler := tollbooth.LimitHandler(lmt, mux)

		printMigratedRefusal(handler)
	}
	{
		lmt := weir.MustNew(weir.Bucket(2, time.Second, 10), weir.WithTrustedProxies(1), weir.WithPerRoute())
		handler := weirhttp.Limit(lmt)(mux)

		printMigratedRefusal(handler)
	}
	// Output:
	// 429 limit="" retry=false
	// 429 limit="10" retry=true
}

func Example_migratingFromEcho() {
	before, after := echo.New(), echo.New()

	e := before
	e.IPExtractor = echo.ExtractIPFromXFFHeader()
	e.Use(echomiddleware.RateLimiter(echomiddleware.NewRateLimiterMemoryStore(20)))

	e = after
	lmt := weir.MustNew(weir.Bucket(20, time.Second, 0), weir.WithTrustedNetworks("10.0.0.0/8"))
	e.Use(weirecho.Limit(lmt))

	for _, e := range []*echo.Echo{before, after} {
		e.GET("/", func(c echo.Context) error { return c.NoContent(http.StatusOK) })
		printMigratedRefusal(e)
	}
	// Output:
	// 429 limit="" retry=false
	// 429 limit="20" retry=true
}
