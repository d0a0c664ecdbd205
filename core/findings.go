package weir

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/weir/weir/core/internal/clientkey"
)

type code uint8

const (
	proxiesUndeclared code = iota
	keysUnchecked
	neverRegistered
	proxyIgnored
	chainShort
	chainJunk
	addressRewritten
	userNotAnID
	userNeverFound
	fieldNeverFound
	routeUnknown
	rateInvalid
	keysEvicted
	actorUnreachable
	chargedTwice
	builtPerRequest
	calendarInMemory
	calendarUnchecked
	meterSilent
	lookupFailed
	limiterUnrouted // reported by package weirconfig
	codeCount
)

var codeNames = [codeCount]string{
	proxiesUndeclared: "proxies-undeclared",
	keysUnchecked:     "keys-unchecked",
	neverRegistered:   "never-registered",
	proxyIgnored:      "proxy-ignored",
	chainShort:        "chain-short",
	chainJunk:         "chain-junk",
	addressRewritten:  "address-rewritten",
	userNotAnID:       "user-not-an-id",
	userNeverFound:    "user-never-found",
	fieldNeverFound:   "field-never-found",
	routeUnknown:      "route-unknown",
	rateInvalid:       "rate-invalid",
	keysEvicted:       "keys-evicted",
	actorUnreachable:  "actor-unreachable",
	chargedTwice:      "charged-twice",
	builtPerRequest:   "built-per-request",
	calendarInMemory:  "calendar-in-memory",
	calendarUnchecked: "calendar-unchecked",
	meterSilent:       "meter-silent",
	lookupFailed:      "lookup-failed",
	limiterUnrouted:   "limiter-unrouted",
}

type codeSet uint32

func (c code) set() codeSet       { return 1 << c }
func (s codeSet) has(c code) bool { return s&c.set() != 0 }

// advice is the text of a finding. It never quotes a request: that would let
// an outsider write to the log, or advise the operator.
type advice struct {
	message, fix string
}

// A chart has the advice for each code that applies.
type chart [codeCount]*advice

func (a *advice) finding(c code, limiter string) Finding {
	return Finding{Code: codeNames[c], Limiter: limiter, Message: a.message, Fix: a.fix}
}

const declareProxies = "add weir.WithTrustedProxies(n), counting n from your own deployment and never from a request's headers, " +
	"which anyone can forge; with no proxy, add weir.WithTrustedProxies(0)"

// examine returns what is wrong with the settings themselves.
func examine(s *settings) (found chart) {
	if s.rate.plan.Calendars != nil {
		found = examineForCalendar(s)
	}
	if !s.inProduction() {
		return found
	}
	if s.kind != clientkey.Everyone && (s.kind != clientkey.Custom || s.reading == bodyField) && !s.proxy.Declared() {
		found[proxiesUndeclared] = &advice{
			"the limiter can key on an address but was not told about proxies; behind one, all clients share its budget",
			declareProxies,
		}
	}
	if s.kind == clientkey.Header && s.knownKey == nil {
		found[keysUnchecked] = &advice{
			fmt.Sprintf("unless authentication runs first, each made-up value of %s gets a fresh budget", s.header),
			`add weir.WithKnownKeys(isValidKey); if authentication does run first, add weir.WithoutFindings("keys-unchecked")`,
		}
	}
	return found
}

// examineForCalendar returns what is wrong with the settings for a client on a Calendar.
func examineForCalendar(s *settings) (found chart) {
	if s.store == nil {
		found[calendarInMemory] = &calendarInMemoryAdvice
	}
	if s.kind == clientkey.Header && s.knownKey == nil && !s.silenced.has(keysUnchecked) {
		found[calendarUnchecked] = &calendarUncheckedAdvice
	}
	return found
}

func (s *settings) inProduction() bool {
	if s.production != nil {
		return *s.production
	}
	env := strings.ToLower(strings.TrimSpace(os.Getenv("APP_ENV")))
	return slices.Contains([]string{"production", "prod", "staging"}, env) || os.Getenv("GIN_MODE") == "release"
}

var (
	neverRegisteredAdvice = advice{
		"the limiter was defined but never registered, so it limits nothing",
		"end the definition with .MustRegister()",
	}
	calendarInMemoryAdvice = advice{
		"a Calendar is kept in memory, so each restart hands out the period's quota again",
		"add weir.WithStore(store)",
	}
	calendarUncheckedAdvice = advice{
		"a Calendar is keyed on a header that is not checked, so each made-up value gets a quota, and is stored for up to two periods",
		`add weir.WithKnownKeys(isValidKey); if authentication runs first, add weir.WithoutFindings("keys-unchecked")`,
	}
	meterSilentAdvice = advice{
		"WithMeter has not had a report on any request, so every estimate stands",
		"call weir.Meter with the request's context and the same unit; an adapter of your own must pass on Pending.Context",
	}
	lookupFailedAdvice = advice{
		"the rate lookup has failed or panicked, so clients keep their last rate, or have none of their own",
		"have the function given to weir.WithRateLookup log its errors, and return weir.Rate{} with no error for an id that is nobody's",
	}
	userNeverFoundAdvice = advice{
		"ByUser has not found a user on any request, so every client is limited by address",
		"mount the limiter after authentication, and there call the adapter's SetUser; or add weir.WithUser(fn)",
	}
	fieldNeverFoundAdvice = advice{
		"no request's body has had the field that is the limiter's key, so every client is limited by address",
		"spell the field's name as your clients send it, at the top level of the body",
	}
	routeUnknownAdvice = advice{
		"WithPerRoute has not seen a route on any request, so all routes share one budget",
		"in Echo, mount the limiter with Use, not Pre; around a ServeMux, use weirhttp.Routes(mux).Limit(limiter)",
	}
)
