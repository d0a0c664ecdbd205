package weirredis

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
)

// maxConnectTime bounds a check, which no caller's deadline does.
const maxConnectTime = time.Minute

// connect returns a connection to q's server, which the caller must close, and when
// it last answered. One that may be new or dead is checked first, so that no call is
// lost on it, nor waits for it when another could have served sooner.
//
// If none can be had it returns nil, and fails the calls that waited from the start.
// Later ones may find the server back.
func (ps *pools) connect(q *queue) (_ *borrowed, answered time.Time) {
	server := withReadTimeout(q.server)
	if answered = ps.takeTrusted(server); !answered.IsZero() {
		return &borrowed{server: server}, answered
	}
	last := q.newest()
	var usual time.Duration
	ps.with(server, func(p *pool) { usual = p.checkTook })
	overdue := time.AfterFunc(max(connectPatience/2, 2*usual), func() { ps.checkIdle(q, server) })
	defer overdue.Stop()

	// Each idle connection may be dead, but not a new one as well.
	for idle := server.PoolStats().IdleConns; ; idle-- {
		conn := hold(server)
		conn.AddHook(progressHook{q})
		start := time.Now()
		err := ps.check(q, conn)
		if isAnswer(err) { // whatever Redis objects to, the calls will hear for themselves
			ps.with(server, func(p *pool) { p.checkTook = time.Since(start) })
			return &borrowed{server, conn}, time.Now()
		}
		var op *net.OpError
		if _ = conn.Close(); idle == 0 || errors.As(err, &op) && op.Op == "dial" {
			q.failUpTo(last, err)
			return nil, answered
		}
	}
}

// checkIdle checks all idle connections at once. Those that a balancer has dropped in
// silence are then out of the way, where senders would meet them one after another.
func (ps *pools) checkIdle(q *queue, server *redis.Client) {
	for range server.PoolStats().IdleConns {
		go func() {
			conn := hold(server)
			_ = ps.check(q, conn) // one that fails leaves the pool
			_ = conn.Close()
		}()
	}
}

func (ps *pools) check(q *queue, conn *redis.Conn) (err error) {
	defer containPanic(&err)
	ctx, cancel := context.WithTimeout(context.Background(), maxConnectTime)
	defer cancel()
	var key string
	if ps.with(q.server, func(p *pool) { key = p.checkKey }); key != "" {
		return conn.MGet(ctx, key).Err()
	}
	if err = conn.Ping(ctx).Err(); redis.HasErrorPrefix(err, "NOPERM") {
		if c := q.newest(); c != nil {
			ps.with(q.server, func(p *pool) { p.checkKey = c.key })
		}
	}
	return err
}

// A progressHook tells a queue's calls of each step in making a connection.
type progressHook struct{ queue *queue }

func (progressHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h progressHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		// HELLO follows the dial, which this hook cannot see. Only the first dial counts,
		// since a frozen server's kernel or balancer goes on accepting them.
		if cmd.Name() == "hello" && !h.queue.dialed.Swap(true) {
			h.queue.progress()
		}
		return h.after(next(ctx, cmd))
	}
}

func (h progressHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error { return h.after(next(ctx, cmds)) }
}

func (h progressHook) after(err error) error {
	if isAnswer(err) {
		h.queue.progress()
	}
	return err
}
