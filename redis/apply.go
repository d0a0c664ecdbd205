package weirredis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
)

// maxInstants allows for this process's clock, Redis's, and the ends of counts that
// began before Redis's stepped back.
const maxInstants = 7

// Apply implements [weir.Store].
func (s *Store) Apply(ctx context.Context, client weir.StoreKey, op driver.Op) (driver.Result, error) {
	key := s.key(client)
	server, err := s.serverFor(ctx, key)
	if err != nil {
		return driver.Result{}, wrap(notApplied(err))
	}
	op.Plan = cmp.Or(op.Plan, noRules)
	var instants []int64 // those around which calendars send their periods
	if op.Plan.Quotas != nil {
		instants = append(instants, cmp.Or(op.Now, time.Now()).UnixNano())
	}
	for len(instants) <= maxInstants {
		c := &call{ctx: ctx, key: key, arg: encode(&op, instants), shape: shapeOf(&op)}
		if isLeased(&op) {
			c.leasesKey = s.leasesKey(key)
		}
		answer, err := s.queues.do(server, c)
		if err != nil {
			return driver.Result{}, wrap(err)
		}
		result := c.shape.decode(answer)
		if answer[0] != periodWanted {
			if op.Plan.Quotas != nil && server != nil {
				result.Forgetful = s.durability.isLacking(ctx, server.Options().Addr, server)
			} else if op.Plan.Quotas != nil {
				result.Forgetful = s.durability.isLacking(ctx, "", s.client)
			}
			return result, nil
		}
		instants = append(instants, result.At)
		weir.StoreProgress(ctx)
	}
	return driver.Result{}, wrap(notApplied(errors.New("the client's calendars are in too many different periods")))
}

var noRules = driver.NewPlan()

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("weirredis: %w", err)
}
