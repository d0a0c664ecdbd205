package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

// An attempt is the question behind one decision, and how the store took it.
type attempt struct {
	cost     int
	blockFor time.Duration // the block that a refusal starts
	peek     bool          // charge nothing
	quiet    bool          // tell no observer

	// storeErr is the failure that degraded the decision. If it is set
	// beforehand, the store has just failed and is not waited for again.
	storeErr  error
	storeTime time.Duration
}

// decide is behind every decision. It fills d, which must be zero.
func (a *Actor) decide(ctx context.Context, s *settings, try *attempt, d *Decision) (err error) {
	p := a.plan
	if p == nil {
		p = s.plan
	}
	switch {
	case a.skipped:
		*d = uncounted(p)
		return nil
	case try.cost > p.maxCost:
		err = a.refuseForEver(ctx, s, p, try, d)
	default:
		err = a.ask(ctx, s, p, try, d)
	}
	if s.observers != nil && !try.quiet {
		a.report(s, try, d, err)
	}
	if s.shadow {
		d.Allowed, d.RetryAfter, err = true, 0, nil
	}
	return err
}

// ask puts the question to the store.
func (a *Actor) ask(ctx context.Context, s *settings, p *plan, try *attempt, d *Decision) error {
	b, hash := a.budget, a.key.hash()
	q := quota.Query{Rules: p.rules, Cost: int64(try.cost), BlockFor: int64(try.blockFor), Peek: try.peek}
	var res quota.Result
	if b.shared == nil {
		b.table.Take(hash, &q, &res)
	} else if !b.shared.take(ctx, &a.key, hash, p, &q, try, &res) {
		return b.shared.degrade(s.failure, hash, p, &q, d)
	}
	d.fill(p, &q, &res)
	return nil
}

// refuseForEver describes the client's quota in a refusal with no time to retry.
func (a *Actor) refuseForEver(ctx context.Context, s *settings, p *plan, try *attempt, d *Decision) error {
	peek := attempt{cost: 1, peek: true, storeErr: try.storeErr}
	_ = a.ask(ctx, s, p, &peek, d) // the answer is the same without the store
	try.storeErr, try.storeTime = peek.storeErr, peek.storeTime
	d.Allowed, d.RetryAfter, d.ResetAfter = false, 0, 0
	return fmt.Errorf("%w: %v admits at most %d at once, not %d; lower the cost, or raise the limit or burst",
		ErrCostTooHigh, p.rate, p.maxCost, try.cost)
}
