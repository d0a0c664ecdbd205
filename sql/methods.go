package weirsql

import (
	"context"
	"time"

	weir "github.com/weir/weir/core"
)

// Take implements [weir.Store].
func (s *Store) Take(ctx context.Context, args weir.StoreTake) (weir.StoreResult, error) {
	return s.store.Take(ctx, args)
}

// Refund implements [weir.Store].
func (s *Store) Refund(ctx context.Context, args weir.StoreRefund) error {
	return s.store.Refund(ctx, args)
}

// Block implements [weir.Store].
func (s *Store) Block(ctx context.Context, args weir.StoreBlock) error {
	return s.store.Block(ctx, args)
}

// Reset implements [weir.Store].
func (s *Store) Reset(ctx context.Context, args weir.StoreReset) error {
	return s.store.Reset(ctx, args)
}

// Clear implements [weir.Store].
func (s *Store) Clear(ctx context.Context, args weir.StoreClear) error {
	return s.store.Clear(ctx, args)
}

// Decide implements [weir.MeteringStore].
func (s *Store) Decide(ctx context.Context, args weir.StoreTake) (weir.StoreResult, []weir.StoreUsage, error) {
	return s.store.Decide(ctx, args)
}

// Settle implements [weir.MeteringStore].
func (s *Store) Settle(ctx context.Context, args weir.StoreSettle) error {
	return s.store.Settle(ctx, args)
}

// Renew implements [weir.LeasingStore].
func (s *Store) Renew(ctx context.Context, args weir.StoreRenew) error {
	return s.store.Renew(ctx, args)
}

// Unblock implements [weir.UnblockingStore].
func (s *Store) Unblock(ctx context.Context, args weir.StoreUnblock) error {
	return s.store.Unblock(ctx, args)
}

// DefaultTimeout implements [weir.TimedStore]. It is one second, since a commit
// waits for the disk and for other writers.
func (*Store) DefaultTimeout() time.Duration { return time.Second }
