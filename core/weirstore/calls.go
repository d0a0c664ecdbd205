package weirstore

import (
	"context"
	"math"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/internal/quota"
)

var (
	_ weir.LeasingStore    = (*Store)(nil)
	_ weir.UnblockingStore = (*Store)(nil)
)

// Take implements [weir.Store].
func (s *Store) Take(ctx context.Context, args weir.StoreTake) (weir.StoreResult, error) {
	result, _, err := s.Decide(ctx, args)
	return result, err
}

// Decide implements [weir.MeteringStore].
func (s *Store) Decide(ctx context.Context, args weir.StoreTake) (weir.StoreResult, []weir.StoreUsage, error) {
	op := quota.Op{Verb: quota.Take, Report: true, Plan: planOf(args.Rules), Cost: int64(args.Cost), Span: int64(args.BlockFor), Place: args.Place}
	if args.Peek {
		op.Verb = quota.Peek
	}
	result, err := s.apply(ctx, args.Key, args.Now, op)
	if err != nil {
		return weir.StoreResult{}, nil, err
	}
	usage := make([]weir.StoreUsage, len(result.Usage))
	for i, u := range result.Usage {
		usage[i] = weir.StoreUsage{Used: int(min(u.Used, math.MaxInt)), ResetAfter: time.Duration(u.Reset), FullAfter: time.Duration(u.Full)}
	}
	return weir.StoreResult{
		RetryAfter: time.Duration(result.Wait), Rule: result.Rule, Remaining: int(result.Left), NextChange: time.Duration(result.Reset),
		At: time.Unix(0, result.At), Backlog: time.Duration(result.Backlog), BlockedFor: time.Duration(result.Blocked), FullAfter: time.Duration(result.Full),
	}, usage, nil
}

// Refund implements [weir.Store].
func (s *Store) Refund(ctx context.Context, args weir.StoreRefund) error {
	return s.Settle(ctx, weir.StoreSettle{Key: args.Key, Now: args.Now, Rules: args.Rules, Charged: args.Cost, At: args.At, Backlog: args.Backlog})
}

// Settle implements [weir.MeteringStore].
func (s *Store) Settle(ctx context.Context, args weir.StoreSettle) error {
	op := quota.Op{
		Verb: quota.Settle, Plan: planOf(args.Rules), Cost: int64(args.Charged), Actual: int64(args.Cost),
		At: quota.Untimed, Backlog: int64(args.Backlog), Age: int64(args.Age), Place: args.Place,
	}
	if !args.At.IsZero() {
		op.At = args.At.UnixNano()
	}
	_, err := s.apply(ctx, args.Key, args.Now, op)
	return err
}

// anyLeases serves to find a client's leases, whatever its limit.
var anyLeases = planOf([]weir.StoreRule{{Limit: quota.MaxPlaces, InFlight: true}})

// Renew implements [weir.LeasingStore].
func (s *Store) Renew(ctx context.Context, args weir.StoreRenew) error {
	_, err := s.apply(ctx, args.Key, args.Now, quota.Op{Verb: quota.Renew, Plan: anyLeases, Restore: args.Restore, Lists: &quota.Lists{Places: args.Places}})
	return err
}

// Unblock implements [weir.UnblockingStore].
func (s *Store) Unblock(ctx context.Context, args weir.StoreUnblock) error {
	_, err := s.apply(ctx, args.Key, args.Now, quota.Op{Verb: quota.Unban})
	return err
}

// Block implements [weir.Store].
func (s *Store) Block(ctx context.Context, args weir.StoreBlock) error {
	_, err := s.apply(ctx, args.Key, args.Now, quota.Op{Verb: quota.Ban, Span: int64(args.For)})
	return err
}

// Reset implements [weir.Store].
func (s *Store) Reset(ctx context.Context, args weir.StoreReset) error {
	_, err := s.apply(ctx, args.Key, time.Time{}, quota.Op{Verb: quota.Reset})
	return err
}

// Clear implements [weir.Store].
func (s *Store) Clear(ctx context.Context, args weir.StoreClear) error {
	return s.values.Clear(ctx, args.Limiter)
}

func planOf(stored []weir.StoreRule) *quota.Plan {
	rules := make([]quota.Rule, len(stored))
	for i, rule := range stored {
		rules[i].Terms = quota.Terms{Kind: quota.Window, Limit: int64(rule.Limit), Per: int64(rule.Per), Burst: int64(rule.Burst)}
		switch {
		case rule.InFlight:
			rules[i].Kind = quota.Leases
		case rule.Period != 0:
			rules[i].Kind, rules[i].Per, rules[i].Schedule = quota.Calendar, int64(rule.Period), rule.Schedule
		case rule.Burst != 0:
			rules[i].Kind = quota.Bucket
		}
	}
	return quota.NewPlan(rules)
}
