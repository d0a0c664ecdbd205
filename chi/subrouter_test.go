package weirchi_test

import (
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"

	weirchi "github.com/weir/weir/chi"
	weir "github.com/weir/weir/core"
)

func TestOnlyAHiddenRouterIsOneRouteAndItIsReportedOnce(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	limit, root, api := weirchi.Throttle(1, time.Hour, weir.WithPerRoute()), chi.NewRouter(), chi.NewRouter()
	api.Use(limit)
	api.Handle("/a", http.NotFoundHandler())
	root.Mount("/hidden", http.HandlerFunc(api.ServeHTTP))
	root.Route("/seen", func(r chi.Router) { r.With(limit).Handle("/files/*", http.NotFoundHandler()) })
	for i, path := range []string{"/seen/files/", "/seen/files/x", "/hidden/a", "/hidden/b"} {
		w := httptest.NewRecorder()
		if root.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil)); (w.Code == http.StatusTooManyRequests) != (i%2 == 1) {
			t.Errorf("%s: status %d", path, w.Code)
		}
	}
	if got := logged.String(); strings.Count(got, "one route") != 1 || !strings.Contains(got, "route=/hidden/*") {
		t.Errorf("logged %q", got)
	}
}
