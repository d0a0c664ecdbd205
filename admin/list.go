package weiradmin

import (
	"cmp"
	"context"
	"encoding/csv"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// toList is the parameter that asks for the list. Its value is one of the orders.
	toList  = "customers"
	byShare = "share"
	byUsed  = "used"
	byName  = "name"

	rowsOnAPage = 50
)

// A list is the quotas of the customers that match a search.
type list struct {
	Search, Order   string
	Rows            []row
	Matches, Unread int       // customers
	Oldest          time.Time // of the readings
	Listed          bool      // the names have come
	Reading         bool      // a survey is running
	Trouble         string
	Page, Pages     int
}

// A row is one quota of a customer, or a customer with none.
type row struct {
	customer *Customer
	reading  *reading // nil if there has been none
	Quota    *quota
	rank     float64
	place    int // by name
}

func (r row) Link() link   { return link{printable(r.customer.name()), r.customer.reference().url()} }
func (r row) Plan() string { return printable(r.customer.Plan) }

// Lack says why the row has no quota.
func (r row) Lack() string {
	switch {
	case r.reading == nil:
		return "Not read yet"
	case r.reading.partial:
		return "Cannot be read: its page says why"
	}
	return "No quota"
}

// list returns all the rows, and has their figures refreshed.
func (h *handler) list(ctx context.Context, query url.Values) (*list, *problem) {
	if h.customers == nil {
		return nil, problemf(http.StatusNotFound, "No customers are listed. They come from a keys file, or from WithCustomers.")
	}
	// The survey fetches the roster, so the page waits for neither longer than its patience.
	await(ctx, h.survey.start(h.now, h.surveyAll), patience)

	l := &list{Search: query.Get("q"), Order: query.Get(toList)}
	if l.Order != byUsed && l.Order != byName {
		l.Order = byShare
	}
	var unread error
	l.Reading, unread = h.survey.state()
	if l.Trouble = h.unlisted(); l.Trouble == "" && unread != nil {
		l.Trouble = "Some figures are old or missing: " + printable(unread.Error()) + "."
	}
	customers := h.customers.latest.Load()
	if l.Listed = customers != nil; !l.Listed {
		return l, nil
	}
	matches := customers.matching(l.Search)
	l.Matches, l.Rows = len(matches), make([]row, 0, len(matches))
	for i, r := range h.survey.of(matches) {
		l.add(matches[i].Customer, r)
	}
	if l.Order != byName {
		slices.SortFunc(l.Rows, func(a, b row) int { return cmp.Or(cmp.Compare(b.rank, a.rank), a.place-b.place) })
	}
	return l, nil
}

func (l *list) add(c *Customer, r *reading) {
	if r == nil {
		l.Unread++
	} else if l.Oldest.IsZero() || r.at.Before(l.Oldest) {
		l.Oldest = r.at
	}
	if r == nil || len(r.quotas) == 0 {
		l.Rows = append(l.Rows, row{c, r, nil, -1, len(l.Rows)})
		return
	}
	for i := range r.quotas {
		q := &r.quotas[i]
		rank := q.share()
		if l.Order == byUsed {
			rank = float64(q.Used)
		}
		l.Rows = append(l.Rows, row{c, r, q, rank, len(l.Rows)})
	}
}

// turnTo keeps only the rows of the page with that number, or of the nearest.
func (l *list) turnTo(page string) {
	n, _ := strconv.Atoi(page) // else the first
	l.Pages = max(1, (len(l.Rows)+rowsOnAPage-1)/rowsOnAPage)
	l.Page = min(max(n, 1), l.Pages)
	l.Rows = l.Rows[(l.Page-1)*rowsOnAPage : min(l.Page*rowsOnAPage, len(l.Rows))]
}

// With returns the list's URL with one parameter changed.
func (l *list) With(name, value string) string {
	query := url.Values{toList: {l.Order}}
	if query.Set(name, value); l.Search != "" {
		query.Set("q", l.Search)
	}
	return "?" + query.Encode()
}

// Turn returns the URL of the page that is so many further on, or "" if there is none.
func (l *list) Turn(pages int) string {
	if page := l.Page + pages; page >= 1 && page <= l.Pages {
		return l.With("page", strconv.Itoa(page))
	}
	return ""
}

// download answers with the list as CSV, and never with a part that might be taken for the whole.
func (h *handler) download(w http.ResponseWriter, r *http.Request) {
	l, failed := h.list(r.Context(), r.URL.Query())
	if failed == nil && (l.Unread > 0 || !l.Listed) {
		failed = problemf(http.StatusServiceUnavailable, "%s Try again in a moment.",
			cmp.Or(l.Trouble, "The figures are still being read."))
	}
	if failed != nil {
		writeProblem(w, failed)
		return
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="customers.csv"`)
	out := csv.NewWriter(w)
	defer out.Flush()
	// A write fails only if the client has gone.
	_ = out.Write([]string{"customer", "limiter", "plan", "period_start", "period_end", "used", "limit", "id", "read_at"})
	for _, row := range l.Rows {
		var limiter, start, end, used, limit string
		if q := row.Quota; q != nil {
			if limiter, used, limit = q.Limiter, strconv.Itoa(q.Used), strconv.Itoa(q.Limit); !q.PeriodStart.IsZero() {
				start, end = q.PeriodStart.Format(time.RFC3339), q.PeriodEnd().Format(time.RFC3339)
			}
		}
		c := row.customer
		_ = out.Write([]string{cell(c.name()), cell(limiter), cell(c.Plan), start, end, used, limit, cell(c.id()), row.reading.at.UTC().Format(time.RFC3339)})
	}
}

// cell keeps a spreadsheet from running text as a formula.
func cell(text string) string {
	if text = printable(text); strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
