package account_test

import (
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/account"
	"github.com/weir/weir/core/internal/ledger"
	"github.com/weir/weir/core/internal/quota"
)

var (
	onlySeed      = flag.Int("seed", -1, "play one history of the simulation, and log it")
	manyHistories = flag.Int("histories", 10_000, "how many histories the simulation plays")
)

var errLost = errors.New("no answer")

const minute, hour, day = int64(60_000), int64(3_600_000), int64(86_400_000)

func calendar(limit, per int64, soft bool) driver.Rule {
	return driver.Rule{Terms: driver.Terms{Kind: driver.Calendar, Limit: limit, Per: per}, Soft: soft}
}

func total(limit int64) driver.Rule {
	return driver.Rule{Terms: driver.Terms{Kind: driver.Total, Limit: limit}}
}

// A client moves between these plans.
var plans = []*driver.Plan{
	driver.NewPlan(calendar(3000, driver.Daily, false)),
	driver.NewPlan(calendar(900, driver.Daily, false), calendar(2000, driver.Monthly, true)),
	driver.NewPlan(calendar(9000, driver.Monthly, false)),
	driver.NewPlan(total(1500), calendar(5000, driver.Daily, false)),
}

// A world is some replicas, one client's value in a store, and the network between them. One
// step at a time, a seeded choice lets a task run, or delivers, repeats or loses a message.
type world struct {
	*rand.Rand
	now      int64 // the stamp of every clock
	faults   float64
	replicas []*replica
	tasks    []*task
	network  []*message
	trace    func(format string, args ...any)

	value    []byte
	versions [][]byte // what value has been, for a store that forgets
	// cleared is the mark of the last Clear, and mark that of the last Clear or Reset.
	cleared, mark int64

	served []service
	grants map[uint64]service
	lost   bool // a replica has reported a loss
}

// A service is what one admitted request finally cost, or a grant.
type service struct {
	plan          *driver.Plan
	stamp, amount int64
}

type replica struct {
	accounts account.Accounts
	account  *account.Account
	cut      bool
}

// A task is one goroutine of a replica, and its Link.
type task struct {
	*world
	replica *replica
	resume  func() (struct{}, bool)
	yield   func(struct{}) bool
	ready   func() bool
}

type message struct {
	op       driver.Op
	answers  []driver.Result // of its copies that have arrived
	gaveUp   bool
	answered bool
}

func (t *task) until(ready func() bool) {
	t.ready = ready
	t.yield(struct{}{})
}

func (t *task) pause() { t.until(func() bool { return true }) }

func (t *task) Wait(done <-chan struct{}) {
	t.until(func() bool {
		select {
		case <-done:
			return true
		default:
			return false
		}
	})
}

func (t *task) Now() int64    { return t.now }
func (t *task) NewID() uint64 { return t.Uint64() | 1 }

func (t *task) Cleared() (int64, error) {
	mark := t.cleared
	if t.pause(); t.replica.cut || t.chance(1) {
		return 0, errLost
	}
	return mark, nil
}

func (t *task) Send(op driver.Op) (driver.Result, error) {
	if t.replica.cut && t.IntN(3) > 0 {
		return driver.Result{}, driver.ErrNotApplied
	}
	m := &message{op: op}
	t.network = append(t.network, m)
	for t.pause(); len(m.answers) == 0 || t.replica.cut; t.pause() {
		if t.replica.cut || t.chance(0.5) || !slices.Contains(t.network, m) && len(m.answers) == 0 {
			m.gaveUp = true
			return driver.Result{}, errLost
		}
	}
	if m.gaveUp = t.chance(1); m.gaveUp {
		return driver.Result{}, errLost
	}
	m.answered = true
	return m.answers[t.IntN(len(m.answers))], nil
}

func (w *world) chance(weight float64) bool { return w.Float64() < weight*w.faults }

