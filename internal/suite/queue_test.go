package suite

import (
	"context"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

// A counter is a limiter with one place, which is taken, and room for one request to wait.
type counter struct {
	*weir.Limiter
	refusals chan struct{}
	open     func() // gives back the place
}

func (a *app) counter(wait time.Duration) counter {
	c := counter{refusals: make(chan struct{}, 8)}
	c.Limiter = a.limiter(weir.InFlight(1), weir.Global(), weir.WithQueue(1, wait), weir.WithObserver(func(e weir.Event) {
		if e.Outcome == weir.Refused {
			c.refusals <- struct{}{}
		}
	}))
	held, err := c.Key("").TryAcquire(a.Context(), 1)
	a.equal("taking the place", err, nil)
	c.open = func() { a.equal("giving back the place", c.Key("").Release(a.Context(), held), nil) }
	return c
}

// twice makes two calls at once. When one has been refused, the other is in line.
func twice[T any](call func() T) <-chan T {
	results := make(chan T, 2)
	for range 2 {
		go func() { results <- call() }()
	}
	return results
}

func mirror(c *call) error {
	_, err := io.Copy(c.w, c.request().Body)
	return err
}

func withBody(text string) edit {
	return func(r *http.Request) {
		r.Method, r.Body, r.ContentLength = http.MethodPost, io.NopCloser(strings.NewReader(text)), int64(len(text))
	}
}

func TestQueue(t *testing.T) {
	rule(t, "a request waits its turn with its body, and is charged once", func(a *app) {
		c := a.counter(time.Hour)
		a.handle("/", mirror, a.limit(a.limiter(weir.Bucket(1, time.Hour, 2), weir.WithTrustedProxies(0)), c.Limiter))
		a.listen()
		replies := twice(func() reply { return a.get("/", withBody("hello")) })
		a.equal("status with the line full", receive(a, replies).waits(1).res.StatusCode, http.StatusTooManyRequests)
		c.open()
		receive(a, replies).says("hello")
		a.expect("200 429", "/", withBody("again"))
	})
	rule(t, "a request is refused when its wait is over", func(a *app) {
		a.guard(a.counter(10 * time.Millisecond).Limiter)
		a.expect("429", "/").waits(1)
		a.equal("served", a.served.Load(), int32(0))
	})
	rule(t, "a client that hangs up leaves the line, though it sent a body", func(a *app) {
		if _, isFiber := a.router.(*fiberRouter); isFiber && runtime.GOOS != "linux" {
			a.Skip("only Linux tells")
		}
		c := a.counter(time.Hour)
		a.guard(c.Limiter)
		a.listen()
		defer c.open()
		ctx, hangUp := context.WithCancel(a.Context())
		twice(func() error {
			r, _ := http.NewRequestWithContext(ctx, http.MethodPost, home, strings.NewReader(strings.Repeat("a", 100_000)))
			res, err := a.client.Do(r)
			if err == nil {
				err = res.Body.Close()
			}
			return err
		})
		receive(a, c.refusals)
		hangUp()
		receive(a, c.refusals)
	})
}
