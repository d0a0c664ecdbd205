package replay

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/cmd/internal/accesslog"
	weir "github.com/weir/weir/core"
)

// A trial is what one limiter made of the logs. Its clients go by the limiter's names for them.
type trial struct {
	limiter *weir.Limiter
	key     string   // as in [weir.Status]
	header  string   // the one that holds the key, or ""
	lacks   []string // the settings that it does without

	clients  *census[string] // nil under -rate, whose clients are the run's own
	refusals map[string]*refusals
	inOrder  []*refusals // of their first, which settles ties
	timeline timeline

	requests, refused int
	byAddress         int // requests that were keyed on their address
	withHeader        int
	weighted          bool // some request cost more than 1
}

// refusals are those of one client.
type refusals struct {
	client      string
	count       int
	first, last time.Time
	address     netip.Addr // of the last
}

func newTrial(l *weir.Limiter, lacks []string) *trial {
	t := &trial{limiter: l, key: l.Status().Key, lacks: lacks, refusals: map[string]*refusals{}}
	if name, ok := strings.CutPrefix(t.key, "header:"); ok {
		t.header = http.CanonicalHeaderKey(name)
	} else if t.key == "bearer" || t.key == "api_key" || t.key == "customer" {
		t.header = "Authorization"
	}
	return t
}

func (t *trial) record(e *weir.Event, line *accesslog.Entry, address netip.Addr) {
	name := e.Client()
	if t.clients != nil {
		t.clients.add(name, line.Time, e.Cost, line.Status == 0 || t.limiter.CountsStatus(line.Status))
	}
	t.requests++
	t.weighted = t.weighted || e.Cost > 1
	if strings.HasPrefix(name, "ip:") {
		t.byAddress++
	}
	if line.Has(t.header) {
		t.withHeader++
	}
	if e.Outcome == weir.Allowed {
		return
	}
	t.refused++
	t.timeline.add(line.Time)
	r := t.refusals[name]
	if r == nil {
		r = &refusals{client: name, first: line.Time}
		t.refusals[name], t.inOrder = r, append(t.inOrder, r)
	}
	r.count, r.last, r.address = r.count+1, line.Time, address
}

// maxListed clients are named as the most refused.
const maxListed = 10

func (t *trial) mostRefused() []*refusals {
	sorted := slices.SortedStableFunc(slices.Values(t.inOrder), func(a, b *refusals) int { return cmp.Compare(b.count, a.count) })
	return sorted[:min(len(sorted), maxListed)]
}
