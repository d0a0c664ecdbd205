package replay

import (
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/cmd/internal/accesslog"
)

// A report is the result of a run, in the shape of -json. Its texts are all safe to print.
type report struct {
	Lines    int             `json:"lines"`
	Skipped  int             `json:"skipped"`
	Messages int             `json:"messages"` // of those skipped
	Requests int             `json:"requests"`
	Refused  int             `json:"refused"`
	Clients  int             `json:"clients"`
	From     time.Time       `json:"from"`
	To       time.Time       `json:"to"`
	Peaks    []peaks         `json:"peaks"`
	Limiters []limiterReport `json:"limiters"`

	SkippedLines []problem `json:"skipped_lines"`
	Warnings     []warning `json:"warnings"`

	hasFile bool
}

// peaks describes the clients' peaks in one span.
type peaks struct {
	Seconds   int         `json:"seconds"`
	P50       int64       `json:"p50"`
	P99       int64       `json:"p99"`
	Max       int64       `json:"max"`
	Busiest   string      `json:"busiest"`
	Suggested *suggestion `json:"suggested,omitempty"`
	Histogram []bin       `json:"histogram"`
}

type suggestion struct {
	Rate           string `json:"rate"`
	ClientsRefused int    `json:"clients_refused"`
}

type bin struct {
	From    int64 `json:"from"`
	To      int64 `json:"to"`
	Clients int   `json:"clients"`
}

type limiterReport struct {
	Name           string          `json:"name"`
	Rate           string          `json:"rate"`
	Key            string          `json:"key"`
	Shadow         bool            `json:"shadow"`
	Requests       int             `json:"requests"`
	Refused        int             `json:"refused"`
	Clients        int             `json:"clients"`
	ClientsRefused int             `json:"clients_refused"`
	MostRefused    []refusedClient `json:"most_refused"`
	Timeline       []period        `json:"timeline"`
	Peaks          []peaks         `json:"peaks"`

	step     string // the name of a period of the Timeline
	weighted bool
}

type refusedClient struct {
	Client   string    `json:"client"`
	Refused  int       `json:"refused"`
	Requests int       `json:"requests"`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	// LastFrom tells whose key a masked one is.
	LastFrom string `json:"last_from,omitempty"`
}

type period struct {
	Start   time.Time `json:"start"`
	Seconds int       `json:"seconds"`
	Refused int       `json:"refused"`
}

type problem struct {
	Log    string `json:"log"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	Start  string `json:"start"`
}

func (r *run) report(s accesslog.Summary) *report {
	r.everyone.close()
	result := &report{
		Lines: s.Lines, Skipped: s.Unreadable.Count + s.Messages, Messages: s.Messages,
		Requests: r.counts.requests, Refused: r.counts.refused, Clients: len(r.everyone.clients),
		From: r.first, To: r.last, Peaks: r.everyone.peaks(r.addressName, r.last.Sub(r.first)), Limiters: []limiterReport{},
		SkippedLines: problems(s.Unreadable), Warnings: r.warnings(), hasFile: r.hasFile,
	}
	for _, t := range r.trials {
		result.Limiters = append(result.Limiters, r.describe(t, result))
	}
	return result
}

func (r *run) describe(t *trial, whole *report) limiterReport {
	status := t.limiter.Status()
	l := limiterReport{
		Name: status.Name, Rate: status.Rate.String(), Key: t.key, Shadow: status.Shadow,
		Requests: t.requests, Refused: t.refused, Clients: whole.Clients, ClientsRefused: len(t.refusals),
		MostRefused: []refusedClient{}, Timeline: append([]period{}, t.timeline.periods...), Peaks: whole.Peaks,
		step: steps[t.timeline.step].name, weighted: t.weighted,
	}
	requestsOf := func(c *refusals) int { return r.everyone.byKey[network(c.address)].requests }
	if t.clients != nil {
		t.clients.close()
		l.Clients, l.Peaks = len(t.clients.clients), t.clients.peaks(r.clientName, r.last.Sub(r.first))
		requestsOf = func(c *refusals) int { return t.clients.byKey[c.client].requests }
	}
	for _, c := range t.mostRefused() {
		refused := refusedClient{Client: r.clientName(c.client), Refused: c.count, Requests: requestsOf(c), First: c.first, Last: c.last}
		if strings.HasPrefix(c.client, "header:") {
			refused.LastFrom = r.addressName(c.address)
		}
		l.MostRefused = append(l.MostRefused, refused)
	}
	return l
}

func problems(lines accesslog.Lines) []problem {
	list := []problem{}
	for _, p := range lines.First {
		list = append(list, problem{p.Log, p.Line, p.Reason, printable(p.Start)})
	}
	return list
}

// printable spells out control characters and bytes that are not text, as Go would. JSON needs
// that too, since its encoder lets those above ASCII through.
func printable(text string) string {
	quoted := strconv.Quote(text)
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(quoted[1 : len(quoted)-1])
}
