package weirredis

import (
	"reflect"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
)

// A Store keeps quota in Redis. Give it to [weir.WithStore]; one Store serves
// any number of limiters, which call its methods. It is safe for concurrent
// use, runs no goroutine while idle and needs no Close.
type Store struct {
	client     redis.UniversalClient
	prefix     string
	queues     queues
	pools      pools
	durability durability
	// mapped is set once a cluster's client knows which master has which slot.
	mapped atomic.Bool
	// oneKey is set where the keys of one script must share a slot or shard.
	oneKey atomic.Bool
}

var _ weir.ShardedStore = (*Store)(nil)

// An Option is a setting for [New].
type Option func(*settings)

type settings struct {
	prefix string
	oneKey bool
}

// WithPrefix starts every key with prefix instead of "weir:". Stores share a
// budget only if their prefixes are equal. Braces and percent signs in it are
// percent-encoded, so it cannot pick a cluster slot.
func WithPrefix(prefix string) Option {
	return func(s *settings) { s.prefix = escapePrefix(prefix) }
}

// WithShardingProxy says that the client's one address is a proxy that spreads
// keys over several servers. Each script then names one client, as on a cluster.
// Without it, a proxy that routes a script by its first key would split a
// client's budget among the servers.
func WithShardingProxy() Option {
	return func(s *settings) { s.oneKey = true }
}

// New returns a Store that uses client, which stays the caller's to close. It
// does not connect, so it succeeds while Redis is down. It panics if client is nil.
func New(client redis.UniversalClient, opts ...Option) *Store {
	if v := reflect.ValueOf(client); client == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		panic("weirredis: New: the client is nil")
	}
	set := settings{prefix: "weir:"}
	switch client.(type) {
	case *redis.Client, *redis.Ring:
	default:
		set.oneKey = true
	}
	for _, opt := range opts {
		if opt == nil {
			panic("weirredis: New: an Option is nil")
		}
		opt(&set)
	}
	script() // now, and not within a call's timeout
	s := &Store{client: client, prefix: set.prefix}
	s.queues = queues{connect: s.connect, active: map[*redis.Client]*queue{}}
	s.oneKey.Store(set.oneKey)
	return s
}
