package serve

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// metered estimates 100 tokens. /left shows the budget, at a cost of one. Once the place
// is free, the cost has been charged.
const metered = `
limiters:
  place: {rate: 1 in flight, headers: []}
  tokens: {rate: 1000/h, meter: tokens, count_only: 2xx}
routes:
  "/": [place, {limiter: tokens, cost: 100}]
  "/left": [place, tokens]
  "/free": []`

func startMetered(t *testing.T, scheme string, app http.HandlerFunc, changes ...func(*settings)) *running {
	t.Helper()
	return startBefore(t, metered, strings.Replace(startApp(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/left" {
			app(w, r)
		}
	}), "http", scheme, 1), changes...)
}

// spent waits for the one request to give back its place, and returns what it cost.
func (r *running) spent() int {
	r.t.Helper()
	var got answer
	eventually(r.t, "the place to be free", func() bool {
		got = r.get("/left")
		return got.StatusCode == http.StatusOK
	})
	left, err := strconv.Atoi(got.Header.Get("X-Ratelimit-Remaining"))
	must(r.t, err)
	return 999 - left
}

func TestTheUpstreamReportsCosts(t *testing.T) {
	for name, c := range map[string]struct {
		header, trailer []string
		announced       bool
		want            int
	}{
		"none":              {want: 100},
		"header":            {header: []string{"tokens=234"}, want: 234},
		"free":              {header: []string{"tokens=0"}, want: 0},
		"trailer":           {trailer: []string{"tokens=7"}, want: 7},
		"announced trailer": {trailer: []string{"tokens=7"}, announced: true, want: 7},
		"only announced":    {announced: true, want: 100},
		"several":           {header: []string{"images=9, tokens = 1,", "tokens=20"}, trailer: []string{"tokens=300"}, want: 321},
		"another unit":      {header: []string{"images=9"}, want: 100},
		"malformed":         {header: []string{"tokens=-5, tokens=1.5, 12"}, want: 100},
	} {
		for version, scheme := range map[int]string{1: "http", 2: "h2c"} {
			t.Run(name+" over "+scheme, func(t *testing.T) {
				weir := startMetered(t, scheme, func(w http.ResponseWriter, _ *http.Request) {
					w.Header()["Weir-Meter"] = c.header
					prefix := http.TrailerPrefix
					if c.announced {
						w.Header().Set("Trailer", "Weir-Meter")
						prefix = ""
					}
					sendNow(w, "hello")
					if delete(w.Header(), "Weir-Meter"); c.trailer != nil {
						w.Header()[prefix+"Weir-Meter"] = c.trailer
					}
				})
				for _, path := range []string{"/", "/free"} {
					got := weir.do(version, weir.request("GET", path, nil))
					if seen := fmt.Sprint(got.Header, got.Trailer); got.body != "hello" || strings.Contains(seen, "Meter") {
						t.Errorf("the client of %s got %q with %s", path, got.body, seen)
					}
				}
				equal(t, "the cost", weir.spent(), c.want)
				equal(t, "a warning", strings.Contains(weir.logged(), "Weir-Meter was ignored"), name == "malformed")
			})
		}
	}
}

func TestAClientCannotReportItsOwnCost(t *testing.T) {
	weir := startMetered(t, "http", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header()["Weir-Meter"] = slices.Concat(r.Header["Weir-Meter"], r.Header["Weir_meter"], r.Trailer["Weir-Meter"])
	})
	read(t, weir.dial("POST / HTTP/1.1\nHost: a\nWeir-Meter: tokens=1\nweir_meter: tokens=1\nTransfer-Encoding: chunked\n"+
		"Trailer: Sum, Weir-Meter\n\n1\na\n0\nSum: 1\nWeir-Meter: tokens=1\n\n").response())
	equal(t, "the cost", weir.spent(), 100)
}

func TestAStatusThatDoesNotCountIsFree(t *testing.T) {
	weir := startMetered(t, "http", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	equal(t, "the status", weir.get("/").StatusCode, 502)
	equal(t, "the cost", weir.spent(), 0)
}

// hangUp sends a request, and goes away once the application has it.
func (r *running) hangUp(version int, body io.Reader, arrived <-chan struct{}, readFirst string) {
	r.t.Helper()
	req := r.request("POST", "/", body)
	if readFirst != "" {
		res := r.open(version, req)
		expect(r.t, res.Body, readFirst)
		res.Body.Close()
		return
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	transport := r.transport(version)
	go func() { _, _ = transport.RoundTrip(req.WithContext(ctx)) }()
	await(r.t, "the request to arrive", arrived)
}

// noticing is ample time for a hang-up to reach the upstream, if it is passed on.
const noticing = 50 * time.Millisecond

func TestHangingUpIsNoWayToAvoidPaying(t *testing.T) {
	for name, c := range map[string]struct {
		first      string // what the client reads
		unfinished bool   // whether it leaves its body open
	}{"before the answer": {}, "during the stream": {first: "one"}, "with the body unfinished": {"one", true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inEachVersion(t, func(t *testing.T, version int) {
				arrived, finish := make(chan struct{}), make(chan struct{})
				weir := startMetered(t, []string{1: "http", 2: "h2c"}[version], func(w http.ResponseWriter, r *http.Request) {
					_ = http.NewResponseController(w).EnableFullDuplex()
					if close(arrived); c.first != "" {
						sendNow(w, c.first)
					}
					if hold(r, finish) {
						sendNow(w, strings.Repeat("more", 1<<18))
						w.Header().Set(http.TrailerPrefix+"Weir-Meter", "tokens=700")
					}
				})
				var body io.Reader
				if c.unfinished {
					unfinished, more := io.Pipe()
					defer more.Close()
					body = unfinished
				}
				weir.hangUp(version, body, arrived, c.first)
				time.Sleep(noticing)
				equal(t, "the status while it reads on", weir.get("/left").StatusCode, 429)
				close(finish)
				equal(t, "the cost", weir.spent(), 700)
			})
		})
	}
}

func TestReadingOnEnds(t *testing.T) {
	for name, c := range map[string]struct {
		linger time.Duration
		header http.Header
		want   int
	}{
		"at its limit, with the estimate":      {time.Millisecond, http.Header{"Weir-Meter": {"tokens=5"}}, 100},
		"at once if no trailer can be to come": {time.Hour, http.Header{"Weir-Meter": {"tokens=5"}, "Content-Length": {"9"}}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			weir := startMetered(t, "http", func(w http.ResponseWriter, r *http.Request) {
				for name, values := range c.header {
					w.Header()[name] = values
				}
				sendNow(w, "one")
				hold(r, nil)
			}, func(s *settings) { s.timeouts.linger = c.linger })
			weir.hangUp(1, nil, nil, "one")
			equal(t, "the cost", weir.spent(), c.want)
		})
	}
}

func TestAHangUpReachesTheApplicationIfNothingIsMetered(t *testing.T) {
	cancelled := make(chan struct{})
	weir := start(t, `limiters: {all: {rate: "9/calendar day, 1 in flight"}}`, func(w http.ResponseWriter, r *http.Request) {
		sendNow(w, "one")
		hold(r, nil)
		close(cancelled)
	})
	weir.hangUp(1, nil, nil, "one")
	await(t, "the application's request to end", cancelled)
}
