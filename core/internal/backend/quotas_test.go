//go:build go1.25

package backend_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/internal/account"
	"github.com/weir/weir/core/weirstore"
)

var monthly = weir.Calendar(100_000, weir.Monthly, time.Time{})

func (s *scene) flush() {
	s.Helper()
	s.set(healthy)
	s.wantError(s.limits.Flush(s.Context()), nil)
}

// rollBack returns a function that puts the server back to how it is now.
func (s *server) rollBack() func() {
	s.mu.Lock()
	defer s.mu.Unlock()
	then := maps.Clone(s.values)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.values = maps.Clone(then)
	}
}

func TestASettlementArrivesWhateverTheLinkDoes(t *testing.T) {
	for name, failure := range map[string]state{"cut": cut, "frozen": frozen, "deaf": deaf, "lost": lost} {
		play(t, name, monthly.And(weir.InFlight(4)), func(s *scene) {
			d := s.acquire(s.here, 1, "")
			s.wantError(s.here.Release(s.Context(), d), nil)
			s.set(failure)
			s.wantKept(s.here.Settle(s.Context(), d, 40_000))
			time.Sleep(15 * time.Minute)
			s.flush()
			s.wantUsed(40_000, 0)
		}, weir.WithFailure(weir.FailClosed))
	}
}

func TestAnEstimateThatArrivesLateCostsNothing(t *testing.T) {
	for policy, want := range map[weir.FailurePolicy]int{weir.FailLocal: 50, weir.FailClosed: 0} {
		play(t, policy.String(), monthly, func(s *scene) {
			s.meet()
			s.delay(5 * time.Second)
			d, _ := s.here.Take(s.Context(), 4000)
			s.delay(0)
			_ = s.here.Settle(s.Context(), d, 50) // kept, if it fails
			s.flush()
			time.Sleep(10 * time.Second)
			s.wantUsed(want)
		}, weir.WithFailure(policy))
	}
}

func TestAnUnseenClientGetsOnePercent(t *testing.T) {
	play(t, "", monthly, func(s *scene) {
		s.acquire(s.there, 100_000, "")
		s.set(cut)
		_ = s.here.Settle(s.Context(), s.acquire(s.here, 900, ""), 400) // kept
		s.acquire(s.here, 601, weir.ReasonUnavailable)
		s.acquire(s.here, 600, "")
		s.acquire(s.here, 1, weir.ReasonUnavailable)
		s.acquire(s.here.At(monthly.Soft()), 5000, "")
		s.flush()
		s.wantUsed(106_000)
		s.acquire(s.here, 1, weir.ReasonQuota)

		time.Sleep(31 * 24 * time.Hour)
		s.set(cut)
		s.acquire(s.here, 50_000, "") // it was seen in the period before
	})
}

func TestAnUnseenClientMayHaveGrants(t *testing.T) {
	for _, rate := range []weir.Rate{weir.Total(0), monthly} {
		play(t, rate.String(), rate, func(s *scene) {
			s.wantError(s.there.Grant(s.Context(), 500_000, ""), nil)
			s.set(cut)
			s.acquire(s.here, 200_000, weir.ReasonUnavailable)
			s.recover()
			s.acquire(s.here, 200_000, "")
		})
	}
}

func TestAccountsGoWhenTheirCountsHaveLapsed(t *testing.T) {
	play(t, "", weir.Calendar(1000, weir.Daily, time.Time{}), func(s *scene) {
		heap := func() int {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int(stats.HeapAlloc)
		}
		s.acquire(s.here.At(weir.Total(1000)), 1, "")
		forget, before := s.rollBack(), heap()
		for i := range 2000 {
			s.acquire(s.limits.User(strconv.Itoa(i)), 1, "")
			s.acquire(s.limits.Key(strconv.Itoa(i)), 1, "")
		}
		forget()
		held := heap() - before
		time.Sleep(47 * time.Hour)
		s.set(cut)
		s.acquire(s.limits.Key("0"), 500, "") // it was seen in the period before
		s.flush()
		time.Sleep(5 * 24 * time.Hour)
		if left := heap() - before; left > held/10 {
			s.Errorf("%d bytes are left of %d", left, held)
		}
		s.set(cut)
		s.acquire(s.here.At(weir.Total(1000)), 500, "")
	})
}

func TestWhatAStoreForgetsIsPutBack(t *testing.T) {
	for name, wipes := range map[string]bool{"all": true, "the last writes": false} {
		play(t, name, monthly, func(s *scene) {
			forget := s.rollBack()
			if s.acquire(s.here, 100, ""); !wipes {
				forget = s.rollBack()
			}
			s.wantError(s.there.Grant(s.Context(), 500, "top-up"), nil)
			s.acquire(s.there, 200, "")
			s.acquire(s.here, 100_200, "")
			forget()
			s.acquire(s.here, 1, weir.ReasonQuota)
			s.wantError(s.there.Grant(s.Context(), 500, "top-up"), nil)
			s.acquire(s.there, 1, weir.ReasonQuota)
			s.wantUsed(100_500)
		})
	}
	for name, lift := range map[string]func(*scene) error{
		"but not after a Reset": func(s *scene) error { return s.here.Reset(s.Context()) },
		"or a Clear":            func(s *scene) error { return s.limits.Clear(s.Context()) },
	} {
		play(t, name, monthly, func(s *scene) {
			d := s.acquire(s.there, 700, "")
			time.Sleep(time.Millisecond)
			s.wantError(lift(s), nil)
			s.acquire(s.here, 5, "")
			s.wantError(s.there.Refund(s.Context(), d), nil)
			s.acquire(s.there, 1, "")
			s.wantUsed(6)
		})
	}
}

