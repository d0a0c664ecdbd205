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
	"net/http/httptrace"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/cmd/internal/model"
	weir "github.com/weir/weir/core"
)

// Settings are those of a [Proxy]. All but Key are required.
type Settings struct {
	Upstream *Upstream
	// Key is sent to the upstream in place of each customer's, and hidden in its responses.
	Key string
	// TrustsPeer reports whether a request came from a proxy whose word on the
	// original scheme and host may be passed on.
	TrustsPeer func(*http.Request) bool
	// KeyHeaders returns the names of the headers that the limiters key on.
	KeyHeaders func() []string
	// Linger is how long to wait for the cost of a request whose client has hung up.
	Linger time.Duration
	Logger *slog.Logger
}

// A Proxy forwards requests. It is safe for concurrent use.
type Proxy struct {
	settings   Settings
	failures   complaint
	badReports complaint
	failureLog *log.Logger
	origins    origins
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

// An Order is what a request needs beyond being passed on. The zero Order is nothing.
type Order struct {
	// Metered reports that a limiter waits for the request's cost.
	Metered bool
	// Call is set for a metered request to a model, whose usage is read from the response.
	Call *model.Call
	// Units are those in which that usage is reported.
	Units []string
	// CustomerKey is the key that [Settings.Key] replaces. With none, that is not sent.
	CustomerKey string
	// KeyHeader is the header that has it, if the file names one.
	KeyHeader string
	// ModelServer words the proxy's own errors for model SDKs, and sends the upstream its own
	// name as Host, which such servers check.
	ModelServer bool
}

var (
	notAPath = &model.Refusal{Status: http.StatusBadRequest, Message: "The request's target is not a path."}
	noAnswer = &model.Refusal{Status: http.StatusBadGateway, Message: "The application did not answer."}
)

// IsWebSocket reports whether r asks for the one upgrade that is passed on.
func IsWebSocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// Forward passes r on, and its response back. If it reports that the response was cut,
// the caller must abort the handler once the limiters have settled.
func (p *Proxy) Forward(w http.ResponseWriter, r *http.Request, order Order) (cut bool) {
	if r.Method == http.MethodConnect || r.URL.Opaque != "" {
		// The routes saw no path, but an application might find one.
		notAPath.Write(w, order.ModelServer)
		return false
	}
	if !IsWebSocket(r) || IsPreflight(r) {
		// In a tunnel of another protocol, such as h2c, requests would go uncounted.
		delete(r.Header, "Upgrade")
	}
	x := &exchange{proxy: p, client: w, request: r, order: order}
	x.relay = httputil.ReverseProxy{
		Rewrite: x.rewrite, Transport: x, ModifyResponse: x.accept, ErrorHandler: x.fail,
		ErrorLog: p.failureLog, BufferPool: buffers{},
	}
	defer x.finish()
	if x.pending, _ = r.Context().Value(weir.MeterKey).(*weir.Pending); order.Metered {
		x.meter = newMeter(r.Context(), p, order)
		ctx, stop := x.meter.outliveClient()
		defer stop()
		r = r.WithContext(ctx)
	}
	if x.pending != nil {
		r = r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.connected.Store(true) }}))
	}
	x.relay.ServeHTTP(x, r)
	return order.Call != nil && x.meter.isSettled()
}

type buffer = [32 << 10]byte

var bufferPool = sync.Pool{New: func() any { return new(buffer) }}

// buffers spares the collector 32 KiB a request, which is most of a proxy's garbage.
type buffers struct{}

func (buffers) Get() []byte  { return bufferPool.Get().(*buffer)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*buffer)(b)) }
