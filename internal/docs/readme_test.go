package docs_test

import (
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/labstack/echo/v4"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirecho "github.com/weir/weir/echo"
	weirgin "github.com/weir/weir/gin"
	weirhttp "github.com/weir/weir/nethttp"
)

func Example_readme() {
	gin.SetMode(gin.TestMode)
	g, e, c, mux := gin.New(), echo.New(), chi.NewRouter(), http.NewServeMux()
	var handler http.Handler

	proxy := weir.WithTrustedProxies(1) // reverse proxies in front of this server; 0 for none

	g.Use(weirgin.Throttle(120, time.Minute, proxy))          // Gin
	e.Use(weirecho.Throttle(120, time.Minute, proxy))         // Echo v4 or v5
	c.Use(weirchi.Throttle(120, time.Minute, proxy))          // chi
	handler = weirhttp.Throttle(120, time.Minute, proxy)(mux) // net/http

	c.Get("/", http.NotFound)
	for _, h := range []http.Handler{g, e, c, handler} {
		fmt.Println(weirtest.NewClient().Get(h, "/").Header.Get("X-RateLimit-Remaining"))
	}

	search := func(*gin.Context) {}
	limits := weir.NewRegistry(proxy)
	limits.For("api").Limit(1000).Every(time.Hour).ByUser().MustRegister()
	limits.For("search").Rate(weir.Bucket(5, time.Second, 20)).ByUser().MustRegister()

	g.GET("/search", weirgin.Named(limits, "api", "search"), search)

	fmt.Println(weirtest.NewClient().Get(g, "/search").Header.Get("X-RateLimit-Remaining"))
	// Output:
	// 119
	// 119
	// 119
	// 119
	// 19
}
