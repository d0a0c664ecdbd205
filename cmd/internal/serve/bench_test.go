//go:build unix

package serve

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// benchStreams returns a function that opens a stream from app, under /metered or /plain.
func benchStreams(b *testing.B, app http.HandlerFunc) func(kind string) io.ReadCloser {
	weir := start(b, `
limiters: {requests: {rate: 1000000000/s}, tokens: {rate: 1000000000/s, meter: tokens}}
routes: {/plain/: requests, /metered/: {limiter: tokens, cost: estimate}}`, app)
	return func(kind string) io.ReadCloser {
		res, err := http.Post("http://"+weir.addr+"/"+kind+chat, "application/json", strings.NewReader(`{"stream":true}`))
		must(b, err)
		equal(b, "the status", res.StatusCode, http.StatusOK)
		return res.Body
	}
}

// cpuTime returns the seconds that this process has run, which others' load changes little.
func cpuTime(b *testing.B) float64 {
	var used syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func memoryInUse() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // pools last one collection
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc + m.StackInuse)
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
			seconds := func(kind string) (elapsed, cpu float64) {
				start, cpuBefore := time.Now(), cpuTime(b)
				stream, event := open(kind), make([]byte, len(chatChunk))
				defer stream.Close()
				for i := 0; pace == "paced" && i < events; i++ {
					if _, err := io.ReadFull(stream, event); err != nil {
						b.Fatal(err)
					}
					arrived <- struct{}{}
				}
				_, _ = io.Copy(io.Discard, stream)
				return time.Since(start).Seconds(), cpuTime(b) - cpuBefore
			}
			var shares, cpuShares, rates []float64
			for b.Loop() {
				plain, plainCPU := seconds("plain")
				metered, meteredCPU := seconds("metered")
				shares, cpuShares = append(shares, 100*plain/metered), append(cpuShares, 100*plainCPU/meteredCPU)
				rates = append(rates, events/metered)
			}
			b.ReportMetric(median(shares), "%-of-unmetered")
			b.ReportMetric(median(cpuShares), "%-by-CPU-time")
			b.ReportMetric(median(rates), "events/s")
		})
	}
}

// BenchmarkOpenStreams reports the memory of each of 1,000 streams, with that of both its ends.
func BenchmarkOpenStreams(b *testing.B) {
	const streams = 1000
	for _, kind := range []string{"plain", "metered"} {
		b.Run(kind, func(b *testing.B) {
			open := benchStreams(b, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				sendNow(w, chatChunk)
				hold(r, nil)
			})
			for b.Loop() {
				before, all := memoryInUse(), []io.ReadCloser{}
				for range streams {
					stream := open(kind)
					_, _ = io.ReadFull(stream, make([]byte, len(chatChunk)))
					all = append(all, stream)
				}
				b.ReportMetric((memoryInUse()-before)/streams/1000, "kB/stream")
				for _, stream := range all {
					stream.Close()
				}
			}
		})
	}
}

// BenchmarkHeldBodies reports the memory that 24 uploads of 30 MiB hold, each under its own key
// and short of its last byte.
func BenchmarkHeldBodies(b *testing.B) {
	const uploads, length = 24, 30 << 20
	body := make([]byte, length)
	for _, kind := range []string{"customer", "stranger"} {
		b.Run(kind, func(b *testing.B) {
			weir := start(b, `
limiters: {tokens: {rate: 1000 total, key: bearer, keys_file: keys.txt, meter: tokens}}
routes: {/: {limiter: tokens, cost: estimate}}`, standIn, func(s *settings) {
				var keys []byte
				for i := range uploads {
					keys = fmt.Appendln(keys, fmt.Sprint("sk-customer-", i))
				}
				must(b, os.WriteFile(filepath.Join(filepath.Dir(s.file), "keys.txt"), keys, 0o600))
			})
			for b.Loop() {
				before, all := memoryInUse(), []wire{}
				for i := range uploads {
					conn := weir.dial(fmt.Sprintf("POST %s HTTP/1.1\nHost: a\nAuthorization: Bearer sk-%s-%d\nContent-Length: %d\n\n", chat, kind, i, length+1))
					_, _ = conn.Write(body) // it fails for one that is refused
					all = append(all, conn)
				}
				b.ReportMetric((memoryInUse()-before)/(1<<20), "MiB")
				for _, conn := range all {
					_ = conn.CloseWrite() // one that was refused is closed already
					conn.awaitClose()
				}
			}
		})
	}
}
