// Servebench measures weir serve beside a bare httputil.ReverseProxy and nginx's
// limit_req, and prints a Markdown table.
//
//	go run ./internal/servebench
//
// Every proxy stands before the same nginx, which answers at once, so the figures
// show the proxies' own cost. They take turns under wrk, and a wrong answer ends the
// run. It needs go, nginx and wrk on PATH, and loads only its own loopback servers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
)

type settings struct {
	weir            string
	seconds, rounds int
	post            bool
}

func main() {
	var s settings
	flag.StringVar(&s.weir, "weir", "", "the weir binary's `path` (default: build it)")
	flag.IntVar(&s.seconds, "seconds", 2, "length of one run of wrk")
	flag.IntVar(&s.rounds, "rounds", 7, "runs for each proxy")
	flag.BoolVar(&s.post, "post", false, "send POST requests with a body of 1 KiB")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, s, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "servebench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, out io.Writer) (err error) {
	if s.seconds < 1 || s.rounds < 1 {
		return fmt.Errorf("-seconds %d and -rounds %d must both be above zero", s.seconds, s.rounds)
	}
	servers := new(servers)
	if servers.dir, err = os.MkdirTemp("", "servebench"); err != nil {
		return err
	}
	defer servers.close()
	if s.weir == "" {
		s.weir = filepath.Join(servers.dir, "weir")
		build := exec.CommandContext(ctx, "go", "build", "-o", s.weir, "github.com/weir/weir/cmd/weir")
		if said, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building weir: %w: %s", err, said)
		}
	}
	proxies, err := servers.start(s.weir)
	if err != nil {
		return err
	}
	args := []string{"-t1", "-c32", fmt.Sprintf("-d%ds", s.seconds)}
	if s.post {
		script, err := servers.save("post.lua", `wrk.method = "POST"; wrk.body = string.rep("x", 1024)`)
		if err != nil {
			return err
		}
		args = append(args, "-s", script)
	}

	rates := make([][]float64, len(proxies))
	for round := range s.rounds {
		for turn := range proxies {
			i := (round + turn) % len(proxies)
			rate, err := wrk(ctx, append(args, "http://"+proxies[i].addr+"/api/orders/42"))
			if err != nil {
				return fmt.Errorf("%s: %w", proxies[i].name, err)
			}
			rates[i] = append(rates[i], rate)
		}
	}

	fmt.Fprintf(out, "%d processors, %s. Medians of %d runs of wrk %s.\n\n", runtime.NumCPU(), runtime.Version(), s.rounds, args[:3])
	fmt.Fprintln(out, "| Proxy | Requests a second | Range | Of the bare proxy |\n|---|---|---|---|")
	for i, p := range proxies {
		shares := make([]float64, s.rounds)
		for round := range shares {
			shares[round] = 100 * rates[i][round] / rates[0][round]
		}
		fmt.Fprintf(out, "| %s | %.0f | %.0f to %.0f | %.0f%% |\n", p.name, median(rates[i]), slices.Min(rates[i]), slices.Max(rates[i]), median(shares))
	}
	return nil
}

var (
	wrkRate     = regexp.MustCompile(`Requests/sec:\s*([1-9][\d.]*)`)
	wrkFailures = regexp.MustCompile(`Non-2xx|Socket errors: connect [1-9]|(read|write) [1-9]`)
)

// wrk returns the requests a second, all of which must have succeeded.
func wrk(ctx context.Context, args []string) (float64, error) {
	said, err := exec.CommandContext(ctx, "wrk", args...).CombinedOutput()
	rate := wrkRate.FindSubmatch(said)
	if err != nil || rate == nil || wrkFailures.Match(said) {
		return 0, errors.Join(err, fmt.Errorf("wrk said: %s", said))
	}
	return strconv.ParseFloat(string(rate[1]), 64)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
