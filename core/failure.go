package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

// A FailurePolicy says what a limiter does while its shared store is failing.
type FailurePolicy int

const (
	// FailLocal limits in each process's memory, and goes on refusing the clients
	// that the store had refused. It is the default.
	FailLocal FailurePolicy = iota
	// FailOpen admits everyone.
	FailOpen
	// FailClosed admits nobody: it answers 503, and Take returns [ErrUnavailable].
	FailClosed
)

// String returns "local", "open" or "closed".
func (p FailurePolicy) String() string {
	switch p {
	case FailLocal:
		return "local"
	case FailOpen:
		return "open"
	case FailClosed:
		return "closed"
	}
	return fmt.Sprintf("FailurePolicy(%d)", int(p))
}

// degrade decides without the store. Its error leaves out the cause, since
// error handlers often show errors to clients.
func (sh *shared) degrade(policy FailurePolicy, hash uint64, p *plan, q *quota.Query, d *Decision) (err error) {
	switch policy {
	case FailOpen:
		*d = uncounted(p)
	case FailClosed:
		d.Limit, err = p.maxCost, ErrUnavailable
	default:
		var res quota.Result
		if !sh.refused.Recall(hash, q, sh.budget.clock.Now(), &res) {
			sh.budget.table.Take(hash, q, &res)
		}
		d.fill(p, res.Rule, res.Verdict, res.At, q.Charge())
	}
	d.Degraded = true
	return err
}

// probe reads a key that failed, since in a cluster other keys may never have,
// and writes one that no client has, since a store may fail only writes.
func (sh *shared) probe(ctx context.Context) error {
	args := StoreTake{Rules: []StoreRule{{Limit: 1, Per: time.Millisecond}}, Cost: 1}
	if failed := sh.lastFailed.Load(); failed != nil {
		args.Key, args.Now, args.Peek = *failed, sh.now(), true
		if _, err := sh.store.Take(ctx, args); err != nil {
			return err
		}
	}
	args.Key, args.Now, args.Peek = StoreKey{Limiter: sh.budget.name}, time.Time{}, false
	_, err := sh.store.Take(ctx, args)
	return err
}

func (sh *shared) logOutage(cause error) {
	s := sh.budget.settings.Load()
	s.log().Error("weir: the store is failing", "limiter", s.name, "policy", s.failure.String(), "error", cause)
}

func (sh *shared) logRecovery(lasted time.Duration) {
	s := sh.budget.settings.Load()
	s.log().Info("weir: the store has recovered", "limiter", s.name, "outage", lasted.Round(time.Millisecond))
}
