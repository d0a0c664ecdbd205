package outbound_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/internal/redisserver"
	weirhttp "github.com/weir/weir/nethttp"
	weirredis "github.com/weir/weir/redis"
)

var quiet = weir.WithLogger(slog.New(slog.DiscardHandler))

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// A replica is one process of a program that calls an API.
type replica struct {
	*http.Client
	limiter *weir.Limiter
}

// newReplica returns one whose store is never too slow, unless opts say so.
func newReplica(t *testing.T, store weir.Store, rate weir.Rate, opts ...weir.Option) replica {
	base := &http.Transport{MaxIdleConnsPerHost: 100}
	limiter := weir.MustNew(rate, append([]weir.Option{weir.WithName("api"), weir.WithStore(store), weir.WithStoreTimeout(time.Minute), quiet}, opts...)...)
	client := &http.Client{Transport: weirhttp.Transport(base, limiter), Timeout: 2 * time.Minute}
	t.Cleanup(client.CloseIdleConnections)
	return replica{client, limiter}
}

// get returns the status of a call, once its body is read and closed.
func get(ctx context.Context, client *http.Client, url string) (status int, err error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	response, err := client.Do(r)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}

func together(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

func listen(t *testing.T) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func redisStore(t *testing.T, addr string) weir.Store {
	return weirredis.New(redisserver.Connect(t, addr))
}

// A link relays to a test's server, and can be made slow, cut or frozen.
type link struct {
	addr        string
	delay       atomic.Int64 // each way
	cut, frozen atomic.Bool
}

func startLink(t *testing.T, target string) *link {
	listener := listen(t)
	l := &link{addr: listener.Addr().String()}
	t.Cleanup(l.mend)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			go l.carry(near, far)
			go l.carry(far, near)
		}
	}()
	return l
}

func (l *link) mend() {
	l.cut.Store(false)
	l.frozen.Store(false)
}

func (l *link) carry(from, to net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || l.cut.Load() {
			return
		}
		for time.Sleep(time.Duration(l.delay.Load())); l.frozen.Load(); {
			time.Sleep(time.Millisecond)
		}
		_, _ = to.Write(buffer[:n]) // the reader of that end sees the failure too
	}
}
