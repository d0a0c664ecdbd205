package backend

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/backlog"
	"github.com/weir/weir/core/internal/breaker"
	"github.com/weir/weir/core/internal/quota"
	"github.com/weir/weir/core/internal/refused"
	"github.com/weir/weir/core/internal/table"
)

// maxJoins bounds how many questions of other goroutines a call waits for before
// it asks for itself. The first may take the one token that has come back, and
// the second then learns that there are no more.
const maxJoins = 2

var errInterrupted = errors.New("the question to the store was interrupted")

// shared is the back end on a store.
//
// The table is what this process goes by during an outage: the hits that it admitted
// in outages, the last count that it saw of each calendar, and the places that it
// holds. What is known of blocks is in the cache of refusals, and those that the
// store has yet to hear of are in the backlog as well.
type shared struct {
	leases
	table *table.Table
}

func (s *shared) do(ctx context.Context, key *subject, call *Call) error {
	switch call.Op.Verb {
	case driver.Take, driver.Peek:
		if s.ask(ctx, key, call) {
			return nil
		}
		return s.degrade(key, call)
	case driver.Settle:
		return s.settle(ctx, key.client(), call)
	case driver.Block:
		defer s.refused.Blocked(key.Hash(), s.clock.Now().Now, call.Op.Span)
		return s.change(ctx, key.client(), call)
	}
	return s.lift(ctx, key.client(), call)
}

// ask has the store decide, or repeats what it has just said. It reports false,
// with call.Failures set, if there is no answer.
func (s *shared) ask(ctx context.Context, key *subject, call *Call) bool {
	if call.Quiet {
		answered := s.consult(ctx, key, call)
		if answered && call.Result.Blocked > 0 {
			s.refused.Blocked(key.Hash(), s.clock.Now().Now, call.Result.Blocked)
		}
		return answered
	}
	for joins := 0; ; joins++ {
		alone := joins == maxJoins || call.Failures != nil
		repeated, flight, ticket := s.refused.Ask(key.Hash(), &call.Op, s.clock.Now().Now, alone, &call.Result)
		if repeated {
			call.Place = nil
			return true
		}
		if flight == nil {
			return s.lead(ctx, key, call, ticket)
		}
		start := time.Now()
		err := flight.Wait()
		if call.StoreTime += time.Since(start); err != nil {
			s.turnAway(call, err)
			return false
		}
	}
}

// lead asks the store, and hands in the ticket whatever happens.
func (s *shared) lead(ctx context.Context, key *subject, call *Call, ticket refused.Ticket) bool {
	err := errInterrupted
	defer func() {
		if err != nil {
			s.refused.Unanswered(ticket, err)
		}
	}()
	op, now := &call.Op, s.clock.Now().Now
	op.Report = op.Plan.Calendars != nil
	if !s.consult(ctx, key, call) {
		err = call.Failures.Err
		return false
	}
	s.mirror(key, call, now)
	if !s.clock.Given() {
		now = s.clock.Now().Now
	}
	s.refused.Answered(ticket, &call.Op, now, &call.Result)
	err = nil
	return true
}

func (s *shared) consult(ctx context.Context, key *subject, call *Call) bool {
	client := key.client()
	return s.catchUp(ctx, client, call) && s.renew(ctx, client, call) && s.send(ctx, client.Digest, call)
}

// mirror keeps in the table what an outage will need of an answer, to a question
// that was asked at the given time.
func (s *shared) mirror(key *subject, call *Call, asked int64) {
	plan := call.Op.Plan
	if plan.Calendars != nil {
		s.table.Apply(key.Hash(), &driver.Op{Verb: quota.Mirror, Plan: plan}, &driver.Result{Usage: call.Result.Usage})
	}
	if call.Result.Wait > 0 {
		call.Place = nil
	} else if call.Place != nil {
		call.hold(s.table.Apply(key.Hash(), &driver.Op{Verb: driver.Renew, Plan: plan, Places: []uint64{call.Place.id}, Restore: true}, new(driver.Result)))
		s.add(key.client(), plan, call.Place, asked)
	}
}

// settle sends the store its part of a Settle, and gives the table its own.
func (s *shared) settle(ctx context.Context, client backlog.Client, call *Call) (err error) {
	defer s.refused.Changed(client.Hash)
	local, op := call.Op, &call.Op
	if call.Place != nil {
		s.drop(client.Hash, call.Place)
		op.Place = call.Place.id
	}
	if lower := op.Actual < op.Cost; lower && call.Outage != 0 {
		// Of a charge that it did not decide, the store has at most the calendars' part.
		if op.Cost, op.Actual = 0, 0; call.Outage&kept != 0 {
			refund := Call{Failures: call.Failures, Op: driver.Op{
				Verb: driver.Settle, Plan: op.Plan.Calendars, Cost: local.Cost - local.Actual, At: driver.Untimed, Age: s.clock.Now().Now - local.At,
			}}
			err = s.change(ctx, client, &refund)
			call.Failures = refund.Failures
		}
	}
	if op.Place != 0 || op.Actual != op.Cost {
		err = cmp.Or(s.change(ctx, client, call), err)
	}

	// The table takes back what it charged, and an extra that the store may be missing.
	// Its calendars take any extra, which the count that they last saw is without.
	extra := local.Actual - local.Cost
	if counts := call.Outage == Degraded || call.Outage == Degraded|kept || extra > 0 && err != nil; !counts {
		if extra > 0 && local.Plan.Calendars != nil {
			s.table.Apply(client.Hash, &driver.Op{Verb: driver.Settle, Plan: local.Plan.Calendars, Actual: extra}, new(driver.Result))
		}
		local.Cost, local.Actual = 0, 0
	}
	if local.Place != 0 || local.Actual != local.Cost {
		s.table.Apply(client.Hash, &local, new(driver.Result))
	}
	return err
}

// lift does a Reset or an Unblock. Neither is kept for later, when it would undo
// what has happened since.
func (s *shared) lift(ctx context.Context, client backlog.Client, call *Call) error {
	defer s.refused.Reset(client.Hash)
	s.backlog.Outdate(client.Hash, &call.Op)
	if call.Op.Verb == driver.Reset {
		s.drop(client.Hash, nil)
		s.table.Apply(client.Hash, &call.Op, new(driver.Result))
	}
	if !s.send(ctx, client.Digest, call) {
		return call.Failures.Err
	}
	return nil
}

func (s *shared) clear(ctx context.Context) error {
	defer s.refused.Clear()
	s.dropAll()
	s.backlog.OutdateAll(&driver.Op{Verb: driver.Reset})
	if s.panel.AnyOpen(s.settings.Load().Timeout) {
		return breaker.ErrOpen
	}
	return s.panel.Await(ctx, s.remote.clear)
}