func TestWhatCannotBeDeliveredIsLogged(t *testing.T) {
	client := fmt.Sprintf("client=sha256:%x amount=", sha256.Sum256([]byte("a")))
	for name, c := range map[string]struct {
		meanwhile func(*scene)
		amount    string
	}{
		"the store stays away": {func(*scene) {}, "39"},
		"its book is forgotten": {func(s *scene) {
			time.Sleep(3 * time.Hour)
			s.acquire(s.there, 1, "")
			s.set(healthy)
		}, "39"},
		"the state cannot be used": {func(s *scene) {
			s.mu.Lock()
			defer s.mu.Unlock()
			for key := range s.values {
				s.values[key] = []byte{2, 0xa1, 0x8e, 0x0c, 0x3c} // version 2, and its checksum
			}
			s.set(healthy)
		}, "39"},
	} {
		var log logbook
		play(t, name, monthly, func(s *scene) {
			d := s.acquire(s.here, 1, "")
			s.set(lost)
			s.wantKept(s.here.Settle(s.Context(), d, 40))
			c.meanwhile(s)
			ctx, cancel := context.WithTimeout(s.Context(), 5*time.Second)
			defer cancel()
			s.wantKept(s.limits.Flush(ctx))
			equal(s, "lines with the client and the amount", log.count(client+c.amount), 1)
		}, log.option())
	}
}

func TestAFullBacklogTurnsAwayAndDropsNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("fills the backlog")
	}
	play(t, "", monthly, func(s *scene) {
		s.wantError(s.limits.User("first met in a Reset").Reset(s.Context()), nil)
		s.set(cut)
		for i := range account.MaxInDoubt / 2 {
			s.acquire(s.limits.Key(strconv.Itoa(i)), 1, "")
		}
		s.acquire(s.here, 1, weir.ReasonUnavailable)
		s.wantKept(s.here.Spend(s.Context(), 1))
		s.acquire(s.limits.Key("0"), 1, "")
		s.acquire(s.limits.User("a customer"), 1, "")
		s.acquire(s.limits.User("first met in a Reset"), 1, "")
		s.flush()
		equal(s, "left", s.acquire(s.limits.Key("0"), 1, "").Remaining, 100_000-3)
		s.wantUsed(0)
	})
}

// Twenty replicas have many calls on their way, one is cut off for an hour, and then
// many more come and go.
func TestALedgerStaysSmall(t *testing.T) {
	play(t, "", monthly.Soft(), func(s *scene) {
		total, largest := 0, 0
		spend := func(a weir.Actor, calls int) {
			var all sync.WaitGroup
			for range calls {
				all.Go(func() { _, _ = a.Take(s.Context(), 1) })
			}
			all.Wait()
			s.mu.Lock()
			defer s.mu.Unlock()
			for _, value := range s.values {
				largest = max(largest, len(value))
			}
			total += calls
		}
		s.set(deaf)
		spend(s.here, 100)
		for replica := range 120 {
			if replica == 20 {
				time.Sleep(time.Hour)
				s.flush()
			}
			l := newLink(s.server)
			l.delay(time.Millisecond)
			spend(l.limiter(monthly.Soft()).Key("a"), max(1, 100-5*replica))
		}
		s.wantUsed(total)
		equal(s, "it is large, but under 4 kB", 2500 < largest && largest < 4000, true)
	})
}

func TestACrossingWhoseAnswerIsLostPassesToTheNextCharge(t *testing.T) {
	var crossed []int
	play(t, "", daily, func(s *scene) {
		s.limits = s.limiter(daily, weir.WithStore(weirstore.New(&deafAt{link: s.link, call: 2})), weir.WithOnCharge(func(_ context.Context, c weir.Charge) {
			if c.Crossed(80) {
				crossed = append(crossed, c.Cost)
			}
		}))
		for _, cost := range []int{85, 2, 3} {
			s.acquire(s.limits.Key("a"), cost, "")
			s.recover()
		}
		equal(s, "the costs that crossed", fmt.Sprint(crossed), "[2]")
	})
}

func TestACrossingIsFoundAmongClaimsThatWereLostTogether(t *testing.T) {
	var crossed atomic.Int32
	play(t, "", daily, func(s *scene) {
		s.meet()
		s.delay(10 * time.Millisecond)
		var all sync.WaitGroup
		for _, cost := range []int{85, 1} {
			all.Go(func() { _, _ = s.here.Take(s.Context(), cost) })
			time.Sleep(time.Millisecond)
		}
		s.set(deaf) // after the charges, and before their claims
		all.Wait()
		s.recover()
		s.acquire(s.here, 2, "")
		s.acquire(s.here, 2, "")
		equal(s, "crossings", crossed.Load(), 1)
	}, weir.WithOnCharge(func(_ context.Context, c weir.Charge) {
		if c.Crossed(80) {
			crossed.Add(1)
		}
	}))
}

// deafAt loses the answer to one call.
type deafAt struct {
	*link
	call int64
}

func (d *deafAt) Update(ctx context.Context, key weir.StoreKey, change func([]byte, time.Time) weirstore.Write) error {
	if d.set(healthy); d.calls.Load()+1 == d.call {
		d.set(deaf)
	}
	return d.link.Update(ctx, key, change)
}
