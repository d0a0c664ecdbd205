package weirredis

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
)

// A Store keeps quota in Redis. Give it to [weir.WithStore]; one Store serves
// any number of limiters, which call its methods. It is safe for concurrent
// use, runs no goroutine while idle and needs no Close.
type Store struct {
	client redis.UniversalClient
	prefix string
	queues queues
	// oneKey is set where the keys of one script must share a slot or shard.
	oneKey atomic.Bool
}

var _ weir.Store = (*Store)(nil)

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
// keys over several servers. Each script then names one key, as on a cluster.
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
	s := &Store{client: client, prefix: set.prefix}
	s.queues = queues{send: s.send, active: map[*redis.Client]*queue{}}
	s.oneKey.Store(set.oneKey)
	return s
}

// Take implements [weir.Store].
func (s *Store) Take(ctx context.Context, args weir.StoreTake) (weir.StoreResult, error) {
	req := request{verb: verbTake, now: args.Now, cost: args.Cost, span: args.BlockFor, rules: args.Rules}
	if args.Peek {
		req.verb = verbPeek
	}
	answer, err := s.do(ctx, args.Key, &req)
	if err != nil {
		return weir.StoreResult{}, err
	}
	return decodeAnswer(answer), nil
}

// Refund implements [weir.Store].
func (s *Store) Refund(ctx context.Context, args weir.StoreRefund) error {
	_, err := s.do(ctx, args.Key, &request{
		verb: verbRefund, now: args.Now, cost: args.Cost, span: args.Backlog, at: args.At.UnixNano(), rules: args.Rules,
	})
	return err
}

// Block implements [weir.Store].
func (s *Store) Block(ctx context.Context, args weir.StoreBlock) error {
	_, err := s.do(ctx, args.Key, &request{verb: verbBlock, now: args.Now, span: args.For})
	return err
}

// Reset implements [weir.Store].
func (s *Store) Reset(ctx context.Context, args weir.StoreReset) error {
	_, err := s.do(ctx, args.Key, &request{verb: verbReset})
	return err
}

func (s *Store) do(ctx context.Context, client weir.StoreKey, req *request) (answer string, err error) {
	key := s.key(client)
	server, err := s.serverFor(ctx, key)
	if err == nil {
		answer, err = s.queues.do(server, &call{ctx: ctx, key: key, arg: req.encode()})
	}
	return answer, wrap(err)
}

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("weirredis: %w", err)
}
