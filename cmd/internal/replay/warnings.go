package replay

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// A warning is a reason to doubt a report's figures.
type warning struct {
	Code    string `json:"code"`
	Limiter string `json:"limiter,omitempty"`
	Message string `json:"message"`
}

// minTelling requests are needed before one client's share of them means anything.
const minTelling = 10

// maxBalancers private addresses may be the nodes of a load balancer. More are likely to be clients.
const maxBalancers = 32

func (r *run) warnings() []warning {
	all := []warning{}
	warn := func(code, format string, args ...any) {
		all = append(all, warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	requests := r.counts.requests
	most := func(n int) bool { return n > requests/2 }
	top := slices.MaxFunc(r.everyone.clients, func(a, b *client[netip.Addr]) int { return cmp.Compare(a.requests, b.requests) })
	advice := "use a log that has X-Forwarded-For, or the proxy's own"
	if r.counts.forwarded > 0 {
		advice = "set -trusted-proxies to the number of proxies"
	}
	switch private, theirs := r.privateClients(); {
	case requests < minTelling:
	case most(top.requests):
		warn("address-dominates", "One address, %s, made %s of the requests. If it is a proxy, all the clients behind it count as one here: %s.",
			r.addressName(top.key), percent(top.requests, requests), advice)
	case most(theirs) && private <= maxBalancers:
		warn("private-addresses", "Just %d private addresses made %s of the requests. If they are a load balancer's, its clients are not told apart here: %s.",
			private, percent(theirs, requests), advice)
	}
	switch direct := requests - r.counts.behind; {
	case r.proxies > 0 && most(direct):
		warn("forwarded-missing", "-trusted-proxies is %d, but %s of the requests have no X-Forwarded-For that long in the log. They count under the peer's address.",
			r.proxies, percent(direct, requests))
	case most(r.counts.forwarded - r.counts.behind):
		warn("forwarded-ignored", "%s of the requests have an X-Forwarded-For, which was not used. If one proxy stood before this server, add -trusted-proxies 1.",
			percent(r.counts.forwarded-r.counts.behind, requests))
	}
	if r.counts.throttled > 0 {
		warn("already-limited", "The server answered %s with 429. A limit was already holding clients back, so their peaks may be lower than they wanted, or raised by retries.",
			plural(r.counts.throttled, "request"))
	}
	if r.counts.unavailable > 0 {
		warn("maybe-limited", "The server answered %s with 503, which is how nginx's limit_req and limit_conn refuse. If that is the cause, peaks may be lower than clients wanted, or raised by retries.",
			plural(r.counts.unavailable, "request"))
	}
	for _, t := range r.trials {
		all = append(all, t.warnings()...)
	}
	return all
}

// sharedSpace is not private by name, but clouds number their own balancers and nodes from it.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// privateClients counts the clients that the internet cannot reach, and their requests.
func (r *run) privateClients() (clients, requests int) {
	for _, c := range r.everyone.clients {
		if a := c.key; a.IsPrivate() || a.IsLoopback() || a.IsLinkLocalUnicast() || sharedSpace.Contains(a) {
			clients, requests = clients+1, requests+c.requests
		}
	}
	return clients, requests
}

// withoutSetting says what happens in place of each setting that needs a program.
var withoutSetting = map[string]string{
	"plans":      "A log does not tell a client's plan, so all had the limiter's own rate. A keys_file can give plans.",
	"known_keys": "There is no keys_file to check keys against, so all were taken as known.",
}

func (t *trial) warnings() (all []warning) {
	if t.requests == 0 {
		return nil
	}
	status := t.limiter.Status()
	warn := func(code, format string, args ...any) {
		all = append(all, warning{code, status.Name, fmt.Sprintf(format, args...)})
	}
	if t.key != "ip" && t.byAddress > t.requests/2 {
		share := percent(t.byAddress, t.requests)
		if t.withHeader > t.requests/2 {
			warn("key-unknown", "%s of its requests have no known key in their %s header, and were counted by address.", share, t.header)
		} else {
			warn("key-missing", "The log lacks its key (%s) for %s of its requests, which were counted by address instead. %s", t.key, share, t.whyNoKey())
		}
	}
	for _, setting := range t.lacks {
		if message := withoutSetting[setting]; message != "" {
			warn("needs-program", "%s", message)
		}
	}
	if slices.Contains(t.lacks, "queue") {
		warn("queue", "No request is kept waiting in a replay, so those that would have waited in line count as refused.")
	}
	if status.PerRoute {
		warn("needs-program", "A log does not tell the router's patterns, so under per_route all routes shared one budget.")
	}
	if strings.Contains(status.Rate.String(), "in flight") {
		warn("in-flight", "A log does not tell which requests were in flight together, so that part of the rate refused nothing.")
	}
	if status.Meter != "" {
		warn("meter", "A log does not tell the true cost in %s, so each request cost what its route says, or 1.", status.Meter)
	}
	if status.Evictions > 0 {
		warn("keys-evicted", "It had no room for all its clients, and %s started afresh. Raise max_keys.", number(status.Evictions))
	}
	return all
}

func (t *trial) whyNoKey() string {
	switch {
	case t.header != "":
		return "Only Caddy's and Traefik's JSON can hold " + t.header + ", and they may be set to hide it."
	case t.key == "user":
		return "A log has a user only if the server that wrote it did the authentication."
	case t.key == "custom":
		return "Only the program can work that key out."
	}
	return "A log has no bodies."
}
