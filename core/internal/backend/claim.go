package backend

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/account"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/ledger"
)

// Claim returns the shares of a plan's longest quota, above from and up to told, that are for
// the caller alone to tell of. seen is the ledger as the caller's own change left it, so
// that it takes a call only if the share has passed a whole percent.
func (b *Backend) Claim(ctx context.Context, key *clientkey.Key, plan *driver.Plan, seen *ledger.Ledger, failures *Failure) (from, told int) {
	rule := &plan.Rules[plan.Longest]
	call := Call{Op: driver.Op{Verb: driver.Claim, Plan: plan.Quotas, Report: true}, Failures: failures}
	var a *account.Account
	if b.shared != nil {
		if a = b.shared.accounts.Hold(key.Hash(), nil); a != nil {
			defer b.shared.accounts.Release(a)
			call.Op.ID = uint64(a.Teller(seen.Counts[rule.Per].Teller))
		}
	}
	if c := seen.Count(rule); call.Op.ID == 0 {
		if call.Op.ID = 1 + rand.Uint64N(math.MaxUint32); c.Share() <= c.Told {
			return 0, 0
		}
	}
	if b.Do(ctx, key, &call) != nil && a != nil {
		a.Untold(uint32(call.Op.ID & math.MaxUint32))
	}
	var after ledger.Ledger
	_ = after.Decode(call.Result.Ledger) // the link has checked it
	if c := &after.Counts[rule.Per]; uint64(c.Teller) == call.Op.ID {
		return int(c.From), int(c.Told)
	}
	return 0, 0
}
