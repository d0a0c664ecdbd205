package weirredis

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// scanStep keys take Redis about a millisecond to look through.
const scanStep = 1000

// Clear implements [weir.Store]. It scans every master a step at a time, so its
// time grows with all the keys in Redis, and a client first seen meanwhile may stay.
func (s *Store) Clear(ctx context.Context, limiter string) error {
	switch client := s.client.(type) {
	case cluster:
		return wrap(client.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
			return s.clear(ctx, master, s.client, limiter)
		}))
	case ring:
		return wrap(client.ForEachShard(ctx, func(ctx context.Context, shard *redis.Client) error {
			return s.clear(ctx, shard, shard, limiter)
		}))
	}
	return wrap(s.clear(ctx, s.client, s.client, limiter))
}

// clear scans server, and deletes through client, which follows redirects.
func (s *Store) clear(ctx context.Context, server, client redis.Cmdable, limiter string) error {
	for cursor := uint64(0); ; {
		keys, next, err := server.Scan(ctx, cursor, s.pattern(limiter), scanStep).Result()
		if err != nil {
			return err
		}
		pipe := client.Pipeline()
		for _, key := range keys {
			if s.belongsTo(limiter, key) {
				pipe.Unlink(ctx, key)
			}
		}
		if _, err := pipe.Exec(ctx); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}
