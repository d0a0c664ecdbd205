package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	ulule "github.com/ulule/limiter/v3"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"

	weir "github.com/weir/weir/core"
	weirredis "github.com/weir/weir/redis"
)

const redisCallers = 64

// A sharedTake is a decision that Redis stands behind.
type sharedTake func(key string) (allowed bool, err error)

var sharedContenders = []struct {
	name string
	new  func(*redis.Client, quota) sharedTake
}{
	{weirBucket, func(c *redis.Client, q quota) sharedTake { return newSharedWeir(c, "bucket", q.bucket()) }},
	{weirWindow, func(c *redis.Client, q quota) sharedTake { return newSharedWeir(c, "window", q.window()) }},
	{"redis_rate", newRedisRate},
	{"ulule/limiter", newSharedUlule},
}

func (b *bench) redis() error {
	if err := b.raceRedis("Redis, 64 concurrent callers", allAllowed, 0, floor{bucket: 1.8, window: 1.8}); err != nil {
		return err
	}
	return b.raceRedis("Redis, a flood from clients already refused", allRefused, 0, floor{bucket: 20, window: 20})
}

func (b *bench) redisDistant() error {
	return b.raceRedis("Redis, 64 concurrent callers and a round trip of 2 ms", allAllowed, 2*time.Millisecond, floor{})
}

// raceRedis adds roundTrip to that of loopback.
func (b *bench) raceRedis(title string, o outcome, roundTrip time.Duration, f floor) error {
	addr, version, stop, err := startRedis()
	if err != nil {
		return err
	}
	defer stop()
	var distance string
	if roundTrip > 0 {
		link, err := startLink(addr, roundTrip/2)
		if err != nil {
			return err
		}
		defer link.close()
		addr = link.address()
		ping, err := pingTime(addr)
		if err != nil {
			return err
		}
		distance = fmt.Sprintf(" A link in this process delays each direction by %v, and its work counts in every row. "+
			"A PING through it took %.2f ms.", roundTrip/2, ping)
	}
	keys, want := newCrowd(manyClients), o == allAllowed
	var jobs []job
	for _, c := range sharedContenders {
		if !b.includes(c.name) {
			continue
		}
		client := redis.NewClient(&redis.Options{Addr: addr})
		defer client.Close()
		take := c.new(client, o.quota)
		if err := take.warmUp(o.warmUps); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		jobs = append(jobs, job{c.name, func(client int) bool {
			allowed, err := take(keys.at(client))
			return err == nil && allowed == want
		}})
	}
	l := load{manyClients, redisCallers, 5 * b.turn} // a round trip is long beside a turn
	results, err := b.race(jobs, l)
	if err != nil {
		return err
	}
	b.printRace(title, fmt.Sprintf("Redis %s on loopback, sharing the processors; 1,024 clients; go-redis with its defaults. "+
		"Elapsed time over the decisions of all %d callers, in samples of %v.", version, l.goroutines, l.turn)+distance, results, f)
	return nil
}

// warmUp gives each client hits. It uses all callers, so that no sample pays for
// making connections.
func (take sharedTake) warmUp(hits int) error {
	var callers sync.WaitGroup
	errs := make([]error, redisCallers)
	for caller := range errs {
		callers.Go(func() {
			for i := caller; i < manyClients*hits && errs[caller] == nil; i += redisCallers {
				_, errs[caller] = take(address(i % manyClients))
			}
		})
	}
	callers.Wait()
	return cmp.Or(errs...)
}

// pingTime returns the milliseconds of a round trip, which timers make longer
// than a link is set to.
func pingTime(addr string) (float64, error) {
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer client.Close()
	var took [15]time.Duration
	for i := range took {
		start := time.Now()
		if err := client.Ping(background).Err(); err != nil {
			return 0, err
		}
		took[i] = time.Since(start)
	}
	return median(took[:], milliseconds), nil
}

var errDegraded = errors.New("the decision was made without Redis")

func newSharedWeir(client *redis.Client, name string, r weir.Rate) sharedTake {
	// The peers wait for seconds too. A pause of the machine must not end the run.
	l := weir.MustNew(r, quiet, weir.WithName(name), weir.WithStore(weirredis.New(client)), weir.WithStoreTimeout(5*time.Second))
	return func(key string) (bool, error) {
		d, err := l.Key(key).Take(background, 1)
		if d.Degraded {
			return false, errDegraded
		}
		return d.Allowed, err
	}
}

func newRedisRate(client *redis.Client, q quota) sharedTake {
	l, limit := redis_rate.NewLimiter(client), redis_rate.Limit{Rate: q.limit, Burst: q.limit, Period: q.per}
	return func(key string) (bool, error) {
		res, err := l.Allow(background, key, limit)
		return err == nil && res.Allowed > 0, err
	}
}

func newSharedUlule(client *redis.Client, q quota) sharedTake {
	store, storeErr := ululeredis.NewStore(client)
	l := ulule.New(store, ulule.Rate{Limit: int64(q.limit), Period: q.per})
	return func(key string) (bool, error) {
		if storeErr != nil {
			return false, storeErr
		}
		c, err := l.Get(background, key)
		return !c.Reached, err
	}
}

// startRedis runs a redis-server on a free loopback port until stop is called.
func startRedis() (addr, version string, stop func(), err error) {
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", "", nil, err
	}
	addr, port := free.Addr().String(), free.Addr().(*net.TCPAddr).Port
	free.Close()

	ctx, kill := context.WithCancel(background)
	server := exec.CommandContext(ctx, "redis-server", "--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", "")
	if err := server.Start(); err != nil {
		kill()
		return "", "", nil, fmt.Errorf("%w; install it (apt install redis-server) or leave this section out with -run", err)
	}
	stop = func() {
		kill()
		_ = server.Wait() // it was killed
	}
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var conn net.Conn
		if conn, err = net.Dial("tcp", addr); err != nil {
			continue
		}
		conn.Close()
		client := redis.NewClient(&redis.Options{Addr: addr})
		info := client.InfoMap(ctx, "server")
		client.Close()
		// The port was free for a moment, so another server may have taken it.
		if info.Item("Server", "process_id") == strconv.Itoa(server.Process.Pid) {
			return addr, info.Item("Server", "redis_version"), stop, nil
		}
		err = errors.Join(fmt.Errorf("another process answers on %s", addr), info.Err())
		break
	}
	stop()
	return "", "", nil, fmt.Errorf("redis-server did not start: %w", err)
}
