// Package proxy passes requests to one application, from behind Weir's middleware.
//
// It is [httputil.ReverseProxy] with what a rate limiter needs of it: the application
// gets the request that the limiters saw, their headers reach the client once, and
// the costs that the application reports are metered, even if the client hangs up.
package proxy

import (
	"log"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"
)

// Settings are those of a [Proxy]. All are required.
type Settings struct {
	Upstream *Upstream
	// TrustsPeer reports whether a request came from a proxy whose word on the
	// original scheme and host may be passed on.
	TrustsPeer func(*http.Request) bool
	// Linger is how long to wait for the cost of a request whose client has hung up.
	Linger time.Duration
	Logger *slog.Logger
}

// A Proxy is the handler that forwards requests. It is safe for concurrent use.
type Proxy struct {
	settings   Settings
	failures   complaint
	badReports complaint
	failureLog *log.Logger
	closed     chan struct{}
}

// New returns a Proxy.
func New(s Settings) *Proxy {
	p := &Proxy{
		settings:   s,
		failures:   complaint{logger: s.Logger, message: "weir: a request to the upstream failed"},
		badReports: complaint{logger: s.Logger, message: "weir: part of the upstream's Weir-Meter was ignored; write it as in tokens=1234"},
		closed:     make(chan struct{}),
	}
	p.failureLog = log.New(&p.failures, "", 0)
	return p
}

// Close stops waiting for the costs of clients that have gone, who then pay what has
// been reported. Call it once, after closing their connections.
func (p *Proxy) Close() { close(p.closed) }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.URL.Opaque != "" {
		// The routes saw no path, but an application might find one.
		http.Error(w, "The request's target is not a path.", http.StatusBadRequest)
		return
	}
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		// In a tunnel of another protocol, such as h2c, requests would go uncounted.
		delete(r.Header, "Upgrade")
	}
	x := &exchange{proxy: p, client: w, request: r}
	x.relay = httputil.ReverseProxy{
		Rewrite: x.rewrite, Transport: x, ModifyResponse: x.accept, ErrorHandler: x.fail,
		ErrorLog: p.failureLog, BufferPool: buffers{},
	}
	defer x.finish()
	if x.meter = newMeter(r.Context(), p); x.meter != nil {
		ctx, stop := x.meter.outliveClient()
		defer stop()
		r = r.WithContext(ctx)
	}
	x.relay.ServeHTTP(x, r)
}

type buffer = [32 << 10]byte

var bufferPool = sync.Pool{New: func() any { return new(buffer) }}

// buffers spares the collector 32 KiB a request, which is most of a proxy's garbage.
type buffers struct{}

func (buffers) Get() []byte  { return bufferPool.Get().(*buffer)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*buffer)(b)) }
