package proxy

import (
	"bufio"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"sync/atomic"
	"time"

	weir "github.com/weir/weir/core"
)

// An exchange is one request and its response. To its relay it is both the transport
// and the client's writer, so it sees all that passes in either direction.
type exchange struct {
	proxy   *Proxy
	relay   httputil.ReverseProxy
	client  http.ResponseWriter
	request *http.Request // as the client sent it
	order   Order
	meter   *meter  // nil unless a limiter waits for a cost
	upload  *upload // nil if the request has no body

	pending   *weir.Pending // nil unless a limiter has yet to settle; only then is connected kept
	connected atomic.Bool   // so some of the request may have been sent

	// Until the upstream has answered or failed, the relay writes its headers to
	// interim. It clears them after each 1xx, and must not clear the limiters'.
	interim  http.Header
	answered bool
	download download
	tunnel   net.Conn // the client's, once it carries a WebSocket
}

// flushAfter is the longest that part of a response of known length waits for the rest.
// The relay sends any other at once, but here that would cost a short one a second packet.
const flushAfter = 5 * time.Millisecond

// RoundTrip takes the report out of the response before the relay can drop it, as it
// would if the upstream named it in Connection.
func (x *exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	res, err := x.proxy.settings.Upstream.transportFor(r).RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if x.upload != nil {
		x.upload.answered.Store(true)
	}
	if err := x.open(res); err != nil {
		_ = res.Body.Close()
		return nil, err
	}
	x.meter.begin(res)
	delete(res.Trailer, meterHeader) // so far only announced
	x.download = download{ReadCloser: res.Body, response: res, meter: x.meter, secret: x.proxy.settings.Key}
	if res.StatusCode != http.StatusSwitchingProtocols {
		res.Body = &x.download
	}
	return res, nil
}

// readsResponse reports that the proxy has to look into the response's body.
func (x *exchange) readsResponse() bool { return x.order.Call != nil || x.proxy.settings.Key != "" }

// open makes such a response readable, and safe to pass on.
func (x *exchange) open(res *http.Response) error {
	if !x.readsResponse() {
		return nil
	}
	if err := decode(res); err != nil || x.proxy.settings.Key == "" || x.order.CustomerKey == "" {
		return err
	}
	return hideKey(res, x.proxy.settings.Key)
}

// accept prepares the upstream's final response for the client.
func (x *exchange) accept(res *http.Response) error {
	x.answered = true
	ours := x.client.Header()
	x.proxy.origins.learn(x.request, ours, res.Header)
	for name := range ours { // the limiters' quota headers
		delete(res.Header, name)
	}
	if res.Header["Content-Type"] == nil {
		ours["Content-Type"] = nil // or the server would guess one
	}
	if res.ContentLength > 0 {
		x.relay.FlushInterval = flushAfter
	}
	return nil
}

// fail answers a request for which there is no response to pass on.
func (x *exchange) fail(_ http.ResponseWriter, _ *http.Request, err error) {
	if x.answered = true; x.order.Call != nil && x.meter.isSettled() {
		return // to pay for its input, and not its estimate
	}
	if x.tunnel != nil || x.request.Context().Err() != nil || x.upload != nil && x.upload.broken.Load() {
		// The client is the cause. A 502 would earn it a refund under count_only for
		// work that may have been done, so the status stays unknown.
		panic(http.ErrAbortHandler)
	}
	x.proxy.failures.note(err.Error())
	noAnswer.Write(x, x.order.ModelServer)
}

// finish closes what the relay may leave open, as when it refuses a switch of protocols.
func (x *exchange) finish() {
	if x.upload != nil {
		_ = x.upload.out.Body.Close()
	}
	if x.download.ReadCloser != nil {
		_ = x.download.Close()
	}
	if x.pending != nil && !x.connected.Load() {
		x.pending.Unserved()
	} else {
		x.meter.conclude()
	}
}

func (x *exchange) Header() http.Header {
	if x.answered {
		return x.client.Header()
	}
	if x.interim == nil {
		x.interim = http.Header{}
	}
	return x.interim
}

func (x *exchange) WriteHeader(status int) {
	if !x.answered {
		x.writeInterim(status)
		return
	}
	if x.upload != nil && !x.upload.complete.Load() && x.request.ProtoMajor == 1 {
		// To keep the connection, the server would now read the rest of the body and
		// throw it away, though the upstream may still want it.
		x.client.Header().Set("Connection", "close")
	}
	x.client.WriteHeader(status)
}

// writeInterim passes on a response such as 103 Early Hints, with no quota headers.
func (x *exchange) writeInterim(status int) {
	// The server sends a 100 Continue of its own when the body is first read.
	if status == http.StatusContinue || !x.request.ProtoAtLeast(1, 1) {
		return
	}
	delete(x.interim, meterHeader)
	dropHeadersWith(x.interim, x.proxy.settings.Key)
	h := x.client.Header()
	ours := maps.Clone(h)
	clear(h)
	maps.Copy(h, x.interim)
	x.client.WriteHeader(status)
	clear(h)
	maps.Copy(h, ours)
}

// Write hides from the relay that a metered request's client has gone, so that it reads on.
func (x *exchange) Write(p []byte) (int, error) {
	n, err := x.client.Write(p)
	if err != nil && x.meter != nil {
		return len(p), nil
	}
	return n, err
}

func (x *exchange) FlushError() error { return http.NewResponseController(x.client).Flush() }

// Hijack ties the connection to the request's context, through which a shutdown ends it.
func (x *exchange) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(x.client).Hijack()
	if err == nil {
		x.tunnel = conn
		context.AfterFunc(x.request.Context(), func() { _ = conn.Close() })
	}
	return conn, buffered, err
}

// A download is a response's body. It takes the report out of the trailer.
type download struct {
	io.ReadCloser
	response *http.Response
	meter    *meter
	secret   string
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err == nil {
		return n, nil
	}
	if err == io.EOF {
		d.meter.take(d.response.Trailer)
		dropHeadersWith(d.response.Trailer, d.secret)
	} else if d.meter.isSettled() {
		err = io.EOF // an error would make the relay panic, and a lower cost would not count
	}
	return n, err
}