func (w *world) start(r *replica, work func(*task)) {
	t := &task{world: w, replica: r, ready: func() bool { return true }}
	t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		work(t)
	})
	w.tasks = append(w.tasks, t)
}

func (w *world) apply(op driver.Op) (result driver.Result) {
	state, at := quota.State{Leased: true}, quota.Time{Now: w.now * 1e6, Wall: w.now * 1e6}
	if err := state.Decode(w.value, nil, make([]byte, len(w.value))); err != nil {
		panic(err)
	}
	if state.Apply(&op, at, &result) {
		state.Prune(at)
		w.versions, w.value = append(w.versions, w.value), make([]byte, state.Size(nil))
		state.Encode(w.value)
		if op.Verb == driver.Reset {
			w.mark = result.Stamp
		}
	}
	if w.trace != nil {
		w.trace("store: verb %d cost %d amount %d %+v: status %d wait %d\n\t%s", op.Verb, op.Cost, op.Amount, describe(op.Entry), result.Status, result.Wait, show(result.Ledger))
	}
	return result
}

// step moves one task or message on.
func (w *world) step() {
	if i := w.IntN(len(w.tasks) + len(w.network) + 1); i < len(w.tasks) {
		if t := w.tasks[i]; t.ready() {
			if _, more := t.resume(); !more {
				w.tasks = slices.Delete(w.tasks, i, i+1)
			}
		}
	} else if i -= len(w.tasks); i < len(w.network) {
		m := w.network[i]
		if (m.gaveUp || m.answered) && w.faults > 0 && w.IntN(20) > 0 {
			return // it is very late
		}
		if !w.chance(1) {
			m.answers = append(m.answers, w.apply(m.op))
		}
		if !w.chance(2) {
			w.network = slices.Delete(w.network, i, i+1)
		}
	}
}

// request is what a limiter does for one: a Take, decided here if the store does not, and
// then its true cost.
func (t *task) request(plan *driver.Plan) {
	a, op := t.replica.account, driver.Op{Verb: driver.Take, Plan: plan, Cost: 1 + t.Int64N(200)}
	result, err := a.Do(t, op)
	admitted := err == nil && result.Wait == 0
	if err != nil && t.IntN(4) > 0 { // or else it gets a 503
		result.Stamp = a.Decide(&op, t.now, func([]byte, bool) bool { return true })
		admitted = true
	}
	if !admitted {
		return
	}
	cost := []int64{op.Cost, 0, t.Int64N(400)}[t.IntN(3)]
	for range t.IntN(6) {
		t.pause()
	}
	if cost != op.Cost {
		_, _ = a.Do(t, driver.Op{Verb: driver.Settle, Plan: plan, Stamp: result.Stamp, Amount: cost - op.Cost})
	}
	t.served = append(t.served, service{plan, result.Stamp, cost})
	if t.trace != nil {
		t.trace("served %d of %d at %d, err %v", cost, op.Cost, result.Stamp, err)
	}
}

// grant repeats a grant until it is stored, as a webhook would.
func (t *task) grant(id uint64) {
	for {
		op := driver.Op{Verb: driver.Grant, Plan: plans[3], Amount: int64(id), ID: id}
		if _, err := t.replica.account.Do(t, op); err == nil {
			t.grants[id] = service{amount: op.Amount}
			return
		}
		t.pause()
	}
}

func (w *world) newReplica() *replica {
	r := new(replica)
	r.accounts.OnDoubt = func() {}
	r.accounts.OnLoss = func(string, int64) { w.lost = true }
	r.account = r.accounts.Hold(1, func() account.Client { return account.Client{MaxKnown: 1} })
	w.replicas = append(w.replicas, r)
	return r
}

// settle lets all that is under way end, over links that work.
func (w *world) settle() {
	faults := w.faults
	for _, r := range w.replicas {
		r.cut = false
	}
	for w.faults = 0; len(w.tasks) > 0; {
		w.step()
	}
	w.faults = faults
}

