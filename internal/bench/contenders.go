package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/didip/tollbooth/v8"
	tolllimiter "github.com/didip/tollbooth/v8/limiter"
	chimiddleware "github.com/go-chi/chi/v5/middleware"
	"github.com/go-chi/httprate"
	echomiddleware "github.com/labstack/echo/v4/middleware"
	"github.com/sethvargo/go-limiter/httplimit"
	"github.com/sethvargo/go-limiter/memorystore"
	"github.com/throttled/throttled/v2"
	"github.com/throttled/throttled/v2/store/memstore"
	ulule "github.com/ulule/limiter/v3"
	ululehttp "github.com/ulule/limiter/v3/drivers/middleware/stdlib"
	ululememory "github.com/ulule/limiter/v3/drivers/store/memory"
	"golang.org/x/time/rate"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

const (
	weirBucket  = "Weir bucket"
	weirWindow  = "Weir window"
	noLimiter   = "no limiter"
	sameHeaders = noLimiter + ", Weir's response"
)

func isWeir(name string) bool { return strings.HasPrefix(name, "Weir") }
func isPeer(name string) bool { return !isWeir(name) && !strings.HasPrefix(name, noLimiter) }

// A quota is what every contender in a table is set to. Zero fields leave a
// contender's own default.
type quota struct {
	limit      int
	per        time.Duration
	maxKeys    int
	sweepEvery time.Duration
}

var (
	// ample is never reached by a crowd.
	ample = quota{limit: 1_000_000, per: time.Hour}
	// vast is never reached by one client.
	vast = quota{limit: 1_000_000_000, per: time.Hour}
	// scarce is soon spent, and none of it returns during a table.
	scarce = quota{limit: 5, per: 24 * time.Hour}
)

// lasting has room for n clients, and keeps a single hit for longer than a run.
func lasting(n int) quota { return quota{limit: 10_000, per: 365 * 24 * time.Hour, maxKeys: n} }

// exact is lasting, at the largest limit at which Weir's window records each hit apart.
func exact(n int) quota {
	q := lasting(n)
	q.limit = 100
	return q
}

func (q quota) perSecond() float64 { return float64(q.limit) / q.per.Seconds() }
func (q quota) bucket() weir.Rate  { return weir.Bucket(q.limit, q.per, 0) }
func (q quota) window() weir.Rate  { return weir.Window(q.limit, q.per) }

// A limiter is a contender set to a quota. It lacks the functions that the
// contender has no counterpart for.
type limiter struct {
	take  func(key string) (allowed bool)
	wrap  func(http.Handler) http.Handler
	held  func() (keys int)
	close func()
}

// holds returns an error if l can tell that it has other than n clients.
func (l limiter) holds(name string, n int) error {
	if l.held != nil && l.held() != n {
		return fmt.Errorf("%s holds %d clients of %d", name, l.held(), n)
	}
	return nil
}

func (l limiter) stop() {
	if l.close != nil {
		l.close()
	}
}

// A contender is a limiter in memory, set up as its README advises. Where a
// quicker setup does the same job, that takes part as well.
type contender struct {
	name   string
	new    func(quota) limiter
	capped bool // it honours quota.maxKeys
	sweeps bool // it frees idle clients
}

var contenders = []contender{
	{name: weirBucket, new: func(q quota) limiter { return newWeir(q, q.bucket()) }, capped: true, sweeps: true},
	{name: weirWindow, new: func(q quota) limiter { return newWeir(q, q.window()) }, capped: true, sweeps: true},
	{name: "httprate", new: newHTTPRate},
	{name: "httprate, keyed on RemoteAddr", new: newHTTPRateDirect},
	{name: "go-limiter", new: newGoLimiter, sweeps: true},
	{name: "ulule/limiter", new: newUlule, sweeps: true},
	{name: "throttled", new: func(q quota) limiter { return newThrottled(q, cmp.Or(q.maxKeys, 65536)) }, capped: true},
	{name: "throttled, no key cap", new: func(q quota) limiter { return newThrottled(q, 0) }},
	{name: "tollbooth", new: newTollbooth},
	{name: "Echo's limiter", new: newEchoStore, sweeps: true},
	{name: "x/time/rate in a sync.Map", new: newXRate},
}

func (b *bench) contenders() []contender {
	return filter(contenders, func(c contender) bool { return b.includes(c.name) })
}

// deciders returns the contenders that can decide without a request.
func (b *bench) deciders() []contender {
	return filter(b.contenders(), func(c contender) bool {
		l := c.new(ample)
		defer l.stop()
		return l.take != nil
	})
}

var (
	background = context.Background()
	quiet      = weir.WithLogger(slog.New(slog.DiscardHandler))
)

func newWeir(q quota, r weir.Rate, opts ...weir.Option) limiter {
	opts = append(opts, quiet)
	if q.maxKeys > 0 {
		opts = append(opts, weir.WithMaxKeys(q.maxKeys))
	}
	l := weir.MustNew(r, opts...)
	return limiter{
		take: func(key string) bool {
			d, err := l.Key(key).Take(background, 1)
			return err == nil && d.Allowed
		},
		wrap: weirhttp.Limit(l),
		held: func() int { return l.Status().Keys },
	}
}

