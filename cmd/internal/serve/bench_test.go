package serve

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/cmd/internal/proxy"
	weirconfig "github.com/weir/weir/config"
)

// benchStreams returns a function that opens a stream from app, under /metered or /plain.
func benchStreams(b *testing.B, app http.HandlerFunc) func(kind string) io.ReadCloser {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	server := httptest.NewServer(app)
	b.Cleanup(server.Close)
	file, logger := filepath.Join(b.TempDir(), "limits.yaml"), slog.New(slog.DiscardHandler)
	check(os.WriteFile(file, []byte(`
limiters: {requests: {rate: 1000000000/s}, tokens: {rate: 1000000000/s, meter: tokens}}
routes: {/plain/: requests, /metered/: {limiter: tokens, cost: estimate}}`), 0o600))
	limits, err := weirconfig.Load(file, codeFor(settings{}, logger))
	check(err)
	upstream, err := proxy.ParseUpstream(server.URL)
	check(err)
	forward := proxy.New(proxy.Settings{Upstream: upstream, TrustsPeer: limits.TrustsProxy, Logger: logger})
	public, err := listen("127.0.0.1:0", newFront(limits, forward.Forward, false), usualTimeouts, logger)
	check(err)
	go func() { _ = public.serve() }()
	b.Cleanup(public.close)
	return func(kind string) io.ReadCloser {
		res, err := http.Post(fmt.Sprint("http://", public.addr(), "/", kind, chat), "application/json", strings.NewReader(`{"stream":true}`))
		check(err)
		return res.Body
	}
}

// BenchmarkEvents reports the events a second of a metered stream, as a share of an unmetered
// one's. In "paced" each event is sent once the last has arrived; in "flooded" none waits.
func BenchmarkEvents(b *testing.B) {
	const events = 2000
	for _, pace := range []string{"paced", "flooded"} {
		b.Run(pace, func(b *testing.B) {
			arrived := make(chan struct{}, events)
			open := benchStreams(b, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				for range events {
					if sendNow(w, chatChunk); pace == "paced" {
						<-arrived
					}
				}
			})
			seconds := func(kind string) float64 {
				start, stream, event := time.Now(), open(kind), make([]byte, len(chatChunk))
				defer stream.Close()
				for i := 0; pace == "paced" && i < events; i++ {
					if _, err := io.ReadFull(stream, event); err != nil {
						b.Fatal(err)
					}
					arrived <- struct{}{}
				}
				_, _ = io.Copy(io.Discard, stream)
				return time.Since(start).Seconds()
			}
			var shares, rates []float64
			for b.Loop() {
				plain, metered := seconds("plain"), seconds("metered")
				shares, rates = append(shares, 100*plain/metered), append(rates, events/metered)
			}
			b.ReportMetric(slices.Sorted(slices.Values(shares))[len(shares)/2], "%-of-unmetered")
			b.ReportMetric(slices.Sorted(slices.Values(rates))[len(rates)/2], "events/s")
		})
	}
}

// BenchmarkOpenStreams reports the memory of each of 1,000 streams, with that of both its ends.
func BenchmarkOpenStreams(b *testing.B) {
	const streams = 1000
	inUse := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // pools last one collection
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc + m.StackInuse)
	}
	for _, kind := range []string{"plain", "metered"} {
		b.Run(kind, func(b *testing.B) {
			open := benchStreams(b, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				sendNow(w, chatChunk)
				hold(r, nil)
			})
			for b.Loop() {
				before, all := inUse(), []io.ReadCloser{}
				for range streams {
					stream := open(kind)
					_, _ = io.ReadFull(stream, make([]byte, len(chatChunk)))
					all = append(all, stream)
				}
				b.ReportMetric((inUse()-before)/streams/1000, "kB/stream")
				for _, stream := range all {
					stream.Close()
				}
			}
		})
	}
}
