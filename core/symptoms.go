package weir

import (
	"fmt"

	"github.com/weir/weir/core/internal/clientip"
	"github.com/weir/weir/core/internal/clientkey"
)

// These are the signs in a limiter's traffic, and the finding that each leads to.

func (d *doctor) sawCalendar() {
	if !d.calendarSeen.Load() && !d.calendarSeen.Swap(true) {
		for c, a := range examineForCalendar(d.settings.Load()) {
			if a != nil {
				d.note(code(c), a)
			}
		}
	}
}

func (d *doctor) lookupFailed() {
	if d.wants(lookupFailed) {
		d.note(lookupFailed, &lookupFailedAdvice)
	}
}

func (d *doctor) proxyIgnored() {
	d.note(proxyIgnored, &advice{
		"forwarding headers arrive from a local peer, but no proxies are declared; if that peer is your proxy, all its clients share one budget",
		"if you run a proxy that every request must pass, " + declareProxies,
	})
}

func (d *doctor) doubtfulAddress(doubt clientip.Doubt, proxy *clientip.Resolver) {
	switch {
	case doubt == clientip.Untrusted && d.wants(proxyIgnored):
		d.note(proxyIgnored, &advice{
			"forwarding headers arrive from a local peer outside the trusted networks; if that peer is your proxy, all its clients share one budget",
			`if it is your proxy, add its range to weir.WithTrustedNetworks; if not, add weir.WithoutFindings("proxy-ignored")`,
		})
	case doubt == clientip.Short && d.wants(chainShort):
		d.note(chainShort, &advice{
			fmt.Sprintf("a request had fewer %s entries than the %d expected, so it was keyed on the socket's address", proxy.Header, max(proxy.Count, 1)),
			"check that each proxy adds to the header, that weir.WithTrustedProxies(n) counts only those that do, and that " +
				"nobody can reach the server around them; leave out direct health checks with weir.WithSkip",
		})
	case doubt == clientip.Junk && d.wants(chainJunk):
		d.note(chainJunk, &advice{
			fmt.Sprintf("a request had no address in the %s entry where the client's belongs, so it was keyed on the socket's address", proxy.Header),
			"check that weir.WithTrustedProxies(n) is no higher than the number of your proxies, and that weir.WithProxyHeader names the header they write",
		})
	case doubt == clientip.Rewritten && d.wants(addressRewritten):
		d.note(addressRewritten, &advice{
			"RemoteAddr has no port, so earlier middleware has rewritten it, perhaps from a header that clients can forge",
			"remove middleware such as chi's RealIP, or mount the limiter before it, and " + declareProxies,
		})
	}
}

func (d *doctor) userNotAnID(stray any) {
	if !d.wants(userNotAnID) {
		return
	}
	what := fmt.Sprintf("a %T", stray)
	if _, ok := stray.(string); ok {
		what = "a JWT"
	}
	d.note(userNotAnID, &advice{
		fmt.Sprintf("ByUser found %s where it expects a string, whole number or UUID, so the client was limited by address", what),
		"add weir.WithUser(fn) to return the id from the verified value, or call the adapter's SetUser after authentication",
	})
}

func (d *doctor) invalidRate(err error) {
	if d.wants(rateInvalid) {
		d.note(rateInvalid, &advice{
			fmt.Sprintf("a client was given an invalid rate, so the limiter's own applied: %v", err),
			"return a valid rate from the function given to weir.WithRateFor or WithRateLookup, or weir.Rate{} for the limiter's own",
		})
	}
}

// finders names the method of Limiter that finds each kind of client by id.
var finders = [...]string{clientkey.Address: "IP", clientkey.User: "User", clientkey.Header: "Header", clientkey.Custom: "Key", clientkey.Everyone: "Key"}

func (d *doctor) wrongKindOfActor(kind clientkey.Kind) {
	if d.wants(actorUnreachable) {
		s := d.settings.Load()
		d.note(actorUnreachable, &advice{
			fmt.Sprintf("an Actor from Limiter.%s was used, but the limiter's key is %s, so no request is that client", finders[kind], s.keyName()),
			fmt.Sprintf("find a request's client with Limiter.%s, or change the limiter's key; for work that has no request, use Limiter.Key on a limiter of its own", finders[s.kind]),
		})
	}
}

func (d *doctor) unreachableID(what string) {
	if d.wants(actorUnreachable) {
		d.note(actorUnreachable, &advice{
			"Reset or Block was called for " + what + ", but such requests are limited by address, so no request is that client",
			"check the id, or reach those requests with Limiter.IP",
		})
	}
}

func (d *doctor) chargedTwice() {
	if d.wants(chargedTwice) {
		d.note(chargedTwice, &advice{
			"one request passed the limiter twice and paid each time, so such requests get half the limit",
			"mount it on the router or on the route, not both; leave out requests that are routed again, as by Gin's HandleContext, " +
				"with weir.WithSkip; to charge extra on purpose, mount limiter.Costing(n)",
		})
	}
}

func (d *doctor) builtPerRequest(line string) {
	d.note(builtPerRequest, &advice{
		fmt.Sprintf("%s builds a new limiter for each request, and each starts with a full budget, so nothing is limited", line),
		"call Throttle, New or Register once, at start-up, and use the result for every request",
	})
}

func (d *doctor) evicting() {
	if d.wants(keysEvicted) {
		d.note(keysEvicted, &advice{
			fmt.Sprintf("the cap of %d keys is evicting clients that have spent quota, and they start afresh", d.settings.Load().maxKeys),
			"raise weir.WithMaxKeys(n), at 40 to 100 bytes a client; if clients can make keys up, add weir.WithKnownKeys",
		})
	}
}
