package main

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"
)

const wrkConnections = 32

func (b *bench) wrk() error {
	if _, err := exec.LookPath("wrk"); err != nil {
		return fmt.Errorf("%w; install it (apt install wrk) or leave this section out with -run", err)
	}
	type server struct {
		app
		refuses bool
	}
	servers := filter([]server{
		{app{noLimiter, okHandler}, false},
		{app{weirBucket, newWeir(vast, vast.bucket()).wrap(okHandler)}, false},
		{app{weirWindow, newWeir(vast, vast.window()).wrap(okHandler)}, false},
		{app{weirWindow + ", refusing", newWeir(scarce, scarce.window()).wrap(okHandler)}, true},
	}, func(s server) bool { return b.includes(s.name) })

	seconds := int(math.Ceil((100 * b.turn).Seconds())) // wrk takes whole seconds
	rates := make([][]float64, len(servers))
	for range b.rounds() {
		for i, s := range servers {
			rate, err := runWrk(s.handler, seconds, s.refuses)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			rates[i] = append(rates[i], rate)
		}
	}
	var rows [][]string
	typical := func(i int) float64 { return median(rates[i], func(r float64) float64 { return r }) }
	for i, s := range servers {
		share := ""
		if servers[0].name == noLimiter {
			share = fmt.Sprintf("%.0f%%", 100*typical(i)/typical(0))
		}
		spread := commas(int(slices.Min(rates[i]))) + " to " + commas(int(slices.Max(rates[i])))
		rows = append(rows, []string{s.name, commas(int(typical(i))), spread, share})
	}
	b.printTable("Requests a second on loopback",
		fmt.Sprintf("`wrk -t1 -c%d -d%ds` as one client, sharing the processors with a net/http server; the median of %d runs.", wrkConnections, seconds, b.rounds()),
		[]string{"Server", "Requests a second", "Range", "Of no limiter"}, rows)
	return nil
}

// runWrk serves h on loopback and returns the requests a second that it answers.
func runWrk(h http.Handler, seconds int, refuses bool) (float64, error) {
	server := httptest.NewServer(h)
	defer server.Close()
	ctx, cancel := context.WithTimeout(background, time.Duration(seconds)*time.Second+time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, "wrk", "-t1", fmt.Sprintf("-c%d", wrkConnections), fmt.Sprintf("-d%ds", seconds),
		"-H", "Accept: "+apiClient.accept, "-H", "User-Agent: "+apiClient.userAgent, server.URL+path).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%w: %s", err, out)
	}
	number := func(pattern string) (n float64) { // wrk leaves out counts of zero
		if m := regexp.MustCompile(pattern).FindSubmatch(out); m != nil {
			n, _ = strconv.ParseFloat(string(m[1]), 64)
		}
		return n
	}
	total, refused := number(`(\d+) requests in`), number(`Non-2xx or 3xx responses: (\d+)`)
	if total == 0 || refuses && total-refused > float64(scarce.limit) || !refuses && refused > 0 {
		return 0, fmt.Errorf("the server gave the wrong answers:\n%s", out)
	}
	return number(`Requests/sec:\s*([\d.]+)`), nil
}
