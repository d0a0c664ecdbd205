// Bench measures Weir beside other Go rate limiters and prints Markdown tables.
//
//	go run ./internal/bench
//	go run ./internal/bench -run 'allowed|take' -time 50ms
//	go run ./internal/bench -run '^allowed$' -only bucket -time 1s -cpuprofile cpu.prof
//
// The contenders in a table get the same quota, clients and requests, and take
// turns so that a noisy moment favours none. Every answer is checked: one that
// is not what the table claims ends the run. A missed floor does not; it is
// shown in the last table.
//
// The whole run takes about six minutes and a few GB of memory. It needs
// redis-server and wrk on PATH, and sends load only to its own loopback servers.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/pprof"
	"strings"
	"time"
)

// A section is the tables that -run selects by one name.
type section struct {
	name string
	run  func(*bench) error
}

var sections = []section{
	{"allowed", (*bench).allowed},
	{"refused", (*bench).refused},
	{"refused-bodies", (*bench).refusedBodies},
	{"take", (*bench).take},
	{"take-parallel", (*bench).takeParallel},
	{"take-sliding", (*bench).takeSliding},
	{"take-observed", (*bench).takeObserved},
	{"take-joined", (*bench).takeJoined},
	{"metered", (*bench).metered},
	{"hot-key", (*bench).hotKey},
	{"routers", (*bench).routers},
	{"fiber", (*bench).fiber},
	{"heap", (*bench).heap},
	{"heap-full", (*bench).heapFull},
	{"scale", (*bench).scale},
	{"new-key", (*bench).newKey},
	{"stalls", (*bench).stalls},
	{"redis", (*bench).redis},
	{"redis-cpu", (*bench).redisCPU},
	{"redis-distant", (*bench).redisDistant},
	{"redis-metered", (*bench).redisMetered},
	{"wrk", (*bench).wrk},
}

// A bench is one run: its settings, and the floors that it has checked so far.
type bench struct {
	out     io.Writer
	turn    time.Duration // the length of one timed sample
	repeats int
	million int // the clients in a table that is meant to hold a million
	only    *regexp.Regexp
	noPeers bool
	floors  [][]string
}

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	b, picked := &bench{out: out, only: regexp.MustCompile("")}, regexp.MustCompile("")
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.TextVar(picked, "run", picked, "run the sections that match `regexp`: "+strings.Join(names, ", "))
	flags.TextVar(b.only, "only", b.only, "measure only the contenders whose name matches `regexp`")
	flags.DurationVar(&b.turn, "time", 20*time.Millisecond, "length of one timed sample")
	flags.IntVar(&b.repeats, "repeats", 31, "samples of each contender; at most 3 where each is a whole flood or a run of wrk")
	flags.IntVar(&b.million, "clients", 1_000_000, "size of the large tables; scale also uses a tenth of it and ten times it")
	profile := flags.String("cpuprofile", "", "leave the peers out and write a CPU profile of Weir to `file`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; pick sections with -run", flags.Arg(0))
	case b.turn <= 0 || b.repeats < 1:
		return fmt.Errorf("-time %v and -repeats %d must both be above zero", b.turn, b.repeats)
	case b.million < 1000 || b.million > maxAddresses/10:
		return fmt.Errorf("-clients %d must be from 1000 to %d", b.million, maxAddresses/10)
	case len(b.contenders()) == 0:
		return fmt.Errorf("-only %q matches no contender", b.only)
	}
	chosen := filter(sections, func(s section) bool { return picked.MatchString(s.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("-run %q matches none of %s", picked, strings.Join(names, ", "))
	}

	if *profile != "" {
		b.noPeers = true
		f, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	start := time.Now()
	b.printSetting()
	for _, s := range chosen {
		if err := s.run(b); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	b.printTable("Floors", "", []string{"Work", "Contender", "Measured", "Floor", "Met"}, b.floors)
	fmt.Fprintf(out, "\nThe run took %v.\n", time.Since(start).Round(time.Second))
	return nil
}

// includes reports whether the flags let the named contender take part.
func (b *bench) includes(name string) bool {
	return b.only.MatchString(name) && (isWeir(name) || !b.noPeers)
}

// rounds is the number of repeats where each takes seconds.
func (b *bench) rounds() int { return min(b.repeats, 3) }

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, v := range all {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// must is for constructors whose arguments are constants of this program.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
