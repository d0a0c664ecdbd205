package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

// A floor is what Weir must reach in a table.
type floor struct {
	bucket, window float64 // times the speed of the fastest peer; 0 for no floor
	limitsAllocs   bool
	allocs         float64
}

// allocNoise is the share of an allocation that the timer, the sweep and the
// harness itself may add to each operation.
const allocNoise = 0.01

var peerModules = []string{
	"github.com/didip/tollbooth/v8", "github.com/gin-gonic/gin", "github.com/go-chi/chi/v5",
	"github.com/go-chi/httprate", "github.com/go-redis/redis_rate/v10", "github.com/gofiber/fiber/v3", "github.com/labstack/echo/v4",
	"github.com/labstack/echo/v5", "github.com/redis/go-redis/v9", "github.com/sethvargo/go-limiter",
	"github.com/throttled/throttled/v2", "github.com/ulule/limiter/v3", "golang.org/x/time",
}

func (b *bench) printSetting() {
	cpu := "Unknown processor"
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if m := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); m != nil {
		cpu = string(m[1])
	}
	fmt.Fprintf(b.out, "# Weir beside its peers\n\n%s, GOMAXPROCS %d, %s/%s, %s.\n",
		cpu, runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version())
	fmt.Fprintf(b.out, "Times are medians of %d interleaved samples of %v, unless a table says otherwise.\n", b.repeats, b.turn)
	fmt.Fprintln(b.out, "Speed is the fastest peer's time over the row's, the median of the rounds, so more is better.")
	if build, ok := debug.ReadBuildInfo(); ok {
		var versions []string
		for _, m := range build.Deps {
			if slices.Contains(peerModules, m.Path) {
				versions = append(versions, strings.TrimPrefix(m.Path, "github.com/")+" "+m.Version)
			}
		}
		fmt.Fprintf(b.out, "\nVersions: %s.\n", strings.Join(versions, ", "))
	}
}

func (b *bench) printTable(title, note string, head []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintf(b.out, "\n## %s\n\n", title)
	if note != "" {
		fmt.Fprintf(b.out, "%s\n\n", note)
	}
	fmt.Fprintf(b.out, "| %s |\n|%s\n", strings.Join(head, " | "), strings.Repeat("---|", len(head)))
	for _, row := range rows {
		fmt.Fprintf(b.out, "| %s |\n", strings.Join(row, " | "))
	}
}

// printRace prints results, and holds Weir's to f.
func (b *bench) printRace(title, note string, results []result, f floor) {
	var rows [][]string
	for _, r := range results {
		fastest, slowest := r.extremes()
		rows = append(rows, []string{
			r.name, fmt.Sprintf("%.1f", r.ns()), fmt.Sprintf("%.0f to %.0f", fastest, slowest),
			fmt.Sprintf("%.1f", r.allocs()), fmt.Sprintf("%.0f", r.bytes()), speed(r, results),
		})
		want := map[string]float64{weirBucket: f.bucket, weirWindow: f.window}[r.name]
		if peer, ok := fastestPeer(results); ok && want > 0 {
			b.check(title, r.name, speed(r, results)+" "+peer.name, fmt.Sprintf("%.2fx", want), r.speedOver(peer) >= want)
		}
		if isWeir(r.name) && f.limitsAllocs {
			b.check(title, r.name, fmt.Sprintf("%.2f allocs/op", r.allocs()), fmt.Sprintf("at most %.0f", f.allocs), r.allocs() <= f.allocs+allocNoise)
		}
	}
	b.printTable(title, note, []string{"Contender", "ns/op", "Range", "allocs/op", "B/op", "Speed"}, rows)
}

func speed(r result, among []result) string {
	peer, ok := fastestPeer(among)
	if !ok || r.name == noLimiter {
		return ""
	}
	return fmt.Sprintf("%.2fx", r.speedOver(peer))
}

// check adds a row to the table of floors.
func (b *bench) check(work, name, measured, floor string, met bool) {
	verdict := "**no**"
	if met {
		verdict = "yes"
	}
	b.floors = append(b.floors, []string{work, name, measured, floor, verdict})
}

// commas writes n as in 1,024.
func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}
