package weir

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/quota"
)

// storeCalls turns the back end's operations into calls to a [Store]. Package
// weirstore turns them back.
//
// Whatever the Store's own five methods can do goes through them, since programs
// wrap them. The limiter has checked that the store has any other that is needed.
type storeCalls struct {
	store   Store
	limiter string
}

func (c storeCalls) Apply(ctx context.Context, client clientkey.Digest, now time.Time, op quota.Op) (result quota.Result, err error) {
	key := StoreKey{Limiter: c.limiter, Client: client}
	switch op.Verb {
	case quota.Settle:
		err = c.settle(ctx, key, now, &op)
	case quota.Renew:
		err = c.store.(LeasingStore).Renew(ctx, StoreRenew{Key: key, Now: now, Places: op.Lists.Places, Restore: op.Restore})
	case quota.Ban:
		err = c.store.Block(ctx, StoreBlock{Key: key, Now: now, For: time.Duration(op.Span)})
	case quota.Unban:
		err = c.store.(UnblockingStore).Unblock(ctx, StoreUnblock{Key: key, Now: now})
	case quota.Reset:
		err = c.store.Reset(ctx, StoreReset{Key: key})
	default:
		err = c.take(ctx, key, now, &op, &result)
	}
	return result, err
}

// onlyRolls reports whether plan has nothing but windows and buckets.
func onlyRolls(plan *quota.Plan) bool { return plan.Holder < 0 && plan.Calendars == nil }

func (c storeCalls) take(ctx context.Context, key StoreKey, now time.Time, op *quota.Op, result *quota.Result) (err error) {
	args := StoreTake{
		Key: key, Now: now, Rules: storeRules(op.Plan), Cost: int(op.Cost), Peek: op.Verb == quota.Peek,
		BlockFor: time.Duration(op.Span), Place: op.Place,
	}
	unlimited := len(args.Rules) == 0
	if unlimited { // only a block can refuse a window of a length that nobody uses
		args.Rules, args.Cost, args.Peek, args.BlockFor = []StoreRule{{Limit: quota.MaxCount, Per: time.Millisecond + 4321}}, 1, true, 0
	}
	var answer StoreResult
	var usage []StoreUsage
	if onlyRolls(op.Plan) && !op.Report {
		answer, err = c.store.Take(ctx, args)
	} else if answer, usage, err = c.store.(MeteringStore).Decide(ctx, args); err == nil && len(usage) != len(args.Rules) {
		err = fmt.Errorf("the store gave the usage of %d rules of %d", len(usage), len(args.Rules))
	}
	if err != nil {
		return err
	}
	if uint(answer.Rule) >= uint(len(args.Rules)) {
		return fmt.Errorf("the store answered for rule %d of %d", answer.Rule, len(args.Rules))
	}
	result.Rule, result.At, result.Blocked, result.Full = answer.Rule, answer.At.UnixNano(), int64(answer.BlockedFor), int64(answer.FullAfter)
	result.Verdict = quota.Verdict{
		Left: int64(answer.Remaining), Wait: int64(answer.RetryAfter), Reset: int64(answer.NextChange), Backlog: int64(answer.Backlog),
	}
	if unlimited {
		if result.Reset, result.Full = result.Wait, 0; result.Wait == 0 {
			result.Left = math.MaxInt
		}
	}
	for _, u := range usage[:min(len(usage), len(op.Plan.Rules))] {
		result.Usage = append(result.Usage, quota.Usage{Used: int64(u.Used), Reset: int64(u.ResetAfter), Full: int64(u.FullAfter)})
	}
	return nil
}

func (c storeCalls) settle(ctx context.Context, key StoreKey, now time.Time, op *quota.Op) error {
	args := StoreSettle{
		Key: key, Now: now, Rules: storeRules(op.Plan), Charged: asInt(op.Cost), Cost: asInt(op.Actual),
		Backlog: time.Duration(op.Backlog), Age: time.Duration(op.Age), Place: op.Place,
	}
	if op.At != quota.Untimed {
		args.At = time.Unix(0, op.At)
	}
	if op.Actual == 0 && onlyRolls(op.Plan) {
		return c.store.Refund(ctx, StoreRefund{Key: key, Now: now, Rules: args.Rules, Cost: args.Charged, At: args.At, Backlog: args.Backlog})
	}
	return c.store.(MeteringStore).Settle(ctx, args)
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
	for i := range plan.Rules {
		switch rule := &plan.Rules[i]; rule.Kind {
		case quota.Calendar:
			rules[i] = StoreRule{Limit: int(rule.Limit), Period: Period(rule.Per), Schedule: rule.Schedule}
		case quota.Places:
			rules[i] = StoreRule{Limit: int(rule.Limit), InFlight: true}
		default:
			rules[i] = StoreRule{Limit: int(rule.Limit), Per: time.Duration(rule.Per), Burst: int(rule.Burst)}
		}
	}
	return rules
}

// asInt saturates where an int has 32 bits.
func asInt(n int64) int { return int(min(n, math.MaxInt)) }
