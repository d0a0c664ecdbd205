package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
)

// Warming up the usual crowd takes half a minute under the race detector.
func init() { manyClients = 32 }

// quickly runs the command at a size that checks answers but measures nothing.
func quickly(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(append([]string{"-time=1ms", "-repeats=1", "-clients=1000"}, args...), &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return out.String()
}

func TestEverySectionPrintsATable(t *testing.T) {
	for _, s := range sections {
		t.Run(s.name, func(t *testing.T) {
			if testing.Short() && s.name != "take" {
				t.Skip("one section is enough for -short")
			}
			args := []string{"-run", "^" + s.name + "$"}
			switch s.name {
			case "redis", "redis-cpu", "redis-distant", "redis-metered":
				testenv.Program(t, "redis-server")
			case "wrk":
				testenv.Program(t, "wrk")
				args = append(args, "-only", weirWindow)
			}
			out := quickly(t, args...)
			if !strings.Contains(out, "| "+weirWindow+" |") || strings.Contains(out, "NaN") || strings.Contains(out, "Inf") {
				t.Errorf("want figures for %s, got:\n%s", weirWindow, out)
			}
		})
	}
}

func TestEveryContenderAdmitsExactlyItsQuota(t *testing.T) {
	requests := apiClient.requests()
	for _, c := range contenders {
		l, w := c.new(scarce), newWriter()
		for hit := 1; hit <= scarce.limit+1; hit++ {
			want := hit <= scarce.limit
			for client, r := range requests[:2] {
				if l.take != nil && l.take(address(manyClients+client)) != want {
					t.Errorf("%s: hit %d of client %d: allowed is not %t", c.name, hit, client, want)
				}
				if l.wrap != nil {
					if w.serve(l.wrap(okHandler), r); (w.status == http.StatusOK) != want {
						t.Errorf("%s: request %d of client %d got %d", c.name, hit, client, w.status)
					}
				}
			}
		}
		l.stop()
	}
}

func TestAWrongAnswerEndsTheRun(t *testing.T) {
	j, _, err := allRefused.job("lax", okHandler, curl)
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{repeats: 1}
	if _, err := b.race([]job{j}, load{manyClients, 1, time.Millisecond}); err == nil || !strings.Contains(err.Error(), "lax") {
		t.Errorf("got %v, want an error that names the contender", err)
	}
}

func TestARelayGivesEveryJobTheSameClientsInTurns(t *testing.T) {
	var order []string
	served := map[string][]int{}
	var jobs []job
	for _, name := range []string{"first", "second"} {
		jobs = append(jobs, job{name, func(client int) bool {
			order, served[name] = append(order, name), append(served[name], client)
			return true
		}})
	}
	if _, err := (&bench{repeats: 3}).relay(jobs, 4, 7); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(served), "map[first:[0 1 2 3 0 1 2] second:[0 1 2 3 0 1 2]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if turns := len(slices.Compact(order)); turns < 4 {
		t.Errorf("the jobs ran in %d stretches, want them interleaved", turns)
	}
}

func TestAWrongAnswerEndsARelay(t *testing.T) {
	jobs := []job{{"lax", func(client int) bool { return client != 6 }}}
	if _, err := (&bench{repeats: 3}).relay(jobs, 7, 7); err == nil || !strings.Contains(err.Error(), "lax") {
		t.Errorf("got %v, want an error that names the contender", err)
	}
}

func TestFloorsAreHeldAgainstTheFastestPeersMedian(t *testing.T) {
	b := &bench{out: io.Discard}
	b.printRace("Work", "", []result{
		// The machine is three times slower in the second round.
		{noLimiter, []sample{{ns: 1}, {ns: 3}, {ns: 1}}},
		{weirBucket, []sample{{ns: 40, allocs: 2}, {ns: 120, allocs: 2}, {ns: 90, allocs: 2}}},
		{weirWindow, []sample{{ns: 50, allocs: 1}, {ns: 150, allocs: 1}, {ns: 50, allocs: 1}}},
		{"steady", []sample{{ns: 100}, {ns: 300}, {ns: 100}}},
		{"lucky once", []sample{{ns: 10}, {ns: 600}, {ns: 200}}},
	}, floor{bucket: 2.5, window: 2.5, limitsAllocs: true, allocs: 1})
	var got []string
	for _, row := range b.floors {
		got = append(got, row[2]+": "+row[4])
	}
	want := "2.50x steady: yes, 2.00 allocs/op: **no**, 2.00x steady: **no**, 1.00 allocs/op: yes"
	if got := strings.Join(got, ", "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, args := range [][]string{{"-run", "nothing"}, {"-only", "nobody"}, {"-repeats", "0"}, {"-time", "0s"}, {"-clients", "7"}, {"take"}} {
		if err := run(args, io.Discard); err == nil || !strings.Contains(err.Error(), args[0]) {
			t.Errorf("%q: got %v", args, err)
		}
	}
}
