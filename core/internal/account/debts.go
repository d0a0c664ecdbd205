package account

import (
	"cmp"
	"slices"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/ledger"
)

// maxDebts of one period are kept apart. A Reset elsewhere may fall between any two, and
// voids those that were joined as if all were as old as the first.
const maxDebts = 32

// A debt is a change that is in no book yet. Which book it belongs in depends on what has
// happened to the ledger meanwhile.
type debt struct {
	plan   *driver.Plan
	quotas ledger.Quotas
	stamp  int64
	period int64 // when the last of its periods began
	amount int64
}

// debts are in the order of their stamps.
type debts []debt

func (d *debt) joins(other *debt) bool { return d.quotas == other.quotas && d.period == other.period }

// latest returns the stamp of the last, or 0.
func (ds *debts) latest() int64 {
	if len(*ds) == 0 {
		return 0
	}
	return (*ds)[len(*ds)-1].stamp
}

func (ds *debts) add(plan *driver.Plan, stamp, amount int64) {
	d := debt{plan: plan.Quotas, quotas: ledger.QuotasOf(plan), stamp: stamp, amount: amount}
	for i := range d.plan.Rules {
		d.period = max(d.period, ledger.Begins(&d.plan.Rules[i], stamp))
	}
	at, _ := slices.BinarySearchFunc(*ds, stamp+1, func(d debt, stamp int64) int { return cmp.Compare(d.stamp, stamp) })
	all := slices.Insert(*ds, at, d)

	// Join the two that are closest, if they are of one instant or there are too many.
	first, second := -1, -1
	for i := range all {
		j := i + 1 + slices.IndexFunc(all[i+1:], func(other debt) bool { return all[i].joins(&other) })
		if j > i && (first < 0 || all[j].stamp-all[i].stamp < all[second].stamp-all[first].stamp) {
			first, second = i, j
		}
	}
	if first >= 0 && (len(all) > maxDebts || all[first].stamp == all[second].stamp) {
		all[first].amount = saturate(all[first].amount + all[second].amount)
		all = slices.Delete(all, second, second+1)
	}
	*ds = all
}

// Owe keeps a change to a plan's quotas for the store. A stamp of 0 is for new work, which is
// dated by now. It returns the stamp.
func (a *Account) Owe(plan *driver.Plan, stamp, amount, now int64) int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if stamp == 0 {
		stamp = a.ledger(now).Now
	}
	a.owe(plan, stamp, amount)
	return stamp
}

func (a *Account) owe(plan *driver.Plan, stamp, amount int64) {
	if amount != 0 && plan.Quotas != nil {
		a.debts.add(plan, stamp, amount)
		a.inDoubt = true
		a.all.list(a, true)
	}
}

// Decide has a Take or a Peek judged without the store, and owes its charge if judge reports
// that it passes. judge is given the ledger as far as it is known, and whether the cost would
// make a guess: whether it would take this process's charges past 1% of a quota whose count
// it has seen in neither this period nor the last. Decide returns the charge's stamp.
func (a *Account) Decide(op *driver.Op, now int64, judge func(known []byte, guess bool) bool) (stamp int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	l, guess := a.ledger(now), false
	for _, d := range a.debts {
		l.Post(d.plan, min(d.stamp, l.Now), d.amount)
	}
	for i := range op.Plan.Quotas.Rules {
		rule := &op.Plan.Quotas.Rules[i]
		unseen := a.looked == 0 || a.looked < ledger.Begins(rule, ledger.Begins(rule, l.Now)-1)
		if c := l.Count(rule); unseen && !rule.Soft && c.Spent()+op.Cost > (rule.Limit+99)/100 {
			guess = true
		}
	}
	l.Born = max(l.Born, 1)
	if judge(l.Encode(nil), guess) {
		a.owe(op.Plan, l.Now, op.Charge())
	}
	return l.Now
}
