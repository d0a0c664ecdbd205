package weirredis

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// A server is asked again after askEvery, since a failover may have put another in its place.
	askEvery = 10 * time.Minute
	// firstAnswerWait lets a short program hear the answer, and holds up no request for long.
	firstAnswerWait = 20 * time.Millisecond
)

// durability knows which servers may lose what they have acknowledged.
type durability struct {
	servers sync.Map // a *report for each address
}

type report struct {
	asked   atomic.Int64 // when, in Unix seconds
	lacking atomic.Bool
}

// isLacking reports what the server at an address has last said of itself. One that refuses
// INFO is trusted.
func (d *durability) isLacking(ctx context.Context, address string, server redis.Cmdable) bool {
	entry, known := d.servers.Load(address)
	if !known {
		entry, _ = d.servers.LoadOrStore(address, new(report))
	}
	r, now := entry.(*report), time.Now().Unix()
	if asked := r.asked.Load(); now-asked >= int64(askEvery/time.Second) && r.asked.CompareAndSwap(asked, now) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			_ = r.ask(server) // then it stands as it was
		}()
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(firstAnswerWait):
		}
	}
	return r.lacking.Load()
}

func (r *report) ask(server redis.Cmdable) (err error) {
	defer containPanic(&err)
	ctx, cancel := context.WithTimeout(context.Background(), maxConnectTime)
	defer cancel()
	info, err := server.Info(ctx).Result()
	if err == nil {
		has := func(line string) bool { return strings.Contains(info, "\n"+line+"\r") }
		evicts := strings.Contains(info, "\nmaxmemory_policy:") && !has("maxmemory_policy:noeviction") && !has("maxmemory:0")
		r.lacking.Store(evicts || has("aof_enabled:0"))
	}
	return err
}
