package doctor

import "slices"

// A Symptom is the sign of one mistake. Those with the same code stand together.
type Symptom uint8

// The symptoms. Their advice says what each is.
const (
	proxiesUndeclared Symptom = iota
	keysUnchecked
	NeverRegistered
	ProxyIgnored
	ProxyUntrusted
	ChainShort
	ChainJunk
	AddressRewritten
	UserNotAnID
	UserNeverFound
	FieldNeverFound
	RouteUnknown
	MeterSilent
	RateInvalid
	KeysEvicted
	WrongKindOfActor
	UnreachableID
	ChargedTwice
	builtPerRequest
	calendarInMemory
	calendarUnchecked
	LookupFailed
	NotDurable
	limiterUnrouted // reported by package weirconfig

	// absences is how many, from UserNeverFound on, are that something is never there.
	absences = MeterSilent - UserNeverFound + 1
)

// Codes returns those of all findings.
func Codes() (codes []string) {
	for _, a := range advice {
		codes = append(codes, a.Code)
	}
	return slices.Compact(codes)
}

const declareProxies = "add weir.WithTrustedProxies(n), counting n from your own deployment and never from a request's headers, " +
	"which anyone can forge; with no proxy, add weir.WithTrustedProxies(0)"

var advice = [...]struct{ Code, Message, Fix string }{
	proxiesUndeclared: {"proxies-undeclared",
		"the limiter can key on an address but was not told about proxies; behind one, all clients share its budget",
		declareProxies},
	keysUnchecked: {"keys-unchecked",
		"unless authentication runs first, each made-up value of {header} gets a fresh budget",
		`add weir.WithKnownKeys(isValidKey); if authentication does run first, add weir.WithoutFindings("keys-unchecked")`},
	NeverRegistered: {"never-registered",
		"the limiter was defined but never registered, so it limits nothing",
		"end the definition with .MustRegister()"},
	ProxyIgnored: {"proxy-ignored",
		"forwarding headers arrive from a local peer, but no proxies are declared; if that peer is your proxy, all its clients share one budget",
		"if you run a proxy that every request must pass, " + declareProxies},
	ProxyUntrusted: {"proxy-ignored",
		"forwarding headers arrive from a local peer outside the trusted networks; if that peer is your proxy, all its clients share one budget",
		`if it is your proxy, add its range to weir.WithTrustedNetworks; if not, add weir.WithoutFindings("proxy-ignored")`},
	ChainShort: {"chain-short",
		"a request had fewer {proxy header} entries than the {proxies} expected, so it was keyed on the socket's address",
		"check that each proxy adds to the header, that weir.WithTrustedProxies(n) counts only those that do, and that " +
			"nobody can reach the server around them; leave out direct health checks with weir.WithSkip"},
	ChainJunk: {"chain-junk",
		"a request had no address in the {proxy header} entry where the client's belongs, so it was keyed on the socket's address",
		"check that weir.WithTrustedProxies(n) is no higher than the number of your proxies, and that weir.WithProxyHeader names the header they write"},
	AddressRewritten: {"address-rewritten",
		"RemoteAddr has no port, so earlier middleware has rewritten it, perhaps from a header that clients can forge",
		"remove middleware such as chi's RealIP, or mount the limiter before it, and " + declareProxies},
	UserNotAnID: {"user-not-an-id",
		"ByUser found a {detail} where it expects a string, whole number or UUID, so the client was limited by address",
		"add weir.WithUser(fn) to return the id from the verified value, or call the adapter's SetUser after authentication"},
	UserNeverFound: {"user-never-found",
		"ByUser has not found a user on any request, so every client is limited by address",
		"mount the limiter after authentication, and there call the adapter's SetUser; or add weir.WithUser(fn)"},
	FieldNeverFound: {"field-never-found",
		"no request's body has had the field that is the limiter's key, so every client is limited by address",
		"spell the field's name as your clients send it, at the top level of the body"},
	RouteUnknown: {"route-unknown",
		"WithPerRoute has not seen a route on any request, so all routes share one budget",
		"in Echo, mount the limiter with Use, not Pre; around a ServeMux, use weirhttp.Routes(mux).Limit(limiter)"},
	MeterSilent: {"meter-silent",
		"the meter has not had a report on any request, so every estimate stands",
		"call weir.Meter with the request's context and the same unit; an adapter of your own must pass on Pending.Context"},
	RateInvalid: {"rate-invalid",
		"a client was given an invalid rate, which counts as a failed lookup: {detail}",
		"return a valid rate from the function given to weir.WithRateFor or WithRateLookup, or weir.Rate{} for the limiter's own"},
	KeysEvicted: {"keys-evicted",
		"the cap of {max keys} keys is evicting clients that have spent quota, and they start afresh",
		"raise weir.WithMaxKeys(n), at 40 to 100 bytes a client; if clients can make keys up, add weir.WithKnownKeys"},
	WrongKindOfActor: {"actor-unreachable",
		"an Actor from Limiter.{detail} was used, but the limiter's key is {key}, so no request is that client",
		"find a request's client with Limiter.{finder}, or change the limiter's key; for work that has no request, use Limiter.Key on a limiter of its own"},
	UnreachableID: {"actor-unreachable",
		"Reset or Block was called for {detail}, but such requests are limited by address, so no request is that client",
		"check the id, or reach those requests with Limiter.IP"},
	ChargedTwice: {"charged-twice",
		"one request passed the limiter twice and paid each time, so such requests get half the limit",
		"mount it on the router or on the route, not both; leave out requests that are routed again, as by Gin's HandleContext, " +
			"with weir.WithSkip; to charge extra on purpose, mount limiter.Costing(n)"},
	builtPerRequest: {"built-per-request",
		"{detail} builds a new limiter for each request, and each starts with a full budget, so nothing is limited",
		"call Throttle, New or Register once, at start-up, and use the result for every request"},
	calendarInMemory: {"calendar-in-memory",
		"a quota is kept in memory, so each restart hands out the period's quota again",
		"add weir.WithStore(store)"},
	calendarUnchecked: {"calendar-unchecked",
		"a quota is keyed on a header that is not checked, so each made-up value gets one, and is stored for up to two periods",
		`add weir.WithKnownKeys(isValidKey); if authentication runs first, add weir.WithoutFindings("keys-unchecked")`},
	LookupFailed: {"lookup-failed",
		"the rate lookup has failed or panicked, so clients keep their last rate, or have none of their own",
		"have the function given to weir.WithRateLookup log its errors, and return weir.Rate{} with no error for an id that is nobody's"},
	NotDurable: {"quota-not-durable",
		"the Redis that keeps a quota may evict keys or has no append-only file, so it can lose what no running process has seen",
		"set maxmemory-policy noeviction and appendonly yes, or keep quotas in SQL"},
	limiterUnrouted: {Code: "limiter-unrouted"},
}
