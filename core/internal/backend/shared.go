package backend

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/breaker"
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
// in outages, and the places that it holds. What is known of quotas is in the accounts.
// What is known of blocks is in the cache of refusals, and those that the store has yet
// to hear of are in the backlog as well.
type shared struct {
	leases
	table    *table.Table
	sweeping atomic.Bool // a sweep of the accounts is due
}

func (s *shared) do(ctx context.Context, key *subject, call *Call) error {
	defer s.release(key)
	switch call.Op.Verb {
	case driver.Take, driver.Peek:
		if s.ask(ctx, key, call) {
			return nil
		}
		return s.degrade(key, call)
	case driver.Settle:
		return s.settle(ctx, key, call)
	case driver.Block:
		defer s.refused.Blocked(key.Hash(), s.clock.Now().Now, call.Op.Span)
		return s.change(ctx, key, call)
	case driver.Grant:
		defer s.refused.Changed(key.Hash())
		fallthrough
	case driver.Claim:
		return call.errUnless(s.post(ctx, key, call))
	}
	return s.lift(ctx, key, call)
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
	now := s.clock.Now().Now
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
	return s.catchUp(ctx, client, call) && s.renew(ctx, client, call) && s.post(ctx, key, call)
}

// mirror keeps in the table what an outage will need of an answer, to a question
// that was asked at the given time.
func (s *shared) mirror(key *subject, call *Call, asked int64) {
	plan := call.Op.Plan.Throttles
	if call.Result.Wait > 0 {
		call.Place = nil
	} else if call.Place != nil {
		call.hold(s.table.Apply(key.Hash(), &driver.Op{Verb: driver.Renew, Plan: plan, Places: []uint64{call.Place.id}, Restore: true}, new(driver.Result)))
		s.add(key.client(), plan, call.Place, asked)
	}
}

// settle sends the store its part of a Settle, and gives the table its own.
func (s *shared) settle(ctx context.Context, key *subject, call *Call) (err error) {
	defer s.refused.Changed(key.Hash())
	local, op := call.Op, &call.Op
	if op.Amount != 0 && op.Stamp == 0 && s.open(key.client().Digest) && !s.accounts.HasRoom(s.account(key, call)) {
		return errNoRoom
	}
	if call.Place != nil {
		s.drop(key.Hash(), call.Place)
		op.Place = call.Place.id
	}
	if op.Actual < op.Cost && call.Outage != 0 || len(op.Plan.Paces.Rules) == 0 {
		op.Cost, op.Actual = 0, 0 // the store's throttles have nothing to give back
	}
	if op.Place != 0 || op.Actual != op.Cost || op.Amount != 0 {
		err = s.change(ctx, key, call)
	}

	// The table takes back what it charged, and an extra that the store may be missing.
	if call.Outage != Degraded && (local.Actual < local.Cost || err == nil) {
		local.Cost, local.Actual = 0, 0
	}
	if local.Plan, local.Amount = local.Plan.Throttles, 0; local.Place != 0 || local.Actual != local.Cost {
		s.table.Apply(key.Hash(), &local, new(driver.Result))
	}
	if err != nil {
		call.Outage |= Degraded
	}
	return err
}

// change sends call.Op, after the client's backlog. If it does not arrive, all that it does
// to quotas is kept, and as much of the rest as can safely be sent later.
func (s *shared) change(ctx context.Context, key *subject, call *Call) error {
	client, op := key.client(), call.Op
	if !s.catchUp(ctx, client, call) {
		s.owe(key, call)
	} else if s.post(ctx, key, call) {
		return nil
	}
	if op.Verb == driver.Settle {
		op.Plan, op.Amount, op.Report = op.Plan.Throttles, 0, false
	}
	if op.Place != 0 {
		s.keep(client, driver.Op{Verb: driver.Settle, Plan: op.Plan, Place: op.Place})
	}
	if op.Place = 0; op.Verb == driver.Block || !call.sent && op.Cost != op.Actual {
		s.keep(client, op)
	}
	return call.Failures.Err
}

// lift does a Reset, an Unthrottle or an Unblock. None is kept for later, when it would undo
// what has happened since, so what was kept before goes first.
func (s *shared) lift(ctx context.Context, key *subject, call *Call) error {
	if !s.drain(ctx, key.client(), call) {
		return call.Failures.Err
	}
	if !s.post(ctx, key, call) {
		// A Reset is the cure for a state that cannot be used, so it goes without the account.
		if call.Op.Verb != driver.Reset || !errors.Is(call.Failures.Err, driver.ErrClientState) || !s.send(ctx, key.client().Digest, call) {
			return call.Failures.Err
		}
	}
	if s.refused.Reset(key.Hash()); call.Op.Verb != driver.Unblock {
		s.drop(key.Hash(), nil)
		s.table.Apply(key.Hash(), &driver.Op{Verb: driver.Unthrottle}, new(driver.Result))
	}
	return nil
}

func (s *shared) clear(ctx context.Context, quotas bool) error {
	if s.panel.AnyOpen(s.settings.Load().Timeout) {
		return breaker.ErrOpen
	}
	for _, client := range s.backlog.Clients() {
		if call := new(Call); !s.drain(ctx, client, call) {
			return call.Failures.Err
		}
	}
	err := s.panel.Await(ctx, s.remote.clear)
	if err == nil && quotas {
		err = s.markCleared(ctx)
	}
	if err == nil {
		s.refused.Clear()
		s.dropAll()
	}
	return err
}
