package weirredis

import (
	"context"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
)

// cluster and ring are what a Store uses of [redis.ClusterClient] and [redis.Ring].
type (
	cluster interface {
		MasterForKey(ctx context.Context, key string) (*redis.Client, error)
		ForEachMaster(context.Context, func(context.Context, *redis.Client) error) error
		ReloadState(context.Context)
	}
	ring interface {
		GetShardClientForKey(key string) (*redis.Client, error)
		ForEachShard(context.Context, func(context.Context, *redis.Client) error) error
	}
)

// serverFor returns the server that holds key, or nil for a client of an
// unknown kind, which is left to route its commands itself.
func (s *Store) serverFor(ctx context.Context, key string) (*redis.Client, error) {
	switch client := s.client.(type) {
	case *redis.Client:
		return client, nil
	case cluster:
		// The first look fetches the map of the cluster, which a deadline would cut off.
		server, err := client.MasterForKey(context.WithoutCancel(ctx), key)
		if err == nil && !s.mapped.Load() {
			s.mapped.Store(true)
			weir.StoreProgress(ctx)
		}
		return server, err
	case ring:
		return client.GetShardClientForKey(key)
	}
	return nil, nil
}

// Server implements [weir.ShardedStore]. It names the master of a cluster or the
// shard of a ring, and for other clients nothing.
func (s *Store) Server(key weir.StoreKey) string {
	if _, isRing := s.client.(ring); !isRing && !s.mapped.Load() {
		return ""
	}
	server, err := s.serverFor(context.Background(), s.key(key))
	if err != nil {
		return ""
	}
	return server.Options().Addr
}
