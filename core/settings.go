package weir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/core/internal/backend"
	"github.com/weir/weir/core/internal/breaker"
	"github.com/weir/weir/core/internal/clientip"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/doctor"
	"github.com/weir/weir/core/internal/line"
	"github.com/weir/weir/core/internal/lookup"
	"github.com/weir/weir/core/internal/rates"
)

// An Option changes a setting of a limiter. A later option replaces an earlier
// one of its kind, unless it says that they add up. A wrong value is reported
// by [New], not by the function that makes the Option.
type Option func(*settings) error

// settings are a limiter's rate and options. Once in use they never change, so
// that a request sees all of a Reconfigure or none of it.
type settings struct {
	rate      *rates.Prepared
	observers []func(Event)
	onCharge  []func(context.Context, Charge)
	anonymous *rates.Prepared // nil for no rate of their own
	shadow    bool
	blockFor  time.Duration
	counts    func(status int) bool
	queue     *line.Queue // nil for none
	rateFor   func(Request) Rate
	lookup    *rateLookup
	lookedUp  *lookup.Cache[rates.Prepared] // set by the engine, if there is a lookup
	costFunc  func(Request) int
	meter     string
	skips     []func(Request) bool
	exempt    clientip.Networks

	source   clientkey.Source
	plainIDs clientkey.Kinds // those whose ids are keys as they stand
	keyFunc  func(Request) string
	knownKey func(string) bool
	keyRate  func(key string) Rate
	further  []*settings // of AndBy, of which only the keys count
	userKey  any
	userFunc func(Request) string
	perRoute bool
	proxy    clientip.Resolver
	ipv6Bits int
	// inUserFunc is what userFunc sees: with no userFunc, so that it can call User.
	inUserFunc *settings

	styles               HeaderStyle // a set
	responder            func(http.ResponseWriter, Request, Decision)
	unavailableResponder func(http.ResponseWriter, Request, Decision)
	headerFunc           func(http.Header, Decision)
	delegateBody         bool

	store        Store
	panel        *breaker.Panel // the store's
	failure      FailurePolicy
	storeTimeout time.Duration // 0 for the store's
	maxKeys      int

	name       string
	now        func() time.Time
	logger     *slog.Logger
	production *bool
	silenced   []string
	fixes      map[string]string
}

// newSettings returns settings even with an error, for their name.
func newSettings(rate Rate, defaults, opts []Option) (*settings, error) {
	s := &settings{ipv6Bits: 64, styles: XRateLimit, maxKeys: 1 << 20}
	if err := s.applyOver(defaults, opts); err != nil {
		return s, err
	}
	var err error
	if s.rate, err = rate.rules.Prepare(); err != nil {
		return s, err
	}
	if s.proxy.DeclaresNone() && s.proxy.Networks != nil {
		return s, errors.New("WithTrustedProxies(0) says that there are no proxies, but WithTrustedNetworks names some; drop one")
	}
	if !s.proxy.Declared() {
		const fix = "WithTrustedProxies or WithTrustedNetworks; WithTrustedProxies(0) declares that there are no proxies"
		if s.proxy.Header != "" {
			return s, errors.New("WithProxyHeader(" + s.proxy.Header + ") needs " + fix)
		}
		if s.exempt != nil {
			return s, errors.New("WithExempt could exempt everyone behind a proxy, so it needs " + fix)
		}
	}
	if s.anonymous == nil && s.knownKey != nil && s.source.Kind == clientkey.Header && s.rate.Plan.Quotas != nil {
		_ = WithAnonymous(Deny())(s) // or a revoked key would get a fresh quota at each address
	}
	s.proxy.Header = cmp.Or(s.proxy.Header, "X-Forwarded-For")
	s.plainIDs = s.source.PlainKinds()
	if s.userFunc != nil {
		s.inUserFunc = &settings{proxy: s.proxy}
	}
	return s, nil
}

// A rateLookup is the arguments of one call to WithRateLookup.
type rateLookup struct {
	find func(ctx context.Context, id string) (Rate, error)
	ttl  time.Duration
}

