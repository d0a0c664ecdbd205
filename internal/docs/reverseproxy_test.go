package docs_test

import (
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	weirhttp "github.com/weir/weir/nethttp"
)

func proxyTo(upstream *url.URL) http.Handler {
	isQuota := func(name string, _ []string) bool {
		return strings.HasPrefix(strings.TrimPrefix(name, "X-"), "Ratelimit")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ours := w.Header().Clone()
		proxy := httputil.ReverseProxy{
			Rewrite: func(out *httputil.ProxyRequest) {
				out.SetURL(upstream)
				out.SetXForwarded()
			},
			ModifyResponse: func(res *http.Response) error {
				maps.DeleteFunc(res.Header, isQuota)
				maps.Copy(w.Header(), ours)
				return nil
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				slog.Warn("proxying", "error", err)
				maps.Copy(w.Header(), ours)
				w.WriteHeader(http.StatusBadGateway)
			},
		}
		proxy.ServeHTTP(w, r)
	})
}

func TestALimiterBeforeAReverseProxy(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // sends 100 Continue, if asked
		if r.URL.Path == "/broken" {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("X-RateLimit-Limit", "7")
	}))
	defer backend.Close()
	upstream, _ := url.Parse(backend.URL)

	handler := weirhttp.Throttle(100, time.Minute)(proxyTo(upstream))

	front := httptest.NewServer(handler)
	defer front.Close()
	for path, status := range map[string]int{"/": http.StatusOK, "/broken": http.StatusBadGateway} {
		for _, expect := range [][]string{nil, {"100-continue"}} {
			r, _ := http.NewRequest(http.MethodPost, front.URL+path, strings.NewReader("upload"))
			r.Header["Expect"] = expect
			res, err := front.Client().Do(r)
			if err != nil {
				t.Fatal(err)
			}
			_ = res.Body.Close()
			if h := res.Header; res.StatusCode != status || !slices.Equal(h.Values("X-RateLimit-Limit"), []string{"100"}) ||
				len(h.Values("X-RateLimit-Remaining")) != 1 || len(h.Values("X-RateLimit-Reset")) != 1 {
				t.Errorf("%s with Expect %q: status %d, headers %v", path, expect, res.StatusCode, h)
			}
		}
	}
}
