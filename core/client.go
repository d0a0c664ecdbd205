package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/quota"
)

// A client is a key of one limiter, at a rate. Its methods send each operation
// to memory or to the shared store.
//
// On this path structs are filled in place, field by field: copying one that
// has just been written stalls the processor for as long as a lookup takes.
type client struct {
	budget   *budget
	plan     *plan // nil for the limiter's own
	key      key
	skipped  bool
	textOnly bool // its key is a kind and a text, and no more
}

// An attempt is the question behind one decision, and how the store took it.
type attempt struct {
	quota.Query
	quiet bool // only a look: no observer hears of it, and nothing is remembered

	// storeErr is the failure that degraded the decision. If it is set
	// beforehand, the store has just failed and is not waited for again.
	storeErr  error
	storeTime time.Duration
}

// shortcut returns the plan, p or the limiter's own, if charging cost needs
// nothing but one counter in memory; else nil. Going straight to the table then
// gives what decide would, in three quarters of the time.
func (s *settings) shortcut(p *plan, cost int) *plan {
	if p == nil {
		p = s.plan
	}
	if !s.plain || len(p.rules) > 1 || cost > p.maxCost {
		return nil
	}
	return p
}

// decide is the general way to a decision. It fills d, which must be zero.
func (c *client) decide(ctx context.Context, s *settings, try *attempt, d *Decision) (err error) {
	p := c.plan
	if p == nil {
		p = s.plan
	}
	switch {
	case c.skipped:
		*d = uncounted(p)
		return nil
	case try.Cost > int64(p.maxCost):
		err = c.refuseForEver(ctx, s, p, try, d)
	default:
		err = c.ask(ctx, s, p, try, d)
	}
	if s.observers != nil && !try.quiet {
		c.report(s, try, d, err)
	}
	if s.shadow {
		d.Allowed, d.RetryAfter, err = true, 0, nil
	}
	return err
}

// ask puts the question to the store.
func (c *client) ask(ctx context.Context, s *settings, p *plan, try *attempt, d *Decision) error {
	b, hash := c.budget, c.key.hash()
	try.Rules = p.rules
	var res quota.Result
	if b.shared == nil {
		b.table.Take(hash, &try.Query, &res)
	} else if !b.shared.take(ctx, &c.key, hash, p, try, &res) {
		return b.shared.degrade(s.failure, hash, p, &try.Query, d)
	}
	d.fill(p, res.Rule, res.Verdict, res.At, try.Charge())
	return nil
}

// refuseForEver describes the client's quota in a refusal with no time to retry.
func (c *client) refuseForEver(ctx context.Context, s *settings, p *plan, try *attempt, d *Decision) error {
	peek := attempt{Query: quota.Query{Cost: 1, Peek: true}, storeErr: try.storeErr}
	_ = c.ask(ctx, s, p, &peek, d) // the answer is the same without the store
	try.storeErr, try.storeTime = peek.storeErr, peek.storeTime
	d.Allowed, d.RetryAfter, d.ResetAfter = false, 0, 0
	return fmt.Errorf("%w: %v admits at most %d at once, not %d; lower the cost, or raise the limit or burst",
		ErrCostTooHigh, p.rate, p.maxCost, try.Cost)
}

func (c *client) refund(ctx context.Context, d *Decision) error {
	switch b := c.budget; {
	case d.charged == 0:
	case b.shared == nil || d.Degraded:
		b.table.Refund(c.key.hash(), d.hit())
	default:
		return b.shared.refund(ctx, &c.key, d)
	}
	return nil
}

func (c *client) block(ctx context.Context, d time.Duration) error {
	if c.budget.shared != nil {
		return c.budget.shared.block(ctx, &c.key, d)
	}
	c.budget.table.Block(c.key.hash(), int64(d))
	return nil
}

// reset clears memory even with a shared store, for what an outage left there.
func (c *client) reset(ctx context.Context) (err error) {
	b, keys := c.budget, []key{c.key}
	if b.settings.Load().blockOnCount() {
		keys = append(keys, c.tally().key)
	}
	for i := range keys {
		b.table.Reset(keys[i].hash())
		if b.shared != nil && err == nil {
			err = b.shared.reset(ctx, &keys[i])
		}
	}
	return err
}
