package suite

import (
	"bufio"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

// A blank is a response that is used again and again.
type blank http.Header

func (b blank) Header() http.Header       { return http.Header(b) }
func (blank) WriteHeader(int)             {}
func (blank) Write(p []byte) (int, error) { return len(p), nil }

func TestAllocations(t *testing.T) {
	// Echo v4 builds its chain anew for each request. Fiber's count is tested in its module.
	for names, want := range map[string]float64{"nethttp chi gin echov5": 1, "echo": 3} {
		ruleFor(t, names, "an allowed request allocates only its headers", func(a *app) {
			silent := func(*call) error { return nil }
			a.handle("/free", silent)
			a.handle("/paid", silent, a.limit(a.perMinute(1_000_000)))
			allocations := func(path string) float64 {
				w, r, least := blank{}, httptest.NewRequest(http.MethodGet, path, nil), math.Inf(1)
				for range 50 { // under -race a pool drops some of what it is given
					least = min(least, testing.AllocsPerRun(1, func() { clear(w); a.ServeHTTP(w, r) }))
				}
				return least
			}
			if added := allocations("/paid") - allocations("/free"); added > want {
				a.Errorf("the limiter adds %v allocations, want at most %v", added, want)
			}
		})
	}
}

func TestAllowedRequests(t *testing.T) {
	// Counting by status is the one case in which an adapter may wrap the writer.
	for name, opt := range map[string]weir.Option{"": weir.ByIP(), ", under WithCountOnly": failures} {
		rule(t, "the request arrives untouched"+name, func(a *app) {
			var outer *http.Request
			a.use(a.before(func(c *call) { outer = c.request().Request }))
			a.handle("/", func(c *call) error {
				a.equal("the same context", c.request().Context() == outer.Context(), true)
				a.equal("headers", c.request().Header, http.Header{"X-Forwarded-For": {"203.0.113.1"}})
				a.equal("RemoteAddr", c.request().RemoteAddr, "192.0.2.1:1234")
				_, err := io.Copy(c.w, c.request().Body)
				return err
			}, a.limit(a.perMinute(1, opt, weir.WithTrustedProxies(1))))
			a.expect("200", "/", xff("203.0.113.1"), func(r *http.Request) { r.Body = io.NopCloser(strings.NewReader("a=1")) }).says("a=1")
		})
		ruleFor(t, onNetHTTP, "a flush reaches the client while the handler runs"+name, func(a *app) {
			read := make(chan struct{})
			defer close(read)
			a.handle("/", func(c *call) error {
				a.equal("deadline error", http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(patience)), nil)
				_, err := io.WriteString(c.w, "first\n")
				c.w.(http.Flusher).Flush()
				<-read
				return err
			}, a.limit(a.perMinute(1, opt)))
			a.listen()
			res, err := a.client.Get(home)
			if err != nil {
				a.Fatal(err)
			}
			defer res.Body.Close()
			line, _ := bufio.NewReader(res.Body).ReadString('\n')
			reply{a, res, line}.quota(1, 0).says("first\n")
		})
		ruleFor(t, onNetHTTP, "a handler can hijack the connection"+name, func(a *app) {
			done := make(chan int, 2)
			a.use(a.logger(func(status int) { done <- status }))
			a.handle("/", func(c *call) error {
				conn, _, err := c.w.(http.Hijacker).Hijack()
				if err != nil {
					return err
				}
				defer conn.Close()
				_, err = io.WriteString(conn, "HTTP/1.1 202 Accepted\r\nConnection: close\r\n\r\nraw")
				return err
			}, a.limit(a.perMinute(1, opt)))
			a.listen()
			a.expect("202", "/").says("raw")
			receive(a, done)
			if name == "" {
				a.expect("429", "/")
			} else {
				a.expect("202", "/") // a hijack is no failure
			}
		})
	}
}
