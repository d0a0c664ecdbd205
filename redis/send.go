package weirredis

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// maxSends allows for a redirect, and a missing script before and after it.
	maxSends = 4
	// A client that would wait longer than go-redis's default for an answer waits
	// only that long for ours, or dead connections would fill its pool for good.
	maxReadTimeout = 5 * time.Second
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
		return client.MasterForKey(ctx, key)
	case ring:
		return client.GetShardClientForKey(key)
	}
	return nil, nil
}

// send finishes every call in batch. It sends a call again only when Redis has
// answered that it did not run it.
func (s *Store) send(server *redis.Client, batch []*call) {
	ctx, cancel := batchContext(batch)
	defer cancel()
	via, withSource := s.client, false
	if server != nil {
		via = withReadTimeout(ctx, server)
	}
	for sends := 1; len(batch) > 0; sends++ {
		runs := s.exec(ctx, via, batch, withSource)
		batch = nil
		for _, r := range runs {
			switch err := r.Err(); {
			case err == nil || sends == maxSends:
				r.finish()
				continue
			case redis.HasErrorPrefix(err, "NOSCRIPT"):
				withSource = true
			case redis.HasErrorPrefix(err, "CROSSSLOT"):
				s.oneKey.Store(true)
			case redis.HasErrorPrefix(err, "MOVED "), redis.HasErrorPrefix(err, "ASK "):
				via = s.client
			default:
				s.reloadCluster(ctx)
				r.finish()
				continue
			}
			batch = append(batch, r.calls...)
		}
	}
}

// exec makes one round trip, and leaves each run's answer or error in it.
func (s *Store) exec(ctx context.Context, via redis.UniversalClient, batch []*call, withSource bool) (runs []*run) {
	size := len(batch)
	if s.oneKey.Load() {
		size = 1
	}
	for calls := range slices.Chunk(batch, size) {
		runs = append(runs, newRun(ctx, calls, withSource))
	}
	if err := process(ctx, via, runs); err != nil {
		for _, r := range runs {
			if r.Err() == nil && r.Val() == "" {
				r.SetErr(err)
			}
		}
	}
	return runs
}

func process(ctx context.Context, via redis.UniversalClient, runs []*run) (err error) {
	// The client's hooks run here, where no server would recover a panic.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the client panicked: %v", p)
		}
	}()
	if len(runs) == 1 {
		return via.Process(ctx, runs[0])
	}
	pipe := via.Pipeline()
	for _, r := range runs {
		_ = pipe.Process(ctx, r) // only queues it
	}
	_, err = pipe.Exec(ctx)
	return err
}

func (r *run) finish() {
	answers, err := r.Result()
	if err == nil && len(answers) != answerSize*len(r.calls) {
		err = fmt.Errorf("the script answered %d calls with %d bytes", len(r.calls), len(answers))
	}
	for i, c := range r.calls {
		if err != nil {
			c.finish("", err)
		} else {
			c.finish(answers[i*answerSize:][:answerSize], nil)
		}
	}
}

// reloadCluster looks for a failover in the background. go-redis would look
// only while retrying, or once its map of the cluster is old.
func (s *Store) reloadCluster(ctx context.Context) {
	if client, ok := s.client.(cluster); ok {
		client.ReloadState(ctx)
	}
}

// batchContext lasts as long as any call's. Only a lone call's values, such as
// its trace, reach the client's hooks.
func batchContext(batch []*call) (context.Context, context.CancelFunc) {
	if len(batch) == 1 {
		return batch[0].ctx, func() {}
	}
	var latest time.Time
	for _, c := range batch {
		deadline, ok := c.ctx.Deadline()
		if !ok {
			return context.Background(), func() {}
		}
		if deadline.After(latest) {
			latest = deadline
		}
	}
	return context.WithDeadline(context.Background(), latest)
}

func withReadTimeout(ctx context.Context, server *redis.Client) *redis.Client {
	// In Options, 0 is no timeout. Below 0, connections must never be given a deadline.
	opt := server.Options()
	if opt.ReadTimeout < 0 || opt.WriteTimeout < 0 || opt.ReadTimeout > 0 && opt.ReadTimeout <= maxReadTimeout {
		return server
	}
	deadline, _ := ctx.Deadline()
	return server.WithTimeout(max(maxReadTimeout, time.Until(deadline)))
}
