package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/cmd/internal/safeurl"
)

// An Upstream is the application, with the connections to it.
type Upstream struct {
	url    *url.URL
	scheme string // of its requests, so http for h2c
	// usual speaks HTTP/1.1, or HTTP/2 where TLS agrees on it. prior speaks
	// HTTP/2 without asking, which is the only way in clear text.
	usual, prior *http.Transport
}

// ParseUpstream reads a URL that has the scheme http, https or h2c, and no path.
// Its errors never hold the password.
func ParseUpstream(text string) (*Upstream, error) {
	if !strings.Contains(text, "://") {
		return nil, errors.New("want a URL such as http://127.0.0.1:3000")
	}
	u, err := safeurl.Parse(text)
	if err != nil {
		return nil, err
	}
	up := &Upstream{url: u, scheme: strings.Replace(u.Scheme, "h2c", "http", 1)}
	switch port, err := strconv.ParseUint(u.Port(), 10, 16); {
	case up.scheme != "http" && up.scheme != "https":
		return nil, fmt.Errorf("%v must begin with http://, https:// or h2c://", up)
	case u.Hostname() == "":
		return nil, fmt.Errorf("%v has no host; write it as in http://127.0.0.1:3000", up)
	case u.Port() != "" && (err != nil || port == 0):
		return nil, fmt.Errorf("%v has a port that is not from 1 to 65535", up)
	case u.Path != "" && u.Path != "/" || u.RawQuery != "" || u.Fragment != "":
		return nil, fmt.Errorf("%v must end after the host and port, since each request keeps its own path and query", up)
	}
	up.usual, up.prior = newTransport(usualIdle), newTransport(priorIdle)
	up.prior.Protocols = new(http.Protocols)
	up.prior.Protocols.SetUnencryptedHTTP2(true)
	return up, nil
}

const (
	// usualIdle is how long an idle connection is kept. The proxy must be the one to close
	// it: in HTTP/1.1 a request that crosses the server's close is lost, and may not be sent
	// again. By default Gunicorn waits 2 seconds, and Node, Uvicorn and Apache 5.
	usualIdle = time.Second
	// priorIdle can be longer, since an HTTP/2 server says which requests it did not take.
	priorIdle = 30 * time.Second
)

func newTransport(idle time.Duration) *http.Transport {
	const connecting = 10 * time.Second
	return &http.Transport{
		DialContext:           (&net.Dialer{Timeout: connecting}).DialContext,
		TLSHandshakeTimeout:   connecting,
		ForceAttemptHTTP2:     true,
		DisableCompression:    true, // or it would add Accept-Encoding
		MaxIdleConnsPerHost:   1024, // with too few, a busy proxy opens one for each request and runs out of ports
		IdleConnTimeout:       idle,
		ExpectContinueTimeout: time.Second,
		// All requests share an HTTP/2 connection, so a dead one must be noticed.
		// gRPC servers hang up on a client that pings more often than every five minutes.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 6 * time.Minute},
	}
}

// String returns the URL, without any password.
func (u *Upstream) String() string { return safeurl.Show(u.url) }

// HasUser reports whether its URL has credentials.
func (u *Upstream) HasUser() bool { return u.url.User != nil }

// Is reports whether a request to u would plainly arrive at listener.
func (u *Upstream) Is(listener *net.TCPAddr) bool {
	port := u.url.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.scheme]
	}
	ip := net.ParseIP(u.url.Hostname())
	if strings.EqualFold(u.url.Hostname(), "localhost") || ip.IsUnspecified() {
		ip = net.IPv4(127, 0, 0, 1)
	}
	return port == strconv.Itoa(listener.Port) && (ip.Equal(listener.IP) || ip.IsLoopback() && listener.IP.IsUnspecified())
}

func (u *Upstream) transportFor(r *http.Request) *http.Transport {
	if u.scheme == "http" && r.Header["Upgrade"] == nil && (u.url.Scheme == "h2c" || isGRPC(r)) {
		return u.prior
	}
	return u.usual
}

// mayMultiplex reports whether r may go over HTTP/2.
func (u *Upstream) mayMultiplex(r *http.Request) bool {
	return u.scheme == "https" || u.transportFor(r) == u.prior
}

// isGRPC reports a call that works only over HTTP/2, which gRPC-Web's does not need.
func isGRPC(r *http.Request) bool {
	rest, ok := strings.CutPrefix(r.Header.Get("Content-Type"), "application/grpc")
	return ok && r.ProtoMajor == 2 && !strings.HasPrefix(rest, "-")
}
