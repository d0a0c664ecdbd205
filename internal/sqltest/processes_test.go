//go:build unix

package sqltest_test

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"

	weirsql "github.com/weir/weir/sql"
)

// jobVariable makes the test binary do a job in place of its tests.
const jobVariable = "WEIR_SQLTEST_JOB"

const jobCallers = 16

// A job is what another process does. It prints the client of each charge that is
// allowed, and exits with a message at the first error.
type job struct {
	Dialect        weirsql.Dialect
	Source         string
	Connections    int // 0 for any number
	Limit, Clients int
	Calls          int  // for each caller
	OwnWrites      bool // a row in the table orders before each call
}

func (j job) run() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	db, err := sql.Open(database{j.Dialect, j.Source}.driver(), j.Source)
	check(err)
	db.SetMaxOpenConns(j.Connections)
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)

	ctx := context.Background()
	store, err := weirsql.Open(ctx, db, j.Dialect)
	check(err)
	l := limiter(store, quota(j.Limit))
	together(jobCallers, func(caller int) {
		for call := range j.Calls {
			if j.OwnWrites && caller == 0 {
				_, err := db.ExecContext(ctx, "INSERT INTO orders VALUES (1)")
				check(err)
			}
			client := strconv.Itoa((caller + call) % j.Clients)
			d, err := l.Key(client).Take(ctx, 1)
			if check(err); d.Allowed {
				fmt.Println(client)
			}
		}
	})
}

// A process is ready for its job, and begins when its input is closed.
type process struct {
	*exec.Cmd
	input   io.Closer
	output  *bufio.Scanner
	problem logbook
}

func (j job) start(t *testing.T) *process {
	if testing.Short() {
		t.Skip("-short starts no process")
	}
	encoded, err := json.Marshal(j)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), self)}
	p.Env, p.Stderr = append(os.Environ(), jobVariable+"="+string(encoded)), &p.problem
	p.input, err = p.StdinPipe()
	must(t, err)
	output, err := p.StdoutPipe()
	must(t, err)
	must(t, p.Start())
	if p.output = bufio.NewScanner(output); !p.output.Scan() {
		t.Fatalf("the process did not start: %v: %s", p.Wait(), &p.problem)
	}
	return p
}

func TestThreeProcessesAdmitExactlyTheLimit(t *testing.T) {
	const calls = 10
	for name, c := range map[string]struct {
		connections        int
		ownWrites, patient bool
		clients            int
	}{
		"plain":             {clients: 1},
		"own writes":        {clients: 1, ownWrites: true, patient: true},
		"own writes on one": {clients: 1, ownWrites: true, patient: true, connections: 1},
		"several clients":   {clients: 4},
	} {
		t.Run(name, func(t *testing.T) {
			eachDatabase(t, func(t *testing.T, d database) {
				if c.patient {
					d = d.patient()
				}
				j := job{d.dialect, d.source, c.connections, 100, c.clients, calls, c.ownWrites}
				processes := []*process{j.start(t), j.start(t), j.start(t)}
				if c.ownWrites {
					execute(t, d.pool(t), "CREATE TABLE orders (n integer)")
				}
				var admitted atomic.Int64
				together(len(processes), func(i int) {
					p := processes[i]
					for _ = p.input.Close(); p.output.Scan(); {
						admitted.Add(1)
					}
					if err := p.Wait(); err != nil {
						t.Errorf("%v: %s", err, &p.problem)
					}
				})
				if want := int64(100 * c.clients); admitted.Load() != want {
					t.Errorf("%d were admitted, want %d", admitted.Load(), want)
				}
				if c.ownWrites {
					if orders := query[int](t, d.pool(t), "SELECT count(*) FROM orders"); orders != 3*calls {
						t.Errorf("the programs wrote %d orders, want %d", orders, 3*calls)
					}
				}
			})
		})
	}
}

func TestAKilledProcessLosesNoAnsweredCharge(t *testing.T) {
	const clients, limit = 5, 1_000_000
	check := func(t *testing.T, d database) {
		answered, total := map[string]int{}, 0
		for kill := 1; kill <= 3; kill++ {
			p := job{Dialect: d.dialect, Source: d.source, Limit: limit, Clients: clients, Calls: limit}.start(t)
			for _ = p.input.Close(); p.output.Scan(); answered[p.output.Text()]++ {
				if total++; total%250 == 0 {
					_ = p.Process.Kill()
				}
			}
			if _ = p.Wait(); p.ProcessState.Exited() {
				t.Fatalf("the process ended by itself: %s", &p.problem)
			}

			l, unanswered := limiter(d.store(t), quota(limit)), 0
			for client, charges := range answered {
				stored := used(t, l.Key(client))
				if stored < charges {
					t.Fatalf("client %s was answered %d times, and has %d stored", client, charges, stored)
				}
				unanswered += stored - charges
			}
			if unanswered > kill*jobCallers {
				t.Fatalf("%d charges were stored and not answered, which is more than were under way", unanswered)
			}
		}
	}
	eachDatabase(t, check)
	t.Run("SQLite-WAL", func(t *testing.T) { check(t, newDatabase(t, weirsql.SQLite).writeAhead()) })
}
