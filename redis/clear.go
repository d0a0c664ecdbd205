package weirredis

import (
	"context"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
)

// scanStep keys take Redis about a millisecond to look through.
const scanStep = 1000

// Clear implements [weir.Store]. It scans every master a step at a time, so its
// time grows with all the keys in Redis, and a client first seen meanwhile may stay.
func (s *Store) Clear(ctx context.Context, args weir.StoreClear) error {
	pattern := s.pattern(args.Limiter)
	switch client := s.client.(type) {
	case cluster:
		return wrap(client.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
			return unlinkMatches(ctx, master, s.client, pattern)
		}))
	case ring:
		return wrap(client.ForEachShard(ctx, func(ctx context.Context, shard *redis.Client) error {
			return unlinkMatches(ctx, shard, shard, pattern)
		}))
	}
	return wrap(unlinkMatches(ctx, s.client, s.client, pattern))
}

// unlinkMatches scans server, and deletes through client, which follows redirects.
func unlinkMatches(ctx context.Context, server, client redis.Cmdable, pattern string) error {
	for cursor := uint64(0); ; {
		keys, next, err := server.Scan(ctx, cursor, pattern, scanStep).Result()
		if err != nil {
			return err
		}
		pipe := client.Pipeline()
		for _, key := range keys {
			pipe.Unlink(ctx, key)
		}
		if _, err := pipe.Exec(ctx); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}
