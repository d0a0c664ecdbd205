package suite

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	weir "github.com/weir/weir/core"
)

// thousandRoutes returns a gate and a ServeMux with the same routes. The routes have
// no limiters, so the gate only matches.
func thousandRoutes(t testing.TB) (*weir.Gate, *http.ServeMux) {
	file, mux := "limiters: {a: {rate: 1/s}}\nroutes:\n", http.NewServeMux()
	for i := range 1000 {
		pattern := fmt.Sprintf([]string{"/api/v1/things%d/", "GET /api/v1/things%d/{id}", "POST /api/v1/things%d/{id}/parts", "POST /login%d"}[i%4], i/4)
		if i == 999 {
			pattern = "/"
		}
		mux.Handle(pattern, http.NotFoundHandler())
		file += fmt.Sprintf("  %q: []\n", pattern)
	}
	return load(t, file).Gate(), mux
}

func TestMatchingAnOrdinaryPathAllocatesNothing(t *testing.T) {
	gate, _ := thousandRoutes(t)
	h, r := http.Header{}, weir.NewRequest(httptest.NewRequest(http.MethodPost, "/api/v1/things7/42/parts", nil), nil)
	if n := testing.AllocsPerRun(100, func() { gate.Check(h, r) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkMatch(b *testing.B) {
	gate, mux := thousandRoutes(b)
	for _, c := range [][2]string{
		{"literal", "/login120"},
		{"wildcard", "/api/v1/things120/42/parts"},
		{"capitals", "/api/v1/things120/cus_Nf3Xk9QzLw/parts"},
		{"subtree", "/api/v1/things120/42/a/b"},
		{"catch-all", "/favicon.ico"},
		{"escaped", "/api/v1/things120/a%2Fb/parts"},
		{"1MiB", "/api/" + strings.Repeat("A", 1<<20)},
		{"10000-segments", strings.Repeat("/a/..", 5000)},
		{"1MiB-of-tricks", strings.Repeat(`/a;b//./%2e%2f%3b\c/..`, 1<<20/22)},
		{"short-with-tricks", strings.Repeat(`/a;b//./%2e%2f%3b\c/..`, 4)},
	} {
		r, h := httptest.NewRequest(http.MethodPost, c[1], nil), http.Header{}
		b.Run(c[0]+"/weir", func(b *testing.B) {
			for b.Loop() {
				gate.Check(h, weir.NewRequest(r, nil))
			}
		})
		b.Run(c[0]+"/servemux", func(b *testing.B) {
			for b.Loop() {
				mux.Handler(r)
			}
		})
	}
}
