package weir

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/quota"
)

// storeCalls turns the back end's operations into calls to a [Store]. Package
// weirstore turns them back.
type storeCalls struct {
	store   Store
	limiter string
}

func (c storeCalls) Apply(ctx context.Context, client clientkey.Digest, now time.Time, op quota.Op) (quota.Result, error) {
	key := StoreKey{Limiter: c.limiter, Client: client}
	switch op.Verb {
	case quota.Refund:
		return quota.Result{}, c.store.Refund(ctx, StoreRefund{
			Key: key, Now: now, Rules: storeRules(op.Plan), Cost: int(op.Cost), At: time.Unix(0, op.At), Backlog: time.Duration(op.Backlog),
		})
	case quota.Ban:
		return quota.Result{}, c.store.Block(ctx, StoreBlock{Key: key, Now: now, For: time.Duration(op.Span)})
	case quota.Reset:
		return quota.Result{}, c.store.Reset(ctx, StoreReset{Key: key})
	}
	return c.take(ctx, StoreTake{
		Key: key, Now: now, Rules: storeRules(op.Plan), Cost: int(op.Cost), Peek: op.Verb == quota.Peek, BlockFor: time.Duration(op.Span),
	})
}

func (c storeCalls) take(ctx context.Context, args StoreTake) (result quota.Result, err error) {
	answer, err := c.store.Take(ctx, args)
	if err != nil {
		return result, err
	}
	if uint(answer.Rule) >= uint(len(args.Rules)) {
		return result, fmt.Errorf("the store answered for rule %d of %d", answer.Rule, len(args.Rules))
	}
	result.Rule, result.At, result.Blocked = answer.Rule, answer.At.UnixNano(), int64(answer.Blocked)
	result.Verdict = quota.Verdict{
		Left: int64(answer.Remaining), Wait: int64(answer.RetryAfter), Reset: int64(answer.NextChange), Backlog: int64(answer.Backlog),
	}
	return result, nil
}

func (c storeCalls) Clear(ctx context.Context) error {
	return c.store.Clear(ctx, StoreClear{Limiter: c.limiter})
}

func (c storeCalls) Server(client clientkey.Digest) (name string, tells bool) {
	if sharded, ok := c.store.(ShardedStore); ok {
		return sharded.Server(StoreKey{Limiter: c.limiter, Client: client}), true
	}
	return "", false
}

func storeRules(plan *quota.Plan) []StoreRule {
	rules := make([]StoreRule, len(plan.Rules))
	for i, rule := range plan.Rules {
		rules[i] = StoreRule{Limit: int(rule.Limit), Per: time.Duration(rule.Per), Burst: int(rule.Burst)}
	}
	return rules
}
