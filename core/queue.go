package weir

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/line"
)

// WithQueue makes middleware wait in place of refusing. In each process up to size requests
// wait for each budget, in order of arrival, for wait at most; 10,000 may wait in all. A
// request joins only if its other limiters would admit it or have queues too, and holds nothing
// under them meanwhile. One that is known to be too late is refused at once, as by a quota or a block.
//
// Under [Global] the clients take turns, and a full line refuses the newest request of the
// client that has most. The client is that of the request's first other limiter, or else its
// address. Callers of [Actor.Wait] and [Actor.Acquire] take turns with requests as one more.
//
// A client that hangs up leaves the line. Fiber can tell that only on Linux, and net/http under
// HTTP/1 only once the body is read, so one of known length, up to 1 MiB, is read before the wait.
func WithQueue(size int, wait time.Duration) Option {
	return func(s *settings) error {
		s.queue = &line.Queue{Size: size, Wait: wait}
		if err := s.queue.Check(); err != nil {
			return fmt.Errorf("WithQueue(%d, %v): %w", size, wait, err)
		}
		return checkUnit("WithQueue", wait)
	}
}

// attemptOrQueue makes the charges of a request, of which the first paid have been made, or undoes those too.
func (cs charges) attemptOrQueue(ctx context.Context, r Request, paid int) bool {
	verb, queues := driver.Take, false
	for i := paid; i < len(cs); i++ {
		if c := &cs[i]; c.canRefuse() && c.settings.queue != nil {
			if queues, c.block = true, 0; c.engine.lines.HasRequests(c.key.Hash()) {
				verb = driver.Peek // it must not pass them
			}
		}
	}
	if cs[paid:].attemptPatiently(ctx, verb, true) && verb == driver.Take {
		return true
	}
	cs[:paid].undo(&changes{ctx: ctx, failures: cs[paid].failures})
	return queues && cs.waitInLine(ctx, r)
}

func (cs charges) waitInLine(ctx context.Context, r Request) bool {
	parts := cs.parts(nil)
	watcher, _ := r.router.(line.Watcher)
	end := line.Request{HTTP: r.Request, Watcher: watcher, Parts: parts, Client: cs.client(r), Refusing: cs.refusing()}.Wait(ctx, func(awaited int) int {
		cs.await(awaited)
		cs[0].failures = nil
		cs.attemptPatiently(ctx, driver.Take, false)
		cs.parts(parts)
		return cs.refusing()
	})
	if end.Admitted {
		return true
	}
	if late := end.Late; late != nil {
		late.Result.At = cs[late.Limiter].engine.clock.Now().Now
		cs[late.Limiter].refuseAs(late, nil)
	}
	// Only a refusal that stands starts a block.
	if c := &cs[cs.refusing()]; c.settings.queue != nil && c.settings.blockOnRefusal() > 0 && !end.Cancelled {
		var d Decision
		if c.verb, c.block = driver.Peek, c.settings.blockOnRefusal(); c.decide(ctx, &d) == nil && d.cause == byBlock {
			c.decision = d
		}
	}
	return false
}

// client returns who takes turns with others where all share a budget.
func (cs charges) client(r Request) uint64 {
	if i := slices.IndexFunc(cs, func(c charge) bool { return !c.skipped && c.key.Kind() != clientkey.Everyone }); i >= 0 {
		return cs[i].key.Hash()
	}
	var key clientkey.Key
	r.settings = cs[0].settings
	key.SetAddress(r.ClientIP(), r.settings.ipv6Bits)
	return key.Hash()
}
