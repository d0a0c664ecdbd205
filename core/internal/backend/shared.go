package backend

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/core/internal/backlog"
	"github.com/weir/weir/core/internal/breaker"
	"github.com/weir/weir/core/internal/clientkey"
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
// The table has only the hits that were admitted during outages, and those stay
// in this process. What is known of blocks is in the cache of refusals, and those
// that the store has yet to hear of are in the backlog as well.
type shared struct {
	outbox
	table *table.Table
}

func clientOf(key *clientkey.Key) backlog.Client {
	return backlog.Client{Hash: key.Hash(), Digest: key.Digest()}
}

func (s *shared) do(ctx context.Context, key *clientkey.Key, call *Call) error {
	if call.Op.Verb == quota.Take || call.Op.Verb == quota.Peek {
		if s.ask(ctx, key, call) {
			return nil
		}
		return s.degrade(key, call)
	}

	client := clientOf(key)
	switch call.Op.Verb {
	case quota.Refund:
		if call.Degraded {
			s.table.Apply(key.Hash(), &call.Op, &call.Result)
			return nil
		}
		defer s.refused.Changed(key.Hash())
	case quota.Ban:
		defer s.refused.Blocked(key.Hash(), s.clock.Now().Now, call.Op.Span)
	case quota.Reset:
		return s.reset(ctx, client, call)
	}
	return s.change(ctx, client, call)
}

// ask has the store decide, or repeats what it has just said. It reports false,
// with call.Failures set, if there is no answer.
func (s *shared) ask(ctx context.Context, key *clientkey.Key, call *Call) bool {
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
func (s *shared) lead(ctx context.Context, key *clientkey.Key, call *Call, ticket refused.Ticket) bool {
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
	if !s.clock.Given() {
		now = s.clock.Now().Now
	}
	s.refused.Answered(ticket, &call.Op, now, &call.Result)
	err = nil
	return true
}

func (s *shared) consult(ctx context.Context, key *clientkey.Key, call *Call) bool {
	client := clientOf(key)
	return s.catchUp(ctx, client, call) && s.send(ctx, client.Digest, call)
}

// degrade decides without the store.
func (s *shared) degrade(key *clientkey.Key, call *Call) error {
	call.Degraded = true
	switch s.settings.Load().Policy {
	case FailOpen:
		call.Uncounted = true
		return nil
	case FailClosed:
		call.Uncounted = true
		return call.Failures.Err
	}

	now, result := s.clock.Now().Now, &call.Result
	if !s.refused.Recall(key.Hash(), &call.Op, now, result) {
		// A block in the table would outlast its lifting in the store.
		op := call.Op
		op.Span = 0
		s.table.Apply(key.Hash(), &op, result)
	}
	if span := call.Op.Span; span > 0 && result.Wait > 0 && result.Blocked == 0 {
		result.Left, result.Wait, result.Blocked = 0, max(result.Wait, span), span
		s.refused.Blocked(key.Hash(), now, span)
		s.keep(clientOf(key), quota.Op{Verb: quota.Ban, Span: span})
	}
	return nil
}

// reset is not kept for later, when it would wipe what was spent since.
func (s *shared) reset(ctx context.Context, client backlog.Client, call *Call) error {
	defer s.refused.Reset(client.Hash)
	s.backlog.Outdate(client.Hash, &call.Op)
	s.table.Apply(client.Hash, &call.Op, new(quota.Result))
	if !s.send(ctx, client.Digest, call) {
		return call.Failures.Err
	}
	return nil
}

func (s *shared) clear(ctx context.Context) error {
	defer s.refused.Clear()
	s.backlog.OutdateAll(&quota.Op{Verb: quota.Reset})
	if s.panel.AnyOpen(s.settings.Load().Timeout) {
		return breaker.ErrOpen
	}
	return s.panel.Await(ctx, s.remote.Clear)
}
