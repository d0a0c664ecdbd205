package docs_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/adaptor"
	"github.com/labstack/echo/v4"

	weirchi "github.com/weir/weir/chi"
	"github.com/weir/weir/core/weirtest"
	weirecho "github.com/weir/weir/echo"
	weirfiber "github.com/weir/weir/fiber"
	weirgin "github.com/weir/weir/gin"
	weirhttp "github.com/weir/weir/nethttp"
)

func adaptersHTTP(search http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /search", weirhttp.Throttle(10, time.Minute)(search))
	handler := weirhttp.Throttle(100, time.Minute)(mux)
	return handler
}

func adaptersChi(search http.HandlerFunc) http.Handler {
	r := chi.NewRouter()
	r.Use(weirchi.Throttle(100, time.Minute))
	r.With(weirchi.Throttle(10, time.Minute)).Get("/search", search)
	return r
}

func adaptersGin(search gin.HandlerFunc) http.Handler {
	gin.SetMode(gin.TestMode)
	r := gin.New()
	r.Use(weirgin.Throttle(100, time.Minute))
	r.GET("/search", weirgin.Throttle(10, time.Minute), search)
	return r
}

func adaptersEcho(search echo.HandlerFunc) http.Handler {
	e := echo.New()
	e.Use(weirecho.Throttle(100, time.Minute))
	e.GET("/search", search, weirecho.Throttle(10, time.Minute))
	return e
}

func adaptersFiber(search fiber.Handler) http.Handler {
	app := fiber.New()
	app.Use(weirfiber.Throttle(100, time.Minute))
	app.Get("/search", weirfiber.Throttle(10, time.Minute), search)
	return adaptor.FiberApp(app)
}

func TestAdaptersLimitTheAppAndOneRoute(t *testing.T) {
	search := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	for name, h := range map[string]http.Handler{
		"nethttp": adaptersHTTP(search),
		"chi":     adaptersChi(search),
		"gin":     adaptersGin(func(*gin.Context) {}),
		"echo":    adaptersEcho(func(echo.Context) error { return nil }),
		"fiber":   adaptersFiber(func(fiber.Ctx) error { return nil }),
	} {
		client, statuses := weirtest.NewClient(), map[int]int{}
		for i := range 120 {
			path := "/missing"
			if i < 20 {
				path = "/search"
			}
			statuses[client.Get(h, path).StatusCode]++
		}
		if statuses[http.StatusOK] != 10 || statuses[http.StatusNotFound] != 80 {
			t.Errorf("%s: got the statuses %v, want 10 searches and 80 other requests to pass", name, statuses)
		}
	}
}
