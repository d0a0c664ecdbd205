package docs_test

import (
	"context"
	"fmt"
	"net/http"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirhttp "github.com/weir/weir/nethttp"
)

// The code in the package comment of core.
func Example_guide() {
	ctx, mux, search := context.Background(), http.NewServeMux(), recipeHandler

	limiter := weir.MustNew(weir.Window(120, time.Minute), weir.WithTrustedProxies(0))
	handler := weirhttp.Limit(limiter)(mux)
	fmt.Println(weirtest.NewClient().Get(handler, "/").Header.Get("X-RateLimit-Remaining"))

	limits := weir.NewRegistry(weir.WithTrustedProxies(1))
	limits.For("api").Limit(1000).Every(time.Hour).ByUser().MustRegister()
	limits.For("search").Rate(weir.Bucket(5, time.Second, 20)).MustRegister()

	mux.Handle("GET /search", weirhttp.Named(limits, "api", "search")(search))
	fmt.Println(recipeStatuses(mux, 1, "GET", "/search", ""))

	limiter = limits.MustGet("api")
	decision, err := limiter.User("42").Take(ctx, 3)
	fmt.Println(decision.Allowed, decision.Remaining, err)
	// Output:
	// 119
	// 200
	// true 997 <nil>
}
