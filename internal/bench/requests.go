package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	weir "github.com/weir/weir/core"
)

// An agent is a kind of client, which decides the body of Weir's refusal.
type agent struct{ name, userAgent, accept string }

var (
	apiClient = agent{"an API client", "axios/1.7.9", "application/json, text/plain, */*"}
	curl      = agent{"curl", "curl/8.11.1", "*/*"}
	browser   = agent{
		"a browser", "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
		"text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7",
	}
)

const path = "/api/items"

func (a agent) header() http.Header {
	return http.Header{
		"User-Agent":      {a.userAgent},
		"Accept":          {a.accept},
		"Accept-Encoding": {"gzip, deflate, br"},
		"Accept-Language": {"en-US,en;q=0.9"},
		"Connection":      {"keep-alive"},
	}
}

// requests returns one request from each of manyClients addresses. They share
// their headers, which in a server have just been parsed and so are in cache.
func (a agent) requests() []*http.Request {
	header, requests := a.header(), make([]*http.Request, manyClients)
	for i := range requests {
		r := httptest.NewRequest(http.MethodGet, path, nil)
		r.RemoteAddr, r.Header = address(i)+":"+strconv.Itoa(40000+i), header
		requests[i] = r
	}
	return requests
}

// A writer is a response that is used again and again, so that a table shows
// the limiter's allocations and no others.
type writer struct {
	header http.Header
	status int
	body   []byte
}

func newWriter() *writer { return &writer{header: http.Header{}} }

func (w *writer) Header() http.Header { return w.header }

func (w *writer) WriteHeader(status int) {
	if w.status == 0 {
		w.status = status
	}
}

func (w *writer) Write(b []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	w.body = append(w.body, b...)
	return len(b), nil
}

// WriteString is here because net/http's own writer has it.
func (w *writer) WriteString(s string) (int, error) {
	w.WriteHeader(http.StatusOK)
	w.body = append(w.body, s...)
	return len(s), nil
}

func (w *writer) serve(h http.Handler, r *http.Request) {
	clear(w.header)
	w.status, w.body = 0, w.body[:0]
	h.ServeHTTP(w, r)
}

var okHandler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })

// An outcome is the answer that a table measures, and a quota that gives it.
type outcome struct {
	name    string
	quota   quota
	warmUps int // requests from each client before the first sample
	status  int
}

var (
	allAllowed = outcome{"allowed", ample, 1, http.StatusOK}
	allRefused = outcome{"refused", scarce, scarce.limit + 1, http.StatusTooManyRequests}
)

// job warms h up, and returns the work of serving a's requests. The writer
// holds the last response.
func (o outcome) job(name string, h http.Handler, a agent) (job, *writer, error) {
	w := newWriter()
	for _, r := range a.requests() {
		for i := range o.warmUps {
			w.serve(h, r)
			if i == 0 && w.status != http.StatusOK {
				return job{}, nil, fmt.Errorf("%s answered a client's first request with %d", name, w.status)
			}
		}
	}
	// New requests, or a map would compare the keys that it kept by pointer.
	requests := a.requests()
	return job{name, func(client int) bool {
		w.serve(h, requests[client])
		return w.status == o.status && len(w.body) > 0
	}}, w, nil
}

func (b *bench) allowed() error {
	return b.raceHTTP("Allowed request", "Through net/http middleware, with quota headers, from 1,024 clients.",
		allAllowed, apiClient, floor{bucket: 2.8, window: 2.8, limitsAllocs: true, allocs: 1})
}

func (b *bench) refused() error {
	return b.raceHTTP("Refused request", "With its headers and body, from 1,024 API clients. Weir negotiates JSON; the peers send fixed text.",
		allRefused, apiClient, floor{bucket: 2.1, window: 2.1})
}

func (b *bench) refusedBodies() error {
	for _, a := range []agent{curl, browser} {
		if err := b.raceHTTP("Refused request from "+a.name, "", allRefused, a, floor{}); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) raceHTTP(title, note string, o outcome, a agent, f floor) error {
	var jobs []job
	if o == allAllowed && b.includes(noLimiter) {
		j, _, err := o.job(noLimiter, okHandler, a)
		if err != nil {
			return err
		}
		jobs = append(jobs, j)
	}
	for _, c := range b.contenders() {
		l := c.new(o.quota)
		defer l.stop()
		if l.wrap == nil {
			continue
		}
		j, w, err := o.job(c.name, l.wrap(okHandler), a)
		if err != nil {
			return err
		}
		if w.header.Get("X-RateLimit-Remaining")+w.header.Get("RateLimit-Remaining") == "" {
			return fmt.Errorf("%s wrote no quota headers: %v", c.name, w.header)
		}
		jobs = append(jobs, j)
	}
	// A wait of over a minute adds a ninth header, which is one more than a small map of Go's holds.
	if name := weirWindow + ", short wait"; o == allRefused && b.includes(name) {
		j, _, err := o.job(name, newWeir(o.quota, weir.Window(o.quota.limit, time.Minute)).wrap(okHandler), a)
		if err != nil {
			return err
		}
		jobs = append(jobs, j)
	}
	results, err := b.race(jobs, load{manyClients, 1, b.turn})
	b.printRace(title, note, results, f)
	return err
}