func newHTTPRate(q quota) limiter {
	limit := httprate.LimitBy(q.limit, q.per, func(r *http.Request) (string, error) {
		return httprate.CanonicalizeIP(chimiddleware.GetClientIP(r.Context())), nil
	})
	// Its only call that decides takes a request. With no headers to write, it
	// reads nothing but the context.
	bare := httprate.NewRateLimiter(q.limit, q.per, httprate.WithResponseHeaders(httprate.ResponseHeaders{}))
	w, r := newWriter(), new(http.Request)
	return limiter{
		take: func(key string) bool { return !bare.OnLimit(w, r, key) },
		wrap: func(next http.Handler) http.Handler { return chimiddleware.ClientIPFromRemoteAddr(limit(next)) },
	}
}

// newHTTPRateDirect spares httprate the copy of the request that chi's
// ClientIPFromRemoteAddr makes.
func newHTTPRateDirect(q quota) limiter {
	return limiter{wrap: httprate.LimitBy(q.limit, q.per, func(r *http.Request) (string, error) {
		ip, _, err := net.SplitHostPort(r.RemoteAddr)
		return httprate.CanonicalizeIP(ip), err
	})}
}

func newGoLimiter(q quota) limiter {
	store := must(memorystore.New(&memorystore.Config{
		Tokens: uint64(q.limit), Interval: q.per, SweepInterval: q.sweepEvery, SweepMinTTL: q.sweepEvery,
	}))
	return limiter{
		take: func(key string) bool {
			_, _, _, ok, err := store.Take(background, key)
			return err == nil && ok
		},
		wrap:  must(httplimit.NewMiddleware(store, httplimit.IPKeyFunc())).Handle,
		close: func() { _ = store.Close(background) },
	}
}

func newUlule(q quota) limiter {
	l := ululeInMemory(q)
	return limiter{
		take: func(key string) bool {
			c, err := l.Get(background, key)
			return err == nil && !c.Reached
		},
		wrap: ululehttp.NewMiddleware(l).Handler,
	}
}

func ululeInMemory(q quota) *ulule.Limiter {
	store := ululememory.NewStoreWithOptions(ulule.StoreOptions{
		Prefix: ulule.DefaultPrefix, CleanUpInterval: cmp.Or(q.sweepEvery, ulule.DefaultCleanUpInterval),
	})
	return ulule.New(store, ulule.Rate{Limit: int64(q.limit), Period: q.per})
}

func newThrottled(q quota, maxKeys int) limiter {
	l := must(throttled.NewGCRARateLimiterCtx(must(memstore.NewCtx(maxKeys)),
		throttled.RateQuota{MaxRate: throttled.PerDuration(q.limit, q.per), MaxBurst: q.limit - 1}))
	// By default it fails a request that loses ten races, as some do on a hot key.
	l.SetMaxCASAttemptsLimit(math.MaxInt)
	middleware := &throttled.HTTPRateLimiterCtx{RateLimiter: l, VaryBy: &throttled.VaryBy{RemoteAddr: true}}
	return limiter{
		take: func(key string) bool {
			limited, _, err := l.RateLimitCtx(background, key, 1)
			return err == nil && !limited
		},
		wrap: middleware.RateLimit,
	}
}

func newTollbooth(q quota) limiter {
	l := tollbooth.NewLimiter(q.perSecond(), nil).SetBurst(q.limit).SetIPLookup(tolllimiter.IPLookup{Name: "RemoteAddr"})
	return limiter{
		take: func(key string) bool { return !l.LimitReached(key) },
		wrap: func(next http.Handler) http.Handler { return tollbooth.LimitHandler(l, next) },
	}
}

// newEchoStore has no wrap: Echo's middleware runs only in Echo, where the
// routers section measures it.
func newEchoStore(q quota) limiter {
	store := echoStore(q)
	return limiter{take: func(key string) bool {
		ok, err := store.Allow(key)
		return err == nil && ok
	}}
}

func echoStore(q quota) *echomiddleware.RateLimiterMemoryStore {
	return echomiddleware.NewRateLimiterMemoryStoreWithConfig(echomiddleware.RateLimiterMemoryStoreConfig{
		Rate: rate.Limit(q.perSecond()), Burst: q.limit, ExpiresIn: q.sweepEvery,
	})
}

// newXRate is the limiter that people write for themselves.
func newXRate(q quota) limiter {
	var clients sync.Map
	perSecond := q.perSecond()
	find := func(key string) *rate.Limiter {
		l, ok := clients.Load(key)
		if !ok {
			l, _ = clients.LoadOrStore(key, rate.NewLimiter(rate.Limit(perSecond), q.limit))
		}
		return l.(*rate.Limiter)
	}
	wrap := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ip, _, _ := net.SplitHostPort(r.RemoteAddr)
			l, now := find(ip), time.Now()
			allowed := l.AllowN(now, 1)
			whole, part := math.Modf(l.TokensAt(now))
			wait := int64(math.Ceil((1 - part) / perSecond))
			h := w.Header()
			h.Set("X-RateLimit-Limit", strconv.Itoa(q.limit))
			h.Set("X-RateLimit-Remaining", strconv.Itoa(int(whole)))
			h.Set("X-RateLimit-Reset", strconv.FormatInt(now.Unix()+wait, 10))
			if !allowed {
				h.Set("Retry-After", strconv.FormatInt(wait, 10))
				http.Error(w, "Too Many Requests", http.StatusTooManyRequests)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	return limiter{take: func(key string) bool { return find(key).Allow() }, wrap: wrap}
}
