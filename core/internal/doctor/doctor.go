// Package doctor finds the mistakes that leave a limiter looking as if it works. The
// limiter tells it of its settings and of signs in its traffic.
package doctor

import (
	"cmp"
	"log/slog"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Finding is weir.Finding.
type Finding struct{ Code, Limiter, Message, Fix string }

// A Profile is what the doctor knows of a limiter's settings.
type Profile struct {
	Limiter    string
	Logger     func() *slog.Logger
	Silenced   []string // codes
	Production *bool    // nil to go by the environment
	// Fixes, by code, replace those of the advice.
	Fixes map[string]string
	// Terms are pairs of a {name} in the advice, and the limiter's own word for it.
	Terms []string

	ProxiesUndeclared bool // though it can key on an address
	KeysUnchecked     bool // though they come from a header
	InMemory          bool
	HasCalendar       bool // in its own rate
}

// symptoms returns what is wrong with the settings themselves.
func (p *Profile) symptoms(hasCalendar bool) (found set) {
	env := strings.ToLower(strings.TrimSpace(os.Getenv("APP_ENV")))
	production := slices.Contains([]string{"production", "prod", "staging"}, env) || os.Getenv("GIN_MODE") == "release"
	if p.Production != nil {
		production = *p.Production
	}
	for symptom, applies := range map[Symptom]bool{
		proxiesUndeclared: production && p.ProxiesUndeclared,
		keysUnchecked:     production && p.KeysUnchecked,
		calendarInMemory:  hasCalendar && p.InMemory,
		calendarUnchecked: hasCalendar && p.KeysUnchecked && !p.silences(keysUnchecked),
	} {
		if applies {
			found |= 1 << symptom
		}
	}
	return found
}

func (p *Profile) silences(s Symptom) bool { return slices.Contains(p.Silenced, advice[s].Code) }

// Finding returns the advice for a symptom, and whether it is to be shown.
func (p *Profile) Finding(s Symptom, detail string) (f Finding, shown bool) {
	fill := strings.NewReplacer(append([]string{"{detail}", detail}, p.Terms...)...).Replace
	return Finding{advice[s].Code, p.Limiter, fill(advice[s].Message), cmp.Or(p.Fixes[advice[s].Code], fill(advice[s].Fix))}, !p.silences(s)
}

// A set has a bit for each Symptom.
type set = uint32

// A Doctor keeps a limiter's findings. Once one is made, watching for it costs a
// request one atomic load. It is safe for concurrent use, after a first Examine.
type Doctor struct {
	noted       atomic.Uint32 // the set of those seen in traffic
	present     atomic.Uint32 // the set of absences that a request has refuted
	misses      [absences]atomic.Int32
	hasCalendar atomic.Bool   // among the rates that clients were given
	looks       *atomic.Int32 // left before a rest; apart, so that its timer holds no limiter
	response    atomic.Value  // the http.Header of the last request that was looked at

	mu      sync.Mutex
	profile *Profile
	details map[Symptom]string
	logged  []string // codes
}

// Examine takes new settings. It forgets the traffic seen, since they may have cured it.
func (d *Doctor) Examine(p *Profile) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.profile, d.details = p, nil; d.looks == nil {
		d.looks = new(atomic.Int32)
		d.looks.Store(looksInARow)
	}
	d.noted.Store(0)
	d.present.Store(0)
	for i := range d.misses {
		d.misses[i].Store(0)
	}
	d.hasCalendar.Store(p.HasCalendar)
}

// Findings returns one for each code that applies.
func (d *Doctor) Findings() (findings []Finding) {
	d.mu.Lock()
	defer d.mu.Unlock()
	found := d.noted.Load()&^d.present.Load() | d.profile.symptoms(d.hasCalendar.Load())
	for s := range Symptom(len(advice)) {
		if found&(1<<s) == 0 {
			continue
		}
		if f, shown := d.profile.Finding(s, d.details[s]); shown {
			findings = append(findings, f)
		}
	}
	return slices.CompactFunc(findings, func(a, b Finding) bool { return a.Code == b.Code })
}

// Log logs the findings whose codes it has not logged before.
func (d *Doctor) Log() {
	for _, f := range d.Findings() {
		d.mu.Lock()
		first, logger := !slices.Contains(d.logged, f.Code), d.profile.Logger
		if first {
			d.logged = append(d.logged, f.Code)
		}
		d.mu.Unlock()
		if first {
			logger().Warn("weir: "+f.Message, "code", f.Code, "limiter", f.Limiter, "fix", f.Fix)
		}
	}
}

// wants reports whether a symptom has yet to be noted.
func (d *Doctor) wants(s Symptom) bool { return d.noted.Load()&(1<<s) == 0 }

// Note keeps a symptom from traffic. Its detail must not quote a request: that would let
// an outsider write to the log, or advise the operator.
func (d *Doctor) Note(s Symptom, detail string) {
	if !d.wants(s) {
		return
	}
	d.mu.Lock()
	if d.noted.Or(1 << s); d.details == nil {
		d.details = map[Symptom]string{}
	}
	d.details[s] = detail
	d.mu.Unlock()
	d.Log()
}

// SawCalendar notes that a client was given one.
func (d *Doctor) SawCalendar() {
	if !d.hasCalendar.Load() && !d.hasCalendar.Swap(true) {
		d.Log()
	}
}

// HasCalendar reports whether any client is known to have had a quota.
func (d *Doctor) HasCalendar() bool { return d.hasCalendar.Load() }

// patience is how many requests may all lack a user, a field, a route or a report
// before that is more likely a mistake than anonymous or stray traffic.
const patience = 50

// Saw notes whether a request had what an absence is of. One that has withdraws the finding.
func (d *Doctor) Saw(absence Symptom, present bool) {
	switch misses := &d.misses[absence-UserNeverFound]; {
	case d.present.Load()&(1<<absence) != 0:
	case present:
		d.present.Or(1 << absence)
	case misses.Load() < patience && misses.Add(1) == patience:
		d.Note(absence, "")
	}
}

// After looksInARow searches for signs that are slow to find, they rest for a second, so
// that a busy server hardly pays for them.
const looksInARow = 8192

// LooksFor reports whether to search this request for such a sign.
func (d *Doctor) LooksFor(s Symptom) bool { return d.looks.Load() > 0 && d.look(s) }

func (d *Doctor) look(s Symptom) bool {
	if !d.wants(s) {
		return false
	}
	if looks := d.looks; looks.Add(-1) == 0 {
		time.AfterFunc(time.Second, func() { looks.Store(looksInARow) })
	}
	return true
}

// SawResponse looks for [ChargedTwice]: the very headers that the limiter saw last come
// again, and already describe a quota.
func (d *Doctor) SawResponse(h http.Header, described bool) {
	if last := d.response.Swap(h); described && last != nil && reflect.ValueOf(last).Pointer() == reflect.ValueOf(h).Pointer() {
		d.Note(ChargedTwice, "")
	}
}
