package proxy

import (
	"net/http"
	"slices"
	"strings"
	"sync"
)

const (
	allowOrigin      = "Access-Control-Allow-Origin"
	allowCredentials = "Access-Control-Allow-Credentials"
	exposeHeaders    = "Access-Control-Expose-Headers"

	quotaHeaders = "Retry-After, X-Should-Retry, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, RateLimit, RateLimit-Policy"

	// An application may allow any origin that a client makes up, so the memory holds at
	// most twice maxOrigins, each with maxGrant bytes of text.
	maxOrigins, maxGrant = 1024, 2048
)

// ForBrowsers goes around the limiters that stand before p. It gives the answers that
// are not the application's own the CORS headers without which a script sees only a
// network error. It also takes the body from a preflight, which few limiters count.
func (p *Proxy) ForBrowsers(limited http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header["Origin"]; origin != nil {
			p.origins.recall(origin[0]).give(w.Header())
		}
		if IsPreflight(r) && r.ContentLength != 0 {
			r = r.Clone(r.Context())
			r.Body, r.ContentLength, r.TransferEncoding, r.Trailer = http.NoBody, 0, nil, nil
			r.Header.Del("Content-Length")
			r.Header.Del("Expect")
		}
		limited.ServeHTTP(w, r)
	})
}

// IsPreflight reports whether r is a browser's question about another request.
func IsPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header["Origin"] != nil && r.Header["Access-Control-Request-Method"] != nil
}

// A grant is what the application has allowed an origin. It never changes.
type grant struct {
	origin, credentials, exposed []string // as the application gave them
	allExposed                   []string
}

var varyByOrigin = []string{"Origin"}

func (g *grant) give(h http.Header) {
	if g != nil {
		h[allowOrigin], h[exposeHeaders], h["Vary"] = g.origin, g.allExposed, varyByOrigin
		if g.credentials != nil {
			h[allowCredentials] = g.credentials
		}
	}
}

// origins remembers the grants of the origins that were seen last. It is safe for
// concurrent use, and the zero value is empty.
type origins struct {
	mu             sync.Mutex
	recent, former map[string]*grant
}

// recall returns nil for an origin that has no grant.
func (o *origins) recall(origin string) *grant {
	o.mu.Lock()
	defer o.mu.Unlock()
	g := o.recent[origin]
	if g == nil {
		if g = o.former[origin]; g != nil {
			o.keep(origin, g)
		}
	}
	return g
}

func (o *origins) keep(origin string, g *grant) {
	if o.recent == nil || len(o.recent) == maxOrigins {
		o.former, o.recent = o.recent, map[string]*grant{}
	}
	o.recent[strings.Clone(origin)] = g
}

// learn takes back from ours what was given there, since the application has answered
// with theirs. An answer with no grant ends none: any client can ask for such a page.
func (o *origins) learn(r *http.Request, ours, theirs http.Header) {
	origin := r.Header["Origin"]
	if origin == nil {
		return
	}
	for _, name := range [...]string{allowOrigin, allowCredentials, exposeHeaders, "Vary"} {
		delete(ours, name)
	}
	allowed, credentials, exposed := theirs[allowOrigin], theirs[allowCredentials], theirs[exposeHeaders]
	if g := o.recall(origin[0]); allowed == nil || g != nil && slices.Equal(g.origin, allowed) && slices.Equal(g.credentials, credentials) &&
		(slices.Equal(g.exposed, exposed) || IsPreflight(r)) {
		return
	}
	if len(strings.Join(slices.Concat(origin[:1], allowed, credentials, exposed), ", ")) > maxGrant {
		return
	}
	g := &grant{origin: own(allowed), credentials: own(credentials), exposed: own(exposed)}
	g.allExposed = []string{strings.Join(append(g.exposed, quotaHeaders), ", ")}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keep(origin[0], g)
}

// own returns a copy of lines that responses can share, since an append cannot write to it.
func own(lines []string) []string { return slices.Clip(slices.Clone(lines)) }
