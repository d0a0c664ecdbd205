package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const moment = "2006-01-02 15:04:05"

// text lays r out for someone who is choosing a limit. Doubts about the whole come
// last, where a terminal leaves them in sight.
func (r *report) text() string {
	p := new(page)
	p.block(fmt.Sprintf("%s from %s\nbetween %s and %s\n",
		plural(r.Requests, "request"), plural(r.Clients, "client"), r.From.Format(moment), r.To.Format(moment+" -0700")))
	p.say("Each client's peak, which is the most requests that it made in any:")
	p.peaks(r.Peaks)
	minute := r.Peaks[minuteSpan]
	p.say("Clients by their peak in a minute:")
	p.histogram(minute.Histogram, r.Clients)
	p.say("Suggested rate: %s. It would have refused %s of %s.%s", minute.Suggested.Rate,
		number(minute.Suggested.ClientsRefused), plural(r.Clients, "client"), r.reasoning())
	if len(r.Limiters) == 0 {
		p.say("To see whom it refuses and when, add -rate %s.", minute.Suggested.Rate)
	}
	for _, l := range r.Limiters {
		p.limiter(l, r.hasFile, r.Warnings)
	}
	if len(r.Limiters) > 1 {
		p.heading("All limiters")
		p.say("Together they would have refused %s of %s (%s).", number(r.Refused), plural(r.Requests, "request"), percent(r.Refused, r.Requests))
	}
	if r.Messages > 0 {
		p.say("The server's own messages were skipped: %s.", plural(r.Messages, "line"))
	}
	p.problems(r.SkippedLines, r.Skipped-r.Messages, r.Lines)
	p.say("A log cannot tell which requests were in flight together, or whether a refused client would have slowed down or tried again.")
	p.warnings(r.Warnings, "")
	return p.String()
}

func (p *page) warnings(all []warning, limiter string) {
	for _, w := range all {
		if w.Limiter == limiter {
			p.say("Warning: %s", w.Message)
		}
	}
}

func (r *report) reasoning() string {
	text := " It is at least twice the peak of 99% of them."
	if r.Clients < 100 {
		text = " With so few clients it is set by the busiest, so check that this is one you want to serve."
	}
	switch {
	case slices.ContainsFunc(r.Warnings, func(w warning) bool { return w.Limiter == "" }):
		text += " Read the warnings at the end before you use it."
	case r.To.Sub(r.From) < time.Minute:
		text += " The log is less than a minute long, so try a longer one."
	}
	return text
}

func (p *page) peaks(all []peaks) {
	rows := [][]string{{"", "median", "99th pct", "highest", "by", "suggested", "refuses"}}
	for i, s := range all {
		rate, refuses := "-", "log too short"
		if s.Suggested != nil {
			rate, refuses = s.Suggested.Rate, plural(s.Suggested.ClientsRefused, "client")
		}
		rows = append(rows, []string{spans[i].name, number(s.P50), number(s.P99), number(s.Max), s.Busiest, rate, refuses})
	}
	p.table("lrrrlrl", rows)
}

func (p *page) histogram(bins []bin, clients int) {
	most := 0
	for _, b := range bins {
		most = max(most, b.Clients)
	}
	rows := [][]string{{"peak", "clients", "", "a limit of", "refuses"}}
	for _, b := range bins {
		label := number(b.To)
		if b.From < b.To {
			label = number(b.From) + "-" + label
		}
		clients -= b.Clients
		rows = append(rows, []string{label, number(b.Clients), bar(b.Clients, most), fmt.Sprintf("%d/min", b.To), plural(clients, "client")})
	}
	p.table("rrlrl", rows)
}

// limiter leaves out the peaks of -rate, which are everyone's.
func (p *page) limiter(l limiterReport, inFile bool, warnings []warning) {
	title := "At " + l.Rate
	if inFile {
		title = fmt.Sprintf("Limiter %q: %s, key %s", l.Name, l.Rate, l.Key)
	}
	if l.Shadow {
		title += ", in shadow"
	}
	p.heading(title)
	p.warnings(warnings, l.Name)
	switch {
	case l.Requests == 0:
		p.say("No request reached it. Check its routes and exempt list against the log.")
		return
	case l.Refused == 0:
		p.say("It would have refused none of %s from %s.", plural(l.Requests, "request"), plural(l.Clients, "client"))
	default:
		p.say("It would have refused %s of %s (%s), from %s of %s.", number(l.Refused), plural(l.Requests, "request"),
			percent(l.Refused, l.Requests), number(l.ClientsRefused), plural(l.Clients, "client"))
		p.mostRefused(l.MostRefused)
		p.timeline(l.Timeline, l.step)
	}
	if inFile {
		if l.weighted {
			p.say("Each of its clients' peaks, with requests at their routes' costs:")
		} else {
			p.say("Each of its clients' peaks:")
		}
		p.peaks(l.Peaks)
	}
}

func (p *page) mostRefused(clients []refusedClient) {
	rows := [][]string{{"refused most", "times", "of", "first", "last"}}
	for _, c := range clients {
		rows = append(rows, []string{c.Client, number(c.Refused), number(c.Requests), c.First.Format(moment), c.Last.Format(moment)})
		if c.LastFrom != "" {
			rows = append(rows, []string{"  from " + c.LastFrom})
		}
	}
	p.table("lrrll", rows)
}

func (p *page) timeline(periods []period, step string) {
	shown, most := worst(periods), 0
	for _, period := range shown {
		most = max(most, period.Refused)
	}
	title, layout := "in the "+step+" from", "2006-01-02 15:04"
	if step == "day" {
		title, layout = "on", time.DateOnly
	}
	rows := [][]string{{title, "refused"}}
	for _, period := range shown {
		rows = append(rows, []string{period.Start.Format(layout), number(period.Refused), bar(period.Refused, most)})
	}
	if rest := len(periods) - len(shown); rest > 0 {
		rows = append(rows, []string{plural(rest, "other day"), "no more"})
	}
	p.table("lrl", rows)
}

func (p *page) problems(first []problem, count, lines int) {
	if count == 0 {
		return
	}
	var which string
	if count > len(first) {
		which = fmt.Sprintf(". The first %d", len(first))
	}
	p.say("%s of %s could not be read%s:", number(count), plural(lines, "line"), which)
	var list strings.Builder
	for _, line := range first {
		fmt.Fprintf(&list, "  %s:%d: %s\n    %s\n", line.Log, line.Line, line.Reason, line.Start)
	}
	p.block(list.String())
}
