package backend

import (
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/quota"
)

// HoldsAllPlaces reports, of a client that has just found no place free, whether this
// process is known to hold them all. No other can then give one back.
func (b *Backend) HoldsAllPlaces(key *clientkey.Key, plan *quota.Plan) bool {
	if b.shared == nil {
		return true
	}
	op, result := quota.Op{Verb: quota.Peek, Plan: plan, Cost: 1}, quota.Result{}
	b.table.Apply(key.Hash(), &op, &result)
	return result.LacksPlace(&op)
}
