package replay

import (
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/cmd/internal/accesslog"
	weir "github.com/weir/weir/core"
)

// A run is one replay. Only its clock is safe for concurrent use.
type run struct {
	gate    *weir.Gate // nil with no limits
	hasFile bool
	trials  []*trial // in order of name
	byName  map[string]*trial

	// addresses has the proxy settings that find a line's client. They are the file's if
	// fileTrusts, and else a count of proxies.
	addresses  *weir.Limiter
	fileTrusts bool
	proxies    int

	// The line that is being played, and its client.
	entry   *accesslog.Entry
	client  netip.Addr
	request *request
	clock   clock

	hosts       hosts
	everyone    census[netip.Addr]
	first, last time.Time
	counts      struct {
		requests    int
		refused     int // by the gate
		throttled   int // by the server, with a 429
		unavailable int // with a 503
		forwarded   int // with an X-Forwarded-For
		behind      int // whose client was named by a proxy
	}
}

// A clock tells the time of the line that is being played. A limiter's timer reads it too.
type clock struct{ nanos atomic.Int64 }

func (c *clock) now() time.Time { return time.Unix(0, c.nanos.Load()) }

// want says what the limiters can use of each line.
func (r *run) want() accesslog.Want {
	want := accesslog.Want{Details: r.hasFile, Addresses: r.fileTrusts}
	for _, t := range r.trials {
		if t.header != "" {
			want.Headers = append(want.Headers, t.header)
		}
	}
	return want
}

func (r *run) play(e *accesslog.Entry) {
	if r.counts.requests++; r.counts.requests == 1 {
		r.first = e.Time
	}
	r.entry, r.last = e, e.Time
	switch e.Status {
	case http.StatusTooManyRequests:
		r.counts.throttled++
	case http.StatusServiceUnavailable:
		r.counts.unavailable++
	}
	forwarded := e.Has(accesslog.ForwardedFor)
	if forwarded {
		r.counts.forwarded++
	}
	r.findClient()
	r.everyone.add(network(r.client), e.Time, 1, true)
	if r.gate == nil {
		return
	}
	// A file describes where its limiters stand, which need not be where the log was written.
	if !r.fileTrusts || !forwarded {
		r.request.comeFrom(r.client)
	}
	r.clock.nanos.Store(e.Time.UnixNano())
	r.check()
}

func (r *run) findClient() {
	peer := r.entry.Peer
	if r.entry.PeerName != "" {
		peer = r.hosts.address(r.entry.PeerName)
	}
	r.request.fill(r.entry, peer)
	r.client = r.addresses.ClientIP(weir.NewRequest(&r.request.Request, nil))
	if len(r.entry.Headers) > 0 && r.client != peer.Unmap() || r.request.lastHopIsPeer() {
		r.counts.behind++
	}
}

// check does what middleware does, around a handler that takes no time.
func (r *run) check() {
	clear(r.request.response)
	pending, refusal := r.gate.Check(r.request.response, weir.NewRequest(&r.request.Request, nil))
	if refusal != nil {
		r.counts.refused++
	} else if pending != nil {
		pending.Settle(r.entry.Status)
	}
}

func (r *run) observe(e weir.Event) { r.byName[e.Limiter].record(&e, r.entry, r.client) }

// network returns the first address of the client at addr, which for IPv6 is a /64.
func network(addr netip.Addr) netip.Addr {
	if addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	return addr
}

// addressName names the client at an address as a limiter would.
func (r *run) addressName(addr netip.Addr) string {
	switch {
	case !addr.IsValid():
		return "ip:none"
	case addr.Is6():
		return r.clientName("ip:" + netip.PrefixFrom(addr, 64).Masked().String())
	}
	return "ip:" + addr.String()
}

// clientName makes a limiter's name for a client fit to print.
func (r *run) clientName(label string) string {
	if text, ok := strings.CutPrefix(label, "ip:"); ok {
		text, _, _ = strings.Cut(text, "/")
		if addr, err := netip.ParseAddr(text); err == nil && r.hosts.name(addr) != "" {
			label = "host:" + r.hosts.name(addr)
		}
	}
	return printable(label)
}
