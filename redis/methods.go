package weirredis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	weir "github.com/weir/weir/core"
)

// maxInstants allows for this process's clock, Redis's, and the ends of counts that
// began before Redis's stepped back.
const maxInstants = 7

// Take implements [weir.Store].
func (s *Store) Take(ctx context.Context, args weir.StoreTake) (weir.StoreResult, error) {
	result, _, err := s.take(ctx, args, false)
	return result, err
}

// Decide implements [weir.MeteringStore].
func (s *Store) Decide(ctx context.Context, args weir.StoreTake) (weir.StoreResult, []weir.StoreUsage, error) {
	return s.take(ctx, args, true)
}

func (s *Store) take(ctx context.Context, args weir.StoreTake, reports bool) (weir.StoreResult, []weir.StoreUsage, error) {
	req := request{verb: verbTake, now: args.Now, cost: args.Cost, span: args.BlockFor, rules: args.Rules, place: args.Place, reports: reports}
	if args.Peek {
		req.verb = verbPeek
	}
	answer, err := s.do(ctx, args.Key, &req)
	if err != nil {
		return weir.StoreResult{}, nil, err
	}
	result, usage := decodeAnswer(answer)
	return result, usage, nil
}

// Refund implements [weir.Store].
func (s *Store) Refund(ctx context.Context, args weir.StoreRefund) error {
	return s.Settle(ctx, weir.StoreSettle{Key: args.Key, Now: args.Now, Rules: args.Rules, Charged: args.Cost, At: args.At, Backlog: args.Backlog})
}

// Settle implements [weir.MeteringStore].
func (s *Store) Settle(ctx context.Context, args weir.StoreSettle) error {
	_, err := s.do(ctx, args.Key, &request{
		verb: verbSettle, now: args.Now, cost: args.Charged, actual: args.Cost, span: args.Backlog, at: args.At,
		age: args.Age, place: args.Place, rules: args.Rules,
	})
	return err
}

// Renew implements [weir.LeasingStore].
func (s *Store) Renew(ctx context.Context, args weir.StoreRenew) error {
	_, err := s.do(ctx, args.Key, &request{verb: verbRenew, now: args.Now, renew: args.Places, restore: args.Restore})
	return err
}

// Block implements [weir.Store].
func (s *Store) Block(ctx context.Context, args weir.StoreBlock) error {
	_, err := s.do(ctx, args.Key, &request{verb: verbBlock, now: args.Now, span: args.For})
	return err
}

// Unblock implements [weir.UnblockingStore].
func (s *Store) Unblock(ctx context.Context, args weir.StoreUnblock) error {
	_, err := s.do(ctx, args.Key, &request{verb: verbUnblock, now: args.Now})
	return err
}

// Reset implements [weir.Store].
func (s *Store) Reset(ctx context.Context, args weir.StoreReset) error {
	_, err := s.do(ctx, args.Key, &request{verb: verbReset})
	return err
}

func (s *Store) do(ctx context.Context, client weir.StoreKey, req *request) (string, error) {
	key := s.key(client)
	server, err := s.serverFor(ctx, key)
	if err != nil {
		return "", wrap(notApplied(err))
	}
	if slices.ContainsFunc(req.rules, func(rule weir.StoreRule) bool { return rule.Period != 0 }) {
		if req.instants = []time.Time{req.now}; req.now.IsZero() {
			req.instants[0] = time.Now()
		}
	}
	for len(req.instants) <= maxInstants {
		c := &call{ctx: ctx, key: key, arg: req.encode()}
		if req.leased() {
			c.leasesKey = s.leasesKey(key)
		}
		if req.reports {
			c.usages = len(req.rules)
		}
		answer, err := s.queues.do(server, c)
		if err != nil || answer[0] != periodWanted {
			return answer, wrap(err)
		}
		wanted, _ := decodeAnswer(answer)
		req.instants = append(req.instants, wanted.At)
		weir.StoreProgress(ctx)
	}
	return "", wrap(notApplied(errors.New("the client's calendars are in too many different periods")))
}

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("weirredis: %w", err)
}
