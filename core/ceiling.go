package weir

import (
	"context"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clientkey"
)

// ceiling returns the second charge of a request that ByField finds ambiguous: to the budget that all
// such requests share, so that more addresses buy few more guesses. Observers hear only of its refusals.
func (q *question) ceiling() (c charge) {
	s := *q.settings
	s.source.Kind, s.blockFor, s.meter, s.styles, s.headerFunc, s.onCharge, s.queue = clientkey.Everyone, 0, "", 0, nil, nil, nil
	c.engine, c.settings, c.rate, c.cost, c.holds, c.pends = q.engine, &s, q.rate.Times(clientkey.CeilingFactor), q.cost, q.holds, q.pends
	c.key.SetShared(clientkey.AllAmbiguous)
	return c
}

func (c *charge) isSilentCeiling() bool {
	return c.key.Kind() == clientkey.AllAmbiguous && (c.decision.Allowed || c.verb == driver.Peek)
}

// takeUnderCeiling decides and concludes for an ambiguous request outside middleware.
func (q *question) takeUnderCeiling(ctx context.Context, d *Decision) error {
	cs := charges{{question: *q}, q.ceiling()}
	cs.conclude(ctx, cs.attempt(ctx))
	c := &cs[max(cs.refusing(), 0)]
	*d = c.decision
	return c.err
}
