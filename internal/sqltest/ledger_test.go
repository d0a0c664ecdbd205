//go:build unix

package sqltest_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/internal/redisserver"
	weirredis "github.com/weir/weir/redis"
	weirsql "github.com/weir/weir/sql"
)

// A linkedFile gives SQLite, which has no network, the faults of one.
type linkedFile struct {
	weir.Store
	*link
}

func (f linkedFile) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	if f.down.Load() {
		return driver.Result{}, weir.ErrNotApplied
	}
	if f.lossy.Load() {
		<-ctx.Done()
		return driver.Result{}, ctx.Err()
	}
	for f.frozen.Load() {
		time.Sleep(time.Millisecond)
	}
	result, err := f.Store.Apply(context.WithoutCancel(ctx), key, op)
	for f.deaf.Load() {
		time.Sleep(time.Millisecond)
	}
	return result, err
}

// A stage is a replica whose link may fail, and an auditor whose link does not.
type stage struct {
	*testing.T
	*link
	limits, auditor *weir.Limiter
	ann             weir.Actor
}

func (s stage) take(a weir.Actor, cost int) weir.Decision {
	d, _ := a.TryAcquire(s.Context(), cost)
	return d
}

// kept requires the error of a change that did not arrive.
func (s stage) kept(err error) {
	if s.Helper(); !errors.Is(err, weir.ErrUnavailable) {
		s.Fatalf("the error is %v, want ErrUnavailable", err)
	}
}

func TestAQuotaIsExactWhateverTheLinkDoes(t *testing.T) {
	const month = 1_000_000
	stories := map[string]struct {
		policy weir.FailurePolicy
		play   func(stage)
		want   int // of all clients together
	}{
		"a settlement is lost": {weir.FailClosed, func(s stage) {
			d := s.take(s.ann, 1)
			s.lossy.Store(true)
			s.kept(s.ann.Settle(s.Context(), d, 40_000))
		}, 40_000},
		"the link fails again during delivery": {weir.FailLocal, func(s stage) {
			s.take(s.ann, 1)
			s.cut()
			s.take(s.ann, 50_000)
			for _, fault := range []func(bool){s.deaf.Store, s.lossy.Store} {
				s.mend()
				fault(true)
				time.Sleep(400 * time.Millisecond)
			}
		}, 50_001},
		"an estimate is answered late": {weir.FailLocal, func(s stage) {
			s.deaf.Store(true)
			_ = s.ann.Settle(s.Context(), s.take(s.ann, 4000), 50) // kept
		}, 50},
		"an estimate arrives after its 503": {weir.FailClosed, func(s stage) {
			s.frozen.Store(true)
			s.take(s.ann, 4000)
		}, 0},
		"a Reset fails": {weir.FailLocal, func(s stage) {
			s.take(s.ann, 100)
			s.cut()
			s.take(s.ann, 900)
			s.kept(s.ann.Reset(s.Context()))
		}, 1000},
		"an exhausted customer is new here": {weir.FailLocal, func(s stage) {
			must(s, s.auditor.Key("ann").Spend(s.Context(), month))
			s.cut()
			for range 100 {
				_ = s.ann.Release(s.Context(), s.take(s.ann, 1000)) // kept
			}
		}, month + month/100},
		"a hundred customers have places too": {weir.FailLocal, func(s stage) {
			for request := range 100 * 300 {
				if request == 100 {
					s.cut()
				}
				a := s.limits.Key(strconv.Itoa(request % 100))
				d := s.take(a, 500)
				_, _ = a.Settle(s.Context(), d, 3000), a.Release(s.Context(), d) // kept
			}
		}, 90_000_000},
	}
	addr, _ := redisserver.Start(t)
	postgres, file := newDatabase(t, weirsql.Postgres).unsynced(), newDatabase(t, weirsql.SQLite).writeAhead().unsynced()
	for name, open := range map[string]func(*testing.T) (weir.Store, weir.Store, *link){
		"Redis": func(t *testing.T) (weir.Store, weir.Store, *link) {
			l := new(link)
			return weirredis.New(redisserver.Connect(t, l.listen(t, addr))), weirredis.New(redisserver.Connect(t, addr)), l
		},
		"PostgreSQL": func(t *testing.T) (weir.Store, weir.Store, *link) {
			linked, l := postgres.linked(t)
			return linked.store(t), postgres.store(t), l
		},
		"SQLite": func(t *testing.T) (weir.Store, weir.Store, *link) {
			l := new(link)
			return linkedFile{file.store(t), l}, file.store(t), l
		},
	} {
		for story, c := range stories {
			t.Run(name+"/"+story, func(t *testing.T) {
				t.Parallel()
				linked, direct, network := open(t)
				rate, named := quota(month).And(weir.InFlight(4)), weir.WithName(story)
				s := stage{T: t, link: network, auditor: limiter(direct, rate, named)}
				s.limits = limiter(linked, rate, named, weir.WithFailure(c.policy), weir.WithStoreTimeout(time.Second))
				s.ann = s.limits.Key("ann")
				used(t, s.limits.Key("warm"))
				c.play(s)
				s.mend()
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				must(t, s.limits.Flush(ctx))
				got := used(t, s.auditor.Key("ann"))
				for customer := range 100 {
					got += used(t, s.auditor.Key(strconv.Itoa(customer)))
				}
				if got != c.want {
					t.Errorf("%d are used, want %d", got, c.want)
				}
			})
		}
	}
}