// flush has each replica deliver what it keeps and, if it is to look, make one more call.
func (w *world) flush(look bool) {
	w.settle()
	for _, r := range w.replicas {
		w.start(r, func(t *task) {
			if look {
				_, _ = r.account.Do(t, driver.Op{Verb: driver.Peek, Plan: plans[0], Cost: 1})
			}
			for r.accounts.Doubts() > 0 {
				_ = r.account.Repair(t)
			}
		})
		w.settle()
	}
}

// dropStrays loses the messages that nobody waits for, as a new connection would.
func (w *world) dropStrays() {
	w.network = slices.DeleteFunc(w.network, func(m *message) bool { return m.gaveUp || m.answered })
}

// play runs one history, of the kind that the seed picks, and returns what is wrong at its end.
func play(seed int, trace func(string, ...any)) (wrong []string, w *world) {
	w = &world{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), trace: trace, grants: map[uint64]service{}}
	// It starts shortly before the end of a day and a month.
	w.now, w.faults = time.Date(2030, time.January, 31, 23, 0, 0, 0, time.UTC).UnixMilli(), []float64{0.01, 0.05, 0.15}[w.IntN(3)]
	forgets, resets, isLong := seed&1 != 0, seed&2 != 0, seed&4 != 0
	for range 1 + w.IntN(4) {
		w.newReplica()
	}
	plan := plans[w.IntN(len(plans))]
	for range 200 {
		r := w.replicas[w.IntN(len(w.replicas))]
		switch n := w.IntN(1000); {
		case n < 110:
			its := plan
			w.start(r, func(t *task) { t.request(its) })
		case n < 120:
			plan = plans[w.IntN(len(plans))]
		case n < 140:
			r.cut = !r.cut && w.IntN(2) == 0
		case n < 170:
			w.now += []int64{1, 1000, 9 * minute}[w.IntN(3)]
		case n < 180 && isLong:
			if forgets || w.IntN(4) > 0 { // what a store has lost must be put back within two hours
				w.flush(forgets)
				w.dropStrays()
				w.versions = nil
			}
			w.now += []int64{3 * hour, day}[w.IntN(2)]
		case n < 186:
			w.start(r, func(t *task) { _ = r.account.Repair(t) })
		case n < 192 && !resets:
			id := 1 + w.Uint64N(4)
			w.start(r, func(t *task) { t.grant(id) })
		case n < 196 && resets:
			w.start(r, func(t *task) {
				for err := errLost; err != nil; t.pause() { // until it is sure, and seen
					_, err = r.account.Do(t, driver.Op{Verb: driver.Reset, Plan: plans[0]})
				}
			})
		case n < 198 && resets && !forgets:
			w.settle()
			w.dropStrays()
			w.now += 10
			w.value, w.cleared, w.mark = nil, w.now, w.now
		case n < 212 && forgets && len(w.versions) > 0:
			if resets {
				w.flush(true) // a lost Reset takes along what those who have not seen it charge until it is back
			}
			w.dropStrays()
			if keep := max(0, len(w.versions)-1-w.IntN(8)); w.IntN(3) == 0 {
				w.value, w.versions = nil, nil
			} else {
				w.value, w.versions = w.versions[keep], w.versions[:keep]
			}
			if w.now += 10; trace != nil {
				trace("the store forgets")
			}
		default:
			for range 3 {
				w.step()
			}
		}
	}
	w.flush(forgets)
	for w.faults = 0; len(w.network) > 0; { // what arrives after Flush changes nothing
		w.step()
	}
	return w.audit(), w
}

