// Package breaker bounds the time spent on a store that may be failing.
//
// breaker.go knows which of a store's servers are failing, and probes them.
// wait.go decides how long one call may take.
package breaker

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/weir/weir/core/internal/clock"
)

const (
	// threshold failures in a row open a breaker; fewer may be one lost connection.
	threshold = 3
	// probeEvery is the pause between checks on a server that has failed.
	probeEvery = 250 * time.Millisecond
	// relapse is how soon after a recovery a failure is still of the same outage. A client may
	// repeat a stale error meanwhile: go-redis does for a second, for any further connection.
	relapse = 2 * time.Second
	// maxConnect bounds what a probe is given, on top of the timeout, to connect.
	maxConnect = 3 * time.Second
)

// ErrOpen is returned in place of a call that was not made.
var ErrOpen = errors.New("the store is failing, so it was not asked")

// A Call is one use of the store.
type Call func(context.Context) error

// A Circuit is what one breaker guards. It includes the timeout, since a server
// that is too slow for one limiter may be well within that of another.
type Circuit struct {
	Server  string
	Timeout time.Duration
}

// A Panel has the breakers of one store, for all limiters that use it. It is
// safe for concurrent use.
//
// A circuit has a breaker from its first failed call until a probe succeeds, and
// the store's outage is over once none has had one for a while. Probes run in the
// background, so no request pays for one, and their timers do not keep the Panel alive.
type Panel struct {
	troubled  atomic.Bool  // there are breakers
	abandoned atomic.Int64 // calls that outlived their wait and have yet to return

	mu       sync.Mutex
	breakers map[Circuit]*breaker
	outage   *outage // nil if there is none, and so no breaker
}

type outage struct {
	since      time.Time
	cause      error                 // the failure that began it
	told       map[*slog.Logger]bool // who has heard of it
	recoveries int                   // how often the last breaker has gone
}

type breaker struct {
	streak int  // failures since the last success
	open   bool // calls are turned away
	probe  []Call
}

var panels = struct {
	sync.Mutex
	byStore map[any]weak.Pointer[Panel]
}{byStore: map[any]weak.Pointer[Panel]{}}

// PanelOf returns the one Panel of store. A store that cannot be compared gets
// a new one each time.
func PanelOf(store any) *Panel {
	if !reflect.ValueOf(store).Comparable() {
		return new(Panel)
	}
	panels.Lock()
	defer panels.Unlock()
	p := panels.byStore[store].Value()
	if p == nil {
		p = new(Panel)
		panels.byStore[store] = weak.Make(p)
		runtime.AddCleanup(p, forgetPanel, store)
	}
	return p
}

func forgetPanel(store any) {
	panels.Lock()
	defer panels.Unlock()
	if panels.byStore[store].Value() == nil {
		delete(panels.byStore, store)
	}
}

// Troubled reports whether any circuit has failed since its last probe. While
// it is false, there is no need to find out which circuit a call is on.
func (p *Panel) Troubled() bool { return p.troubled.Load() }

// Open reports whether calls on c are turned away.
func (p *Panel) Open(c Circuit) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.breakers[c]
	return b != nil && b.open
}

// AnyOpen reports whether calls with the timeout are turned away from any server.
func (p *Panel) AnyOpen(timeout time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c, b := range p.breakers {
		if b.open && c.Timeout == timeout {
			return true
		}
	}
	return false
}

// Succeeded notes an answer on c.
func (p *Panel) Succeeded(c Circuit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b := p.breakers[c]; b != nil {
		b.streak = 0
	}
}

// Failed notes a failed call on c. The circuit has recovered once each call of
// the latest probe is answered within the timeout.
func (p *Panel) Failed(c Circuit, cause error, probe ...Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outage == nil {
		p.breakers, p.outage = map[Circuit]*breaker{}, &outage{since: time.Now(), cause: cause, told: map[*slog.Logger]bool{}}
	}
	b := p.breakers[c]
	if b == nil {
		b = new(breaker)
		p.breakers[c] = b
		p.troubled.Store(true)
		p.scheduleProbe(c)
	}
	b.streak++
	b.open, b.probe = b.open || b.streak >= threshold, probe
}

// Report logs the outage, with the attributes, unless logger has heard
// of it. The logger will also hear of its end.
func (p *Panel) Report(logger *slog.Logger, attributes []slog.Attr) {
	p.mu.Lock()
	o := p.outage
	first := o != nil && !o.told[logger]
	if first {
		o.told[logger] = true
	}
	p.mu.Unlock()
	if first {
		Log(logger, slog.LevelError, "weir: the store is failing", append(slices.Clip(attributes), slog.Any("error", o.cause))...)
	}
}

// Log logs, and survives a logger that panics: recovery must not depend on it.
func Log(logger *slog.Logger, level slog.Level, message string, attributes ...slog.Attr) {
	defer func() { _ = recover() }()
	logger.LogAttrs(context.Background(), level, message, attributes...)
}

func (p *Panel) scheduleProbe(c Circuit) {
	clock.After(probeEvery, p, func(p *Panel) { p.probe(c) })
}

func (p *Panel) probe(c Circuit) {
	p.mu.Lock()
	probe := p.breakers[c].probe
	p.mu.Unlock()
	for _, call := range probe {
		if !p.answersInTime(c.Timeout, call) {
			p.scheduleProbe(c)
			return
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.breakers, c); len(p.breakers) == 0 {
		p.troubled.Store(false)
		p.outage.recoveries++
		o, recovery, lasted := p.outage, p.outage.recoveries, time.Since(p.outage.since).Round(time.Millisecond)
		clock.After(relapse, p, func(p *Panel) { p.endOutage(o, recovery, lasted) })
	}
}

// endOutage logs the end of o, unless a call has failed since the given recovery.
func (p *Panel) endOutage(o *outage, recovery int, lasted time.Duration) {
	var told map[*slog.Logger]bool
	p.mu.Lock()
	if len(p.breakers) == 0 && o.recoveries == recovery {
		told, p.outage = o.told, nil
	}
	p.mu.Unlock()
	for logger := range told {
		Log(logger, slog.LevelInfo, "weir: the store has recovered", slog.Duration("outage", lasted))
	}
}

// answersInTime gives call longer than the timeout at first. A store that had
// to connect would otherwise be cut off each time, and never be connected.
func (p *Panel) answersInTime(timeout time.Duration, call Call) bool {
	timeout = min(timeout, maxTimeout)
	start := time.Now()
	if p.Run(context.Background(), timeout+min(9*timeout, maxConnect), call) != nil {
		return false
	}
	return time.Since(start) <= timeout || p.Run(context.Background(), timeout, call) == nil
}
