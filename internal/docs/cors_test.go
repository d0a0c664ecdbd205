package docs_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/cors"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

func TestABrowserAppOnAnotherOrigin(t *testing.T) {
	mux := recipeHandler

	allowApp := cors.Handler(cors.Options{
		AllowedOrigins: []string{"https://app.example.com"},
		AllowedHeaders: []string{"Authorization", "Content-Type"},
		ExposedHeaders: []string{"Retry-After", "X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"},
	})
	limit := weirhttp.Throttle(100, time.Minute, weir.WithTrustedProxies(1))
	handler := allowApp(limit(mux))

	const origin = "https://app.example.com"
	send := func(method string) *httptest.ResponseRecorder {
		w, r := httptest.NewRecorder(), httptest.NewRequest(method, "/", nil)
		r.Header.Set("X-Forwarded-For", "203.0.113.9")
		r.Header.Set("Origin", origin)
		if method == http.MethodOptions {
			r.Header.Set("Access-Control-Request-Method", http.MethodPost)
		}
		handler.ServeHTTP(w, r)
		return w
	}
	for i := range 100 {
		if preflight, call := send(http.MethodOptions), send(http.MethodPost); preflight.Code != http.StatusOK || call.Code != http.StatusOK {
			t.Fatalf("call %d has status %d after a preflight's %d", i, call.Code, preflight.Code)
		}
	}
	preflight, refusal := send(http.MethodOptions), send(http.MethodPost)
	if h := refusal.Header(); preflight.Code != http.StatusOK || h.Get("Retry-After") == "" ||
		h.Get("Access-Control-Allow-Origin") != origin || !strings.Contains(h.Get("Access-Control-Expose-Headers"), "Retry-After") {
		t.Errorf("a script cannot read the refusal: the preflight has status %d, and the refusal %v", preflight.Code, h)
	}
}
