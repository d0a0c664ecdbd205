package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
	weirredis "github.com/weir/weir/redis"
)

// meteredHandler reports a cost above the estimate of 1, so that each is settled.
var meteredHandler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	weir.Meter(r.Context(), "tokens", 2)
	okHandler(w, r)
})

// meteredPairs returns, for each of Weir's contenders, a plain request and one that
// is metered and holds a place.
func (b *bench) meteredPairs(opts ...weir.Option) (jobs []job, err error) {
	for _, c := range []struct {
		name string
		rate weir.Rate
	}{{weirBucket, ample.bucket()}, {weirWindow, ample.window()}} {
		if !b.includes(c.name) {
			continue
		}
		limit := func(name string, rate weir.Rate, more ...weir.Option) func(http.Handler) http.Handler {
			return weirhttp.Limit(weir.MustNew(rate, append(append(more, quiet, weir.WithName(name)), opts...)...))
		}
		name := c.name + ", metered"
		plain, _, plainErr := allAllowed.job(c.name, limit(c.name, c.rate)(okHandler), apiClient)
		metered, _, err := allAllowed.job(name, limit(name, c.rate.And(weir.InFlight(4)), weir.WithMeter("tokens"))(meteredHandler), apiClient)
		if err := cmp.Or(plainErr, err); err != nil {
			return nil, err
		}
		jobs = append(jobs, plain, metered)
	}
	return jobs, nil
}

func (b *bench) metered() error {
	jobs, err := b.meteredPairs()
	if err != nil {
		return err
	}
	return b.racePairs("A metered request that holds a place", "Through net/http middleware, beside a plain one.", 3, jobs)
}

// redisMetered counts round trips, whose number matters far more than their time on loopback.
func (b *bench) redisMetered() error {
	addr, _, stop, err := startRedis()
	if err != nil {
		return err
	}
	defer stop()
	client, trips := redis.NewClient(&redis.Options{Addr: addr}), new(tripCounter)
	defer client.Close()
	client.AddHook(trips)
	jobs, err := b.meteredPairs(weir.WithStore(weirredis.New(client)), weir.WithStoreTimeout(5*time.Second), weir.WithFailure(weir.FailClosed))
	if err != nil {
		return err
	}
	const title = "Round trips to Redis for a request"
	var rows [][]string
	for i, j := range jobs {
		before := trips.Load()
		for client := range manyClients {
			if !j.do(client) {
				return fmt.Errorf("%s gave the wrong answer", j.name)
			}
		}
		each := float64(trips.Load()-before) / float64(manyClients)
		rows = append(rows, []string{j.name, fmt.Sprintf("%.2f", each)})
		b.check(title, j.name, fmt.Sprintf("%.2f", each), fmt.Sprint("at most ", 1+i%2), each < float64(1+i%2)+0.01)
	}
	b.printTable(title, "One caller. A metered request also holds a place.", []string{"Contender", "Round trips"}, rows)
	return nil
}

// A tripCounter is a hook that counts commands and pipelines.
type tripCounter struct{ atomic.Int64 }

func (*tripCounter) DialHook(next redis.DialHook) redis.DialHook { return next }

func (c *tripCounter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error { c.Add(1); return next(ctx, cmd) }
}

func (c *tripCounter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error { c.Add(1); return next(ctx, cmds) }
}
