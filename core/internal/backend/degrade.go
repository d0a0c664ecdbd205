package backend

import "github.com/weir/weir/core/driver"

// degrade decides by the failure policy, and keeps what the store must hear of.
func (s *shared) degrade(key *subject, call *Call) (err error) {
	op, result, id := &call.Op, &call.Result, call.Op.Place
	call.Outage, op.Report, result.At = Degraded, false, s.clock.Now().Now
	var handle uint64
	switch s.settings.Load().Policy {
	case FailLocal:
		handle = s.decideLocally(key, op, result)
	case FailClosed:
		err = call.Failures.Err
		fallthrough
	case FailOpen:
		call.Outage |= Uncounted
	}

	// A charge that was sent may have been applied, so it is not sent again.
	if passed := err == nil && result.Wait == 0; passed && op.Charge() > 0 && op.Plan.Calendars != nil && !call.sent {
		call.Outage |= kept
		s.keep(key.client(), driver.Op{Verb: driver.Settle, Plan: op.Plan.Calendars, Actual: op.Cost})
	}
	if call.Place != nil {
		if call.hold(handle); call.Place != nil {
			s.add(key.client(), op.Plan, call.Place, unconfirmed)
		} else if call.sent {
			s.keep(key.client(), driver.Op{Verb: driver.Settle, Plan: op.Plan, Place: id})
		}
	}
	return err
}

func (s *shared) decideLocally(key *subject, op *driver.Op, result *driver.Result) (handle uint64) {
	now := result.At
	if !s.refused.Recall(key.Hash(), op, now, result) {
		// A block in the table would outlast its lifting in the store.
		local := *op
		local.Span = 0
		handle = s.table.Apply(key.Hash(), &local, result)
	}
	if op.Span > 0 && result.Wait > 0 && result.Blocked == 0 && !result.LacksPlace(op) {
		result.Left, result.Wait, result.Blocked = 0, max(result.Wait, op.Span), op.Span
		s.refused.Blocked(key.Hash(), now, op.Span)
		s.keep(key.client(), driver.Op{Verb: driver.Block, Span: op.Span})
	}
	return handle
}
