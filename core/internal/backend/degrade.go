package backend

import (
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/account"
)

// degrade decides by the failure policy, and keeps what the store must hear of.
func (s *shared) degrade(key *subject, call *Call) (err error) {
	op, result, id := &call.Op, &call.Result, call.Op.Place
	call.Outage, op.Report, *result = Degraded, false, driver.Result{At: s.clock.Now().Now}
	var handle uint64
	switch policy := s.settings.Load().Policy; {
	case policy == FailClosed:
		err = call.Failures.Err
	case op.Plan.Quotas != nil:
		handle, err = s.decideOnQuotas(key, call, policy)
	case policy == FailLocal:
		handle = s.decideLocally(key, op, result)
	default:
		call.Outage |= Uncounted
	}
	if err != nil {
		call.Outage |= Uncounted
	}
	if call.Place != nil {
		if call.hold(handle); call.Place != nil {
			s.add(key.client(), op.Plan.Throttles, call.Place, unconfirmed)
		} else if call.sent {
			s.keep(key.client(), driver.Op{Verb: driver.Settle, Plan: op.Plan.Throttles, Place: id})
		}
	}
	return err
}

// decideOnQuotas goes by the client's account, which then owes the charge.
func (s *shared) decideOnQuotas(key *subject, call *Call, policy Policy) (handle uint64, err error) {
	a := s.account(key, call)
	if a == nil {
		a = new(account.Account) // a mere look leaves no trace
	} else if !s.accounts.HasRoom(a) {
		return 0, errNoRoom
	}
	op, result := call.Op, &call.Result
	result.Stamp = a.Decide(&call.Op, s.stamp(), func(known []byte, guess bool) bool {
		if policy == FailOpen {
			call.Outage |= Uncounted
			return true
		}
		if op.Entry = (&driver.Entry{Ledger: known}); guess {
			op.Verb, op.Span = driver.Peek, 0
		}
		// A throttle's refusal is no guess. A quota's is, since the client may have grants.
		handle = s.decideLocally(key, &op, result)
		if guess && (result.Wait == 0 || result.Blocked == 0 && op.Plan.Rules[result.Rule].IsQuota()) {
			err = call.Failures.Err
		}
		return err == nil && result.Wait == 0
	})
	return handle, err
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
