// Package forwardauth answers another proxy's question whether a request may pass.
package forwardauth

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// An Asker is a kind of proxy. Only the headers that it is sure to set are believed,
// since it passes on the client's others.
type Asker struct {
	Name string
	// AsksTwice reports that it may ask again about one request.
	AsksTwice bool

	method, uri, host string // the headers; with no host, it is the question's own
	only403           bool   // any other refusal would become a 500
}

var askers = map[string]*Asker{
	"caddy":   {Name: "caddy", method: "X-Forwarded-Method", uri: "X-Forwarded-Uri", host: "X-Forwarded-Host"},
	"traefik": {Name: "traefik", method: "X-Forwarded-Method", uri: "X-Forwarded-Uri", host: "X-Forwarded-Host"},
	"nginx":   {Name: "nginx", method: "X-Original-Method", uri: "X-Original-Uri", only403: true, AsksTwice: true},
}

// Named returns the kind of proxy with that name.
func Named(name string) (*Asker, error) {
	if a := askers[strings.ToLower(strings.TrimSpace(name))]; a != nil {
		return a, nil
	}
	return nil, fmt.Errorf("want one of %s", strings.Join(slices.Sorted(maps.Keys(askers)), ", "))
}

// Handler gives judge the request that each question is about, with no body. Its answer
// is the proxy's: 200 to let the request pass.
func (a *Asker) Handler(judge http.Handler, logger *slog.Logger) http.Handler {
	var warn sync.Once
	return http.HandlerFunc(func(w http.ResponseWriter, question *http.Request) {
		if a.only403 {
			w = forbidding{w}
		}
		r, lacking := a.subject(question)
		switch {
		case lacking != "":
			warn.Do(func() {
				logger.Error("weir: a question lacks a header, so its request was refused; configure the proxy as docs/forward-auth.md shows",
					"proxy", a.Name, "header", lacking)
			})
			http.Error(w, "The proxy's question has no usable "+lacking+".", http.StatusInternalServerError)
		case r.URL == nil || r.URL.Opaque != "":
			http.Error(w, "The request's target is not a path.", http.StatusBadRequest)
		default:
			judge.ServeHTTP(w, r)
		}
	})
}

// subject returns the request that is asked about, or else the header that does not tell it.
func (a *Asker) subject(question *http.Request) (r *http.Request, lacking string) {
	r = question.WithContext(question.Context())
	for _, part := range [...]struct {
		header string
		value  *string
	}{{a.method, &r.Method}, {a.uri, &r.RequestURI}, {a.host, &r.Host}} {
		if values := r.Header[part.header]; len(values) == 1 {
			*part.value = values[0]
		} else if part.header != "" {
			return nil, part.header
		}
	}
	// The proxy's own entry stands for the peer, and stays in the header for trusted_proxies to count.
	chain := strings.Join(r.Header["X-Forwarded-For"], ",")
	peer, err := netip.ParseAddr(strings.TrimSpace(chain[strings.LastIndexByte(chain, ',')+1:]))
	if err != nil {
		return nil, "X-Forwarded-For"
	}
	r.URL, _ = url.ParseRequestURI(r.RequestURI) // nil if it is none
	r.RemoteAddr, r.Body, r.ContentLength = netip.AddrPortFrom(peer, 0).String(), http.NoBody, 0
	return r, ""
}

// forbidding turns each refusal into a 403, with the true status in a header.
type forbidding struct{ http.ResponseWriter }

func (w forbidding) WriteHeader(status int) {
	if status != http.StatusOK {
		w.Header().Set("Weir-Status", strconv.Itoa(status))
		status = http.StatusForbidden
	}
	w.ResponseWriter.WriteHeader(status)
}