// audit holds each count against a plain sum of what was served.
func (w *world) audit() (wrong []string) {
	var l ledger.Ledger
	if err := l.Decode(w.apply(driver.Op{Verb: driver.Peek, Plan: plans[0], Cost: 1, Report: true}).Ledger); err != nil {
		panic(err)
	}
	l.Tick(w.now)
	for _, rule := range []*driver.Rule{&plans[0].Rules[0], &plans[2].Rules[0], &plans[3].Rules[0]} {
		var used, previous, granted int64
		begin := ledger.Begins(rule, w.now)
		for _, s := range w.served {
			switch {
			case s.stamp < w.mark || ledger.QuotasOf(s.plan)&(1<<rule.Per) == 0:
			case s.stamp >= begin:
				used += s.amount
			case s.stamp >= ledger.Begins(rule, begin-1):
				previous += s.amount
			}
		}
		for _, grant := range w.grants {
			if rule.Kind == driver.Total {
				granted += grant.amount
			}
		}
		if c := l.Count(rule); c.Used != used || c.Previous(rule, l.Now) != previous || c.Extra() != granted {
			wrong = append(wrong, fmt.Sprintf("count %d has %d, previous %d, granted %d; want %d, %d and %d",
				rule.Per, c.Used, c.Previous(rule, l.Now), c.Extra(), used, previous, granted))
		}
	}
	return wrong
}

func describe(entry *driver.Entry) string {
	if entry == nil {
		return ""
	}
	return fmt.Sprintf("book %x round %d number %d history %d since %d %s", entry.Book>>48, entry.Round, entry.Number, entry.History, entry.Since, show(entry.Ledger))
}

func show(encoded []byte) string {
	var l ledger.Ledger
	if _ = l.Decode(encoded); len(encoded) == 0 {
		return ""
	}
	text := fmt.Sprintf("history %d now %d born %d joined %d horizon %d mark %d", l.History, l.Now, l.Born, l.Joined, l.Horizon, l.Mark)
	for per, c := range l.Counts {
		if c.End != 0 {
			text += fmt.Sprintf(" count%d%v%v+%d", per, c.Span, c.Earlier, c.Extra())
		}
	}
	for _, b := range l.Books {
		text += fmt.Sprintf(" [%x q%d opened %d made %d round %d.%d sum %d]", b.ID>>48, b.Quotas, b.Opened, b.Made, b.Round, b.Writes, b.Sum)
	}
	return text
}

func TestEveryCountIsTheSumOfWhatWasServed(t *testing.T) {
	if *onlySeed >= 0 {
		if wrong, _ := play(*onlySeed, t.Logf); wrong != nil {
			t.Error(strings.Join(wrong, "\n"))
		}
		return
	}
	histories, served, losses, failed := *manyHistories, 0, 0, 0
	if testing.Short() {
		histories = 1000
	}
	for seed := range histories {
		wrong, w := play(seed, nil)
		if served += len(w.served); w.lost {
			losses++ // Flush would not have returned nil
		} else if wrong != nil {
			if failed++; failed <= 10 {
				t.Errorf("-seed %d: %s", seed, strings.Join(wrong, "; "))
			}
		}
		if w.lost && seed&4 == 0 {
			t.Errorf("-seed %d: a loss, though nobody was silent for two hours", seed)
		}
	}
	t.Logf("%d histories, %d requests served, %d with a reported loss, %d wrong", histories, served, losses, failed)
	if served < 10*histories || losses > histories/20 {
		t.Error("too few requests, or too many histories with a loss")
	}
}

func TestRareHistories(t *testing.T) {
	for race, seed := range map[string]int{
		"after a Clear, a first entry arrives between a repair's look and its merge":     57270,
		"a period begins between a repair's look and its merge":                          71676,
		"a refund cancels a debt that has arrived unanswered, and its book is forgotten": 75390,
		"a book is put on a ledger that was born after it, and is then forgotten":        164020,
		"a book has a sum before its count exists":                                       219873,
		"a debt goes to a book that another copy has forgotten":                          471941,
	} {
		if wrong, w := play(seed, nil); wrong != nil && !w.lost {
			t.Errorf("%s: %s", race, strings.Join(wrong, "; "))
		}
	}
}