// applyOver applies a registry's defaults and then a limiter's own options,
// where those need more than that the later wins.
func (s *settings) applyOver(defaults, opts []Option) error {
	defaultsErr := s.apply(defaults)
	knownKey, anonymous, proxy := s.knownKey, s.anonymous, s.proxy
	s.knownKey, s.anonymous, s.proxy = nil, nil, clientip.Resolver{Header: proxy.Header}
	blockFor, rateFor, rateLookup := s.blockFor, s.rateFor, s.lookup
	s.blockFor, s.rateFor, s.lookup = 0, nil, nil
	if err := errors.Join(defaultsErr, s.apply(opts)); err != nil {
		return err
	}
	// Blocks and plans are for one client, and a Global limiter has none.
	switch {
	case s.source.Kind != clientkey.Everyone:
		if s.blockFor, s.lookup = cmp.Or(s.blockFor, blockFor), cmp.Or(s.lookup, rateLookup); s.rateFor == nil {
			s.rateFor = rateFor
		}
	case s.blockFor > 0:
		return fmt.Errorf("WithBlockFor(%v) with Global would block everyone at the first refusal; drop one", s.blockFor)
	case s.rateFor != nil:
		return errors.New("WithRateFor with Global would let one client's plan set everyone's rate; drop one")
	case s.lookup != nil:
		return errors.New("WithRateLookup with Global has no client to look up; drop one")
	}
	s.proxy.Inherit(proxy)

	if s.source.Kind != clientkey.Address && s.source.Kind != clientkey.Everyone {
		s.anonymous = cmp.Or(s.anonymous, anonymous)
	} else if s.anonymous != nil {
		return errors.New("WithAnonymous is for requests that lack a user or a key, so it needs a limiter that keys on one")
	}
	// Default known keys are for whichever limiters have a header key.
	if s.knownKey == nil {
		s.knownKey = knownKey
	} else if s.source.Kind != clientkey.Header {
		return errors.New("WithKnownKeys checks header values, so it needs ByHeader or ByBearer")
	}
	return nil
}

func (s *settings) apply(opts []Option) error {
	var errs []error
	for _, opt := range opts {
		if opt == nil {
			errs = append(errs, errors.New("an Option is nil"))
			continue
		}
		errs = append(errs, opt(s))
	}
	return errors.Join(errs...)
}

// canKeep returns an error for a rate, which may be nil, whose quota a restart would hand out again.
func (s *settings) canKeep(rate *rates.Prepared) error {
	if rate == nil || !rate.Lasting || s.store != nil || slices.Contains(s.silenced, "calendar-in-memory") {
		return nil
	}
	return fmt.Errorf(`rate %v needs a store, or each restart hands it out again; add WithStore, `+
		`or WithoutFindings("calendar-in-memory") if that is meant`, rate)
}

func (s *settings) canKeepOwn() error { return cmp.Or(s.canKeep(s.rate), s.canKeep(s.anonymous)) }

// blockOnRefusal is the block that a refusal starts.
func (s *settings) blockOnRefusal() int64 {
	if s.counts != nil {
		return 0
	}
	return int64(s.blockFor)
}

func (s *settings) readsBody() bool {
	return s.source.Reading == clientkey.BodyField || slices.ContainsFunc(s.further, (*settings).readsBody)
}

// blockOnCount reports whether it is counted responses that start a block.
func (s *settings) blockOnCount() bool { return s.counts != nil && s.blockFor > 0 }

func (s *settings) log() *slog.Logger {
	if s.logger == nil {
		return slog.Default()
	}
	return s.logger
}

func (s *settings) timeout() time.Duration {
	if timed, ok := s.store.(TimedStore); ok && s.storeTimeout == 0 && timed.DefaultTimeout() > 0 {
		return timed.DefaultTimeout()
	}
	return cmp.Or(s.storeTimeout, 100*time.Millisecond)
}

func (s *settings) forDoctor() *doctor.Profile {
	return &doctor.Profile{
		Limiter: s.name, Logger: s.log, Silenced: s.silenced, Fixes: s.fixes, Production: s.production,
		Terms: []string{
			"{key}", s.source.String(), "{finder}", s.source.Kind.Finder(), "{header}", s.source.Header, "{max keys}", strconv.Itoa(s.maxKeys),
			"{proxy header}", s.proxy.Header, "{proxies}", strconv.Itoa(max(s.proxy.Count, 1)),
		},
		ProxiesUndeclared: s.source.Kind != clientkey.Everyone && (s.source.Kind != clientkey.Custom || s.source.Reading == clientkey.BodyField) && !s.proxy.Declared(),
		KeysUnchecked:     s.source.Kind == clientkey.Header && s.knownKey == nil,
		InMemory:          s.store == nil, HasCalendar: s.rate.Plan.Quotas != nil,
	}
}

func (s *settings) forBackend() backend.Settings {
	return backend.Settings{
		MaxKeys: s.maxKeys, Policy: backend.Policy(s.failure), Timeout: s.timeout(), Logger: s.log,
		Attributes: []slog.Attr{slog.String("limiter", s.name), slog.String("policy", s.failure.String())},
	}
}

// nilFunc is the error, if any, of an option that was given a function.
func nilFunc(option string, isNil bool) error {
	if isNil {
		return errors.New(option + ": the function is nil")
	}
	return nil
}
