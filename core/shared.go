package weir

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/internal/breaker"
	"github.com/weir/weir/core/internal/quota"
	"github.com/weir/weir/core/internal/refused"
)

// shared is a limiter's use of a Store.
type shared struct {
	budget     *budget
	store      Store
	breaker    breaker.Breaker
	refused    refused.Cache
	lastFailed atomic.Pointer[StoreKey]
}

func newShared(b *budget, store Store) *shared {
	sh := &shared{budget: b, store: store}
	sh.breaker.Timeout = func() time.Duration { return b.settings.Load().storeTimeout }
	sh.breaker.Probe = sh.probe
	sh.breaker.Began = sh.logOutage
	sh.breaker.Ended = sh.logRecovery
	return sh
}

func (sh *shared) keyOf(k *key) StoreKey {
	return StoreKey{Limiter: sh.budget.name, Client: k.digest()}
}

// now is the zero Time unless the limiter was given a clock.
func (sh *shared) now() time.Time {
	if c := sh.budget.clock; c.Given() {
		return time.Unix(0, c.Now())
	}
	return time.Time{}
}

// take reports false, with try.storeErr set, if the store gave no answer.
func (sh *shared) take(ctx context.Context, k *key, hash uint64, p *plan, try *attempt, res *quota.Result) bool {
	clock, q := sh.budget.clock, &try.Query
	if !try.quiet && sh.refused.Repeat(hash, q, clock.Now(), res) {
		return true
	}
	if sh.breaker.Open() {
		try.storeErr = breaker.ErrOpen
		return false
	}
	if try.storeErr != nil {
		sh.breaker.Fail(try.storeErr)
		return false
	}

	args := StoreTake{Key: sh.keyOf(k), Now: sh.now(), Rules: p.stored, Cost: int(q.Cost), Peek: q.Peek, BlockFor: time.Duration(q.BlockFor)}
	var answer StoreResult
	ticket, start := sh.refused.Ticket(hash), time.Now()
	try.storeErr = sh.call(ctx, args.Key, func(ctx context.Context) (err error) {
		if answer, err = sh.store.Take(ctx, args); err == nil && uint(answer.Rule) >= uint(len(args.Rules)) {
			err = fmt.Errorf("the store answered for rule %d of %d", answer.Rule, len(args.Rules))
		}
		return err
	})
	if try.storeTime = time.Since(start); try.storeErr != nil {
		return false
	}
	res.Rule, res.At = answer.Rule, answer.At.UnixNano()
	res.Verdict = quota.Verdict{
		Left: int64(answer.Remaining), Wait: int64(answer.RetryAfter), Reset: int64(answer.NextChange), Backlog: int64(answer.Backlog),
	}
	if try.quiet {
		return true // a look-up, perhaps at a rate that is not the client's
	}
	arrived := args.Now.UnixNano()
	if args.Now.IsZero() {
		arrived = clock.Now()
	}
	sh.refused.Learn(hash, ticket, q, arrived, *res)
	return true
}

// likelyRefuses reports whether the store, when last asked, had a client waiting.
func (sh *shared) likelyRefuses(k *key, p *plan, cost int, blockFor int64) bool {
	q := quota.Query{Rules: p.rules, Cost: int64(cost), BlockFor: blockFor}
	return sh.refused.Recall(k.hash(), &q, sh.budget.clock.Now(), new(quota.Result))
}

func (sh *shared) refund(ctx context.Context, k *key, d *Decision) error {
	defer sh.refused.Forget(k.hash())
	args := StoreRefund{
		Key: sh.keyOf(k), Now: sh.now(), Rules: d.plan.stored,
		Cost: int(d.charged), At: time.Unix(0, d.at), Backlog: time.Duration(d.backlog),
	}
	return unavailable(sh.call(ctx, args.Key, func(ctx context.Context) error { return sh.store.Refund(ctx, args) }))
}

func (sh *shared) block(ctx context.Context, k *key, d time.Duration) error {
	args := StoreBlock{Key: sh.keyOf(k), Now: sh.now(), For: d}
	err := sh.call(ctx, args.Key, func(ctx context.Context) error { return sh.store.Block(ctx, args) })
	if err == nil {
		sh.refused.LearnBlock(k.hash(), sh.budget.clock.Now(), int64(d))
	}
	return unavailable(err)
}

func (sh *shared) reset(ctx context.Context, k *key) error {
	defer sh.refused.Forget(k.hash())
	args := StoreReset{Key: sh.keyOf(k)}
	return unavailable(sh.call(ctx, args.Key, func(ctx context.Context) error { return sh.store.Reset(ctx, args) }))
}

func (sh *shared) clear(ctx context.Context) error {
	defer sh.refused.Clear()
	args := StoreClear{Limiter: sh.budget.name}
	return unavailable(sh.breaker.Await(ctx, func(ctx context.Context) error { return sh.store.Clear(ctx, args) }))
}

func (sh *shared) call(ctx context.Context, k StoreKey, call breaker.Call) error {
	err := sh.breaker.Do(ctx, call)
	if err != nil && !errors.Is(err, breaker.ErrOpen) {
		failed := k
		sh.lastFailed.Store(&failed)
	}
	return err
}

func unavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, cause)
}
