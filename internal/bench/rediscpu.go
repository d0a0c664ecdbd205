package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
)

// steady is never reached by a crowd, and keeps each client's key from one sample to the next.
var steady = quota{limit: 10_000, per: time.Hour}

// redisCPU compares the time that Redis spends on one decision, which is what limits a fleet.
func (b *bench) redisCPU() error {
	addr, version, stop, err := startRedis()
	if err != nil {
		return err
	}
	defer stop()
	// Redis counts elapsed time, which idle threads of this process would add to, spinning beside it.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer client.Close()

	type contender struct {
		result
		take sharedTake
		most float64 // times the peer's time
	}
	monthly := weir.Calendar(1_000_000_000, weir.Monthly, time.Time{})
	weirs := func(name string, rate weir.Rate, most float64) *contender {
		return &contender{result{name: name}, newSharedWeir(client, name, rate), most}
	}
	peer := &contender{result: result{name: "redis_rate"}, take: newRedisRate(client, steady)}
	contenders := filter([]*contender{
		weirs(weirBucket, steady.bucket(), 1.2),
		weirs(weirWindow, steady.window(), 1.3),
		weirs("Weir calendar", monthly, 2),
		weirs("Weir bucket and calendar", steady.bucket().And(monthly), 3),
		peer,
	}, func(c *contender) bool { return c == peer || b.includes(c.name) })

	keys := newCrowd(manyClients)
	for round := range 1 + b.repeats {
		for _, c := range contenders {
			ns, err := c.take.scriptTime(client, keys.at)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if round > 0 { // the first has made the keys
				c.samples = append(c.samples, sample{ns: ns})
			}
		}
	}

	const title = "Redis's time for a lone decision"
	var rows [][]string
	for _, c := range contenders {
		ratio := peer.speedOver(c.result)
		fastest, slowest := c.extremes()
		rows = append(rows, []string{c.name, fmt.Sprintf("%.0f", c.ns()), fmt.Sprintf("%.0f to %.0f", fastest, slowest), fmt.Sprintf("%.2fx", ratio)})
		if c != peer {
			b.check(title, c.name, fmt.Sprintf("%.2fx %s", ratio, peer.name), fmt.Sprintf("at most %.2fx", c.most), ratio <= c.most)
		}
	}
	b.printTable(title, fmt.Sprintf("Redis %s; EVALSHA's time in INFO commandstats. A sample is one caller's decision for each of "+
		"1,024 known clients, all allowed, at GOMAXPROCS 1. Less is better.", version), []string{"Contender", "ns/op", "Range", "Of redis_rate's"}, rows)
	return nil
}

// scriptTime decides for each client in turn, and returns the nanoseconds that Redis spent on one.
func (take sharedTake) scriptTime(client *redis.Client, key func(int) string) (float64, error) {
	if err := client.ConfigResetStat(background).Err(); err != nil {
		return 0, err
	}
	for i := range manyClients {
		if allowed, err := take(key(i)); err != nil || !allowed {
			return 0, cmp.Or(err, errors.New("a client was refused"))
		}
	}
	info := client.InfoMap(background, "commandstats")
	var calls, microseconds float64
	_, err := fmt.Sscanf(info.Item("Commandstats", "cmdstat_evalsha"), "calls=%f,usec=%f", &calls, &microseconds)
	return 1e3 * microseconds / float64(manyClients), cmp.Or(info.Err(), err)
}
