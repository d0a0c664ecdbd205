package weirstore

import (
	"context"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/internal/quota"
)

var _ weir.Store = (*Store)(nil)

// Take implements [weir.Store].
func (s *Store) Take(ctx context.Context, args weir.StoreTake) (weir.StoreResult, error) {
	op := quota.Op{Verb: quota.Take, Plan: planOf(args.Rules), Cost: int64(args.Cost), Span: int64(args.BlockFor)}
	if args.Peek {
		op.Verb = quota.Peek
	}
	result, err := s.apply(ctx, args.Key, args.Now, op)
	if err != nil {
		return weir.StoreResult{}, err
	}
	return weir.StoreResult{
		RetryAfter: time.Duration(result.Wait), Rule: result.Rule, Remaining: int(result.Left), NextChange: time.Duration(result.Reset),
		At: time.Unix(0, result.At), Backlog: time.Duration(result.Backlog), Blocked: time.Duration(result.Blocked),
	}, nil
}

// Refund implements [weir.Store].
func (s *Store) Refund(ctx context.Context, args weir.StoreRefund) error {
	_, err := s.apply(ctx, args.Key, args.Now, quota.Op{
		Verb: quota.Refund, Plan: planOf(args.Rules), Cost: int64(args.Cost), At: args.At.UnixNano(), Backlog: int64(args.Backlog),
	})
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
		if rule.Burst != 0 {
			rules[i].Kind = quota.Bucket
		}
	}
	return quota.NewPlan(rules)
}
