package accounts

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"iter"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/cmd/internal/cli"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// Usage is "weir usage".
var Usage = cli.Command{
	Name: "usage",
	Usage: `weir usage [-store URL] [-previous] [-json] FILE
        Print as CSV what each customer in the keys files has used of each quota.
        -store         as for serve
        -previous      the period that has just ended, for invoices
        -json          print JSON instead`,
	Setup: func(set *flag.FlagSet) func([]string, io.Writer, io.Writer) error {
		var r report
		set.StringVar(&r.store, "store", "", "")
		set.BoolVar(&r.previous, "previous", false, "")
		set.BoolVar(&r.json, "json", false, "")
		repeated := cli.WatchRepeats(set)
		return func(files []string, stdout, stderr io.Writer) error {
			if err := repeated(); err != nil {
				return err
			} else if len(files) != 1 {
				return fmt.Errorf("usage takes one file, not %d", len(files))
			}
			return r.run(context.Background(), files[0], stdout, stderr)
		}
	},
}

const (
	// batchSize customers are read before their rows are written, which bounds the memory.
	batchSize = 4096
	// readers ask at once, so that a store can answer many in one round trip.
	readers = 256
	// exitIncomplete is the status when some rows have no figures.
	exitIncomplete cli.ExitStatus = 1
)

type report struct {
	store          string
	previous, json bool
}

// An account is one customer under one limiter: one budget, or one for each of its keys.
type account struct {
	limiter *weir.Limiter
	budgets []weirconfig.Customer
	rows    []row
}

func (r report) run(ctx context.Context, file string, stdout, stderr io.Writer) error {
	store, err := openStore(ctx, r.store, file, false)
	if err != nil {
		_, inFile := rostersIn(file) // a mistyped file has no weir.db beside it either
		return cmp.Or(inFile, err)
	}
	defer store.Close()
	rosters, err := rostersIn(file, weir.WithStore(store.Store))
	if err != nil {
		return err
	}
	out, bar, unread := newTable(stdout, r.json), newProgress(stdout, stderr, rosters), 0
	defer bar.erase()
	for batch := range batches(rosters) {
		if err := r.readAll(ctx, batch); err != nil {
			return fmt.Errorf("the report is not complete: %s: %w", store.Name, err)
		}
		for _, a := range batch {
			for _, row := range a.rows {
				if out.write(row); row.Used == nil {
					unread++
				}
			}
			bar.add(len(a.budgets))
		}
	}
	if err := out.close(); err != nil || unread == 0 {
		return err
	}
	bar.erase()
	fmt.Fprintf(stderr, "weir: rows with no figures: %d. No store finds the count of a key that is listed only as sha256:HEX. "+
		"List the key itself or, to count anew by name, give it customer=NAME under key: customer\n", unread)
	return exitIncomplete
}

// batches returns the accounts by limiter and then by name.
func batches(rosters []weirconfig.Roster) iter.Seq[[]account] {
	return func(yield func([]account) bool) {
		var batch []account
		for _, roster := range rosters {
			for c := range roster.Customers() {
				if n := len(batch); n > 0 && batch[n-1].limiter == roster.Limiter && batch[n-1].budgets[0].Name == c.Name {
					batch[n-1].budgets = append(batch[n-1].budgets, c)
					continue
				}
				if len(batch) == batchSize {
					if !yield(batch) {
						return
					}
					batch = nil
				}
				batch = append(batch, account{limiter: roster.Limiter, budgets: []weirconfig.Customer{c}})
			}
		}
		yield(batch)
	}
}

// readAll stops at the first failure.
func (r report) readAll(ctx context.Context, batch []account) error {
	group, ctx := errgroup.WithContext(ctx)
	var starts earlierStarts
	for first := range min(readers, len(batch)) {
		group.Go(func() (err error) {
			for i := first; i < len(batch) && err == nil; i += readers {
				err = r.read(ctx, &batch[i], &starts)
			}
			return err
		})
	}
	return group.Wait()
}

// read gives an account a row for each quota, in which its budgets are added up. They all have one rate.
func (r report) read(ctx context.Context, a *account, starts *earlierStarts) error {
	rate, plan, isReadable := a.budgets[0].Rate(), a.budgets[0].Plan, true
	if !isCalendar(rate) && (r.previous || !rate.HasQuota()) {
		return nil
	}
	var sums []weir.RateUsage
	for _, c := range a.budgets {
		// With no id it reads a budget that is nobody's, for the period alone.
		quotas, err := quotasOf(ctx, a.limiter.Client(c.ID).At(rate))
		if err != nil {
			return err
		}
		if sums == nil {
			sums = make([]weir.RateUsage, len(quotas))
		}
		if isReadable = isReadable && c.ID != ""; !c.Suspended() {
			plan = c.Plan
		}
		for i, q := range quotas {
			if r.previous {
				q.Used, q.Limit = q.Previous, q.Limit-q.Granted
			}
			if c.Suspended() {
				q.Limit = 0
			}
			q.Used, q.Limit = q.Used+sums[i].Used, q.Limit+sums[i].Limit
			sums[i] = q
		}
	}
	for _, q := range sums {
		row := row{Customer: a.budgets[0].Name, Limiter: a.limiter.Name(), Plan: plan}
		switch {
		case !r.previous:
			row.PeriodStart, row.PeriodEnd = q.PeriodStart, q.ResetAt
		case !isCalendar(q.Rate):
			continue
		default:
			row.PeriodStart, row.PeriodEnd = starts.before(ctx, q), q.PeriodStart
		}
		if isReadable {
			row.Used, row.Limit = new(q.Used), new(q.Limit)
		}
		a.rows = append(a.rows, row)
	}
	return nil
}

// earlierStarts remembers its answers, since many customers share a plan and a date.
type earlierStarts struct{ known sync.Map }

// before returns when the period before a calendar's present one began. It asks a limiter
// whose clock stands in that period, which knows short months and daylight saving.
func (s *earlierStarts) before(ctx context.Context, q weir.RateUsage) time.Time {
	period := [2]string{q.Rate.String(), q.PeriodStart.Format(time.RFC3339)}
	if start, ok := s.known.Load(period); ok {
		return start.(time.Time)
	}
	then := weir.WithClock(func() time.Time { return q.PeriodStart.Add(-time.Second) })
	usage, _ := weir.MustNew(q.Rate, then, weir.WithLogger(silent), weir.WithoutFindings("calendar-in-memory")).Key("").Usage(ctx) // in memory, it cannot fail
	s.known.Store(period, usage.Rates[0].PeriodStart)
	return usage.Rates[0].PeriodStart
}
