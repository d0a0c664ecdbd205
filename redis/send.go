package weirredis

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
)

const (
	// maxSends allows for a redirect, and a missing script before and after it.
	maxSends = 4
	// migrationPause is the wait for the second of a client's keys to follow the
	// first to another server of a cluster.
	migrationPause = 10 * time.Millisecond
)

// connect makes ready to send one batch of q, or fails the calls that waited for that.
func (s *Store) connect(q *queue) (send func([]*call)) {
	if q.server == nil {
		return func(batch []*call) { _ = s.send(s.client, batch) } // the calls have their errors
	}
	conn, answered := s.pools.connect(q)
	if conn == nil {
		s.reloadCluster()
		return nil
	}
	return func(batch []*call) {
		err := s.send(conn, batch)
		if len(batch) > 0 && isAnswer(err) {
			answered = time.Now()
			q.progress()
		}
		conn.close()
		s.pools.giveBack(q.server, answered, err)
	}
}

// send finishes every call in batch, and returns the last error that via gave. It
// sends a call again only when Redis has answered that it did not run it.
func (s *Store) send(via connection, batch []*call) (err error) {
	ctx, withSource, redirected := batchContext(batch), false, false
	for sends := 1; len(batch) > 0; sends++ {
		size := len(batch)
		if s.oneKey.Load() {
			size = 1
		}
		var runs []*run
		for calls := range slices.Chunk(batch, size) {
			runs = append(runs, newRun(ctx, calls, withSource))
		}
		if redirected {
			_ = process(ctx, s.client, runs...) // the runs have their errors
		} else {
			err = process(ctx, via, runs...)
		}

		batch = nil
		migrating := false
		for _, r := range runs {
			if r.Err() != nil && wasRefused(r.Err()) {
				for _, c := range r.calls {
					c.notRun()
				}
			}
			switch err := r.Err(); {
			case err == nil || sends == maxSends:
				r.finish()
				continue
			case redis.HasErrorPrefix(err, "NOSCRIPT"):
				withSource = true
			case redis.HasErrorPrefix(err, "CROSSSLOT"):
				s.oneKey.Store(true)
			case redis.HasErrorPrefix(err, "MOVED "), redis.HasErrorPrefix(err, "ASK "):
				redirected = true
			case redis.HasErrorPrefix(err, "TRYAGAIN"):
				migrating = true
			default:
				s.reloadCluster()
				r.finish()
				continue
			}
			batch = append(batch, r.calls...)
		}
		for _, c := range batch {
			weir.StoreProgress(c.ctx)
		}
		if migrating {
			time.Sleep(migrationPause)
		}
	}
	return err
}

// reloadCluster looks for a failover in the background. go-redis would look
// only while retrying, or once its map of the cluster is old.
func (s *Store) reloadCluster() {
	if client, ok := s.client.(cluster); ok {
		client.ReloadState(context.Background())
	}
}

// batchContext has no deadline, since one that ended would cost the connection,
// and on a slow link none would ever last. Only a lone call's values, such as its
// trace, reach the client's hooks.
func batchContext(batch []*call) context.Context {
	if len(batch) == 1 {
		return context.WithoutCancel(batch[0].ctx)
	}
	return context.Background()
}
