package weir

import (
	"sync"
	"sync/atomic"
	"time"
)

// A Finding is a mistake that leaves a limiter looking as if it works.
type Finding struct {
	Code    string // stable; [WithoutFindings] takes it
	Limiter string // "" for a limiter with no name
	Message string // what is wrong
	Fix     string // what to write

	_ struct{}
}

func (d *doctor) findings() []Finding {
	s := d.settings.Load()
	found := examine(s)
	d.mu.Lock()
	for c, a := range d.live {
		if a != nil {
			found[c] = a
		}
	}
	d.mu.Unlock()

	var findings []Finding
	for c, a := range found {
		if a != nil && !s.silenced.has(code(c)) {
			findings = append(findings, a.finding(code(c), s.name))
		}
	}
	return findings
}

// A doctor keeps a limiter's findings. Once one is made, watching for it costs
// a request one atomic load.
type doctor struct {
	settings                   *atomic.Pointer[settings]
	known                      atomic.Uint32 // the codeSet of live
	looks                      *atomic.Int32 // left before a rest; apart, so that its timer holds no limiter
	user, field, route, report absence
	calendarSeen               atomic.Bool // among the rates that clients were given

	mu     sync.Mutex
	live   chart
	logged codeSet
}

func (d *doctor) init(s *atomic.Pointer[settings]) {
	d.settings, d.looks = s, new(atomic.Int32)
	d.looks.Store(looksInARow)
	d.user.code, d.user.advice = userNeverFound, &userNeverFoundAdvice
	d.field.code, d.field.advice = fieldNeverFound, &fieldNeverFoundAdvice
	d.route.code, d.route.advice = routeUnknown, &routeUnknownAdvice
	d.report.code, d.report.advice = meterSilent, &meterSilentAdvice
}

func (d *doctor) wants(c code) bool { return !codeSet(d.known.Load()).has(c) }

// looksInARow requests are searched for a sign that is slow to find; then the
// search rests for a second, so that a busy server hardly pays for it.
const looksInARow = 4096

func (d *doctor) look() {
	if looks := d.looks; looks.Add(-1) == 0 {
		time.AfterFunc(time.Second, func() { looks.Store(looksInARow) })
	}
}

// note keeps a finding from traffic.
func (d *doctor) note(c code, a *advice) {
	d.mu.Lock()
	d.known.Or(uint32(c.set()))
	d.live[c] = a
	d.mu.Unlock()
	d.logOnce(c, a)
}

func (d *doctor) withdraw(c code) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.live[c] = nil
}

func (d *doctor) logSettings() {
	for c, a := range examine(d.settings.Load()) {
		if a != nil {
			d.logOnce(code(c), a)
		}
	}
}

// reconfigured forgets the traffic seen, since new settings may have cured it.
func (d *doctor) reconfigured() {
	d.mu.Lock()
	d.live = chart{}
	d.known.Store(0)
	d.user.forget()
	d.field.forget()
	d.route.forget()
	d.report.forget()
	d.calendarSeen.Store(false)
	d.mu.Unlock()
	d.logSettings()
}

func (d *doctor) logOnce(c code, a *advice) {
	s := d.settings.Load()
	if s.silenced.has(c) {
		return
	}
	d.mu.Lock()
	first := !d.logged.has(c)
	d.logged |= c.set()
	d.mu.Unlock()
	if first {
		s.log().Warn("weir: "+a.message, "code", codeNames[c], "limiter", s.name, "fix", a.fix)
	}
}

// patience is how many requests may all lack a user, a field, a route or a report
// before that is more likely a mistake than anonymous or stray traffic.
const patience = 50

// An absence is a finding that something is never there. One sight of it
// withdraws the finding.
type absence struct {
	code   code
	advice *advice
	seen   atomic.Bool
	misses atomic.Int32
}

func (a *absence) forget() {
	a.seen.Store(false)
	a.misses.Store(0)
}

func (a *absence) saw(d *doctor, present bool) {
	switch {
	case a.seen.Load():
	case present:
		a.seen.Store(true)
		d.withdraw(a.code)
	case a.misses.Load() < patience && a.misses.Add(1) == patience:
		if d.note(a.code, a.advice); a.seen.Load() {
			d.withdraw(a.code)
		}
	}
}
