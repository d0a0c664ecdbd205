package weirredis

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// A connection that has been idle for longer than it is trusted may have been dropped
	// by a balancer, and a call sent on it would be lost for good. go-redis notices that
	// of a plain connection, if the balancer says so, but never of one under TLS.
	trustPlain, trustUnchecked = 30 * time.Second, 500 * time.Millisecond
	// A client that would wait longer than go-redis's default for an answer waits
	// only that long for ours, or dead connections would fill its pool for good.
	maxReadTimeout = 5 * time.Second
	// maxRemembered bounds the servers, and the connections of each, that are remembered.
	maxRemembered = 1024
)

// A connection runs commands on one server.
type connection interface {
	Process(context.Context, redis.Cmder) error
	Pipeline() redis.Pipeliner
}

// A borrowed connection is the next one of a server's main pool. It must be closed.
type borrowed struct {
	server *redis.Client
	held   *redis.Conn // nil while the server's own Process will do, which is cheaper
}

func (b *borrowed) Process(ctx context.Context, cmd redis.Cmder) error {
	if b.held == nil {
		return b.server.Process(ctx, cmd)
	}
	return b.held.Process(ctx, cmd)
}

// Pipeline is not the server's own, whose connections come from another pool.
func (b *borrowed) Pipeline() redis.Pipeliner {
	if b.held == nil {
		b.held = hold(b.server)
	}
	return b.held.Pipeline()
}

func (b *borrowed) close() {
	if b.held != nil {
		_ = b.held.Close() // it goes back to the pool
	}
}

// hold returns a Conn with its own copy of the server's options. A handshake writes
// to them under the Conn's lock, not the server's, so two at once would race.
func hold(server *redis.Client) *redis.Conn {
	private := server.WithTimeout(server.Options().ReadTimeout)
	private.Options().WriteTimeout = server.Options().WriteTimeout
	return private.Conn()
}

// pools knows how long ago the connections in each server's pool last answered.
// go-redis hands out the one that came back last, so the times are a stack.
type pools struct {
	mu     sync.Mutex
	byAddr map[string]*pool
}

type pool struct {
	answered  []time.Time
	checkTook time.Duration // the last that passed
	lostOne   bool          // perhaps to a dialer that hides TLS, so the rest are trusted less
	checkKey  string        // one to read in place of PING, if the user may not send that
}

func (ps *pools) with(server *redis.Client, use func(*pool)) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	addr := server.Options().Addr
	if ps.byAddr[addr] == nil {
		if ps.byAddr == nil || len(ps.byAddr) >= maxRemembered {
			ps.byAddr = map[string]*pool{}
		}
		ps.byAddr[addr] = new(pool)
	}
	use(ps.byAddr[addr])
}

// takeTrusted returns when the server's next connection last answered, or the zero
// Time if it needs a check.
func (ps *pools) takeTrusted(server *redis.Client) (answered time.Time) {
	ps.with(server, func(p *pool) {
		trust, next := trustPlain, len(p.answered)-1
		if p.lostOne || server.Options().TLSConfig != nil {
			trust = trustUnchecked
		}
		if server.Options().PoolFIFO {
			next = 0
		}
		if len(p.answered) > 0 && time.Since(p.answered[next]) < trust {
			answered = p.answered[next] // before Delete clears it
			p.answered = slices.Delete(p.answered, next, next+1)
		} else {
			p.answered = p.answered[:0]
		}
	})
	return answered
}

// giveBack notes when a connection last answered, or how it failed.
func (ps *pools) giveBack(server *redis.Client, answered time.Time, err error) {
	ps.with(server, func(p *pool) {
		if !isAnswer(err) {
			p.answered, p.lostOne = p.answered[:0], p.lostOne || wasDropped(err)
		} else if len(p.answered) < maxRemembered {
			p.answered = append(p.answered, answered)
		}
	})
}

func isAnswer(err error) bool {
	var fromRedis redis.Error
	return err == nil || errors.As(err, &fromRedis)
}

// wasDropped reports whether the other end closed a connection that was made.
func wasDropped(err error) bool {
	var op *net.OpError
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &op) && op.Op != "dial" && !op.Timeout()
}

// containPanic is deferred where the client's hooks run, since no server would
// recover a panic on a sender's goroutine.
func containPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the client panicked: %v", cause)
	}
}

func withReadTimeout(server *redis.Client) *redis.Client {
	// In Options, 0 is no timeout. Below 0, connections must never be given a deadline.
	opt := server.Options()
	if opt.ReadTimeout < 0 || opt.WriteTimeout < 0 || opt.ReadTimeout > 0 && opt.ReadTimeout <= maxReadTimeout {
		return server
	}
	return server.WithTimeout(maxReadTimeout)
}

// process makes one round trip, and leaves each run's answer or error in it.
func process(ctx context.Context, via connection, runs ...*run) (err error) {
	defer func() {
		for _, r := range runs {
			if err != nil && r.Err() == nil && r.Val() == "" {
				r.SetErr(err)
			}
		}
	}()
	defer containPanic(&err)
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
