package weiradmin

import (
	"cmp"
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/weir/weir/admin/internal/traffic"
)

const policy = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

var (
	//go:embed view/*.html
	views embed.FS
	//go:embed view/page.css
	pageCSS string

	pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
		"css":     func() template.CSS { return template.CSS(pageCSS) },
		"minutes": func() int { return int(traffic.Span.Minutes()) },
		"ago":     func(t, now time.Time) string { return waitInWords(int64(now.Sub(t).Seconds())) },
		"chart":   newChart,
		"day":     day,
		"key":     keyInWords,
		"link":    linkTo,
		"number":  number,
		"quota":   quotaInWords,
		"zone":    zone,
	}).ParseFS(views, "view/*.html"))
)

// A page has one of Client, List and Overview.
type page struct {
	receipt
	Client   *profile
	List     *list
	Overview *overview

	Time         time.Time
	HasCustomers bool
	Nonce        string
}

// show answers with the view that a query asks for, and on it the outcome of a form.
func (h *handler) show(w http.ResponseWriter, r *http.Request, view url.Values, done receipt) {
	p := &page{receipt: done, HasCustomers: h.customers != nil}
	var failed *problem
	if ref := referenceIn(view); ref != (reference{}) {
		p.Client, failed = h.profile(r, ref)
	} else if view.Has(toList) {
		if p.List, failed = h.list(r.Context(), view); failed == nil {
			p.List.turnTo(view.Get("page"))
		}
	}
	if failed != nil {
		p.receipt = failed.receipt()
	}
	if p.Client == nil && p.List == nil {
		o := h.overview()
		if p.Overview = &o; h.customers != nil {
			h.customers.start(h.now, h.customers.refresh) // for the search that follows
		}
	}
	if p.Client == nil || !slices.ContainsFunc(p.Client.Cards, func(c card) bool { return c.Handle() == p.Budget }) {
		p.Budget = ""
	}
	p.Time, p.Once = h.now().UTC(), cmp.Or(p.Once, rand.Text())
	writeHTML(w, "page", p)
}

// deny tells a person why they cannot see the page. A browser hides the body of a
// challenge and just asks again, so a wrong answer to one gets no second challenge
// until the person has read why.
func deny(w http.ResponseWriter, r *http.Request, denied *problem) {
	status := denied.status
	if denied == wrongPassword && hasCookie(r, cookieAsked) {
		status = http.StatusForbidden
		w.Header().Del("WWW-Authenticate")
		setCookie(w, r, cookieName, cookieIdle)
	} else if status == http.StatusUnauthorized {
		setCookie(w, r, cookieName, cookieAsked)
	}
	writeHTML(w, "denied", &page{receipt: receipt{Status: status, Message: denied.message}})
}

func writeHTML(w http.ResponseWriter, name string, p *page) {
	p.Nonce = rand.Text()
	w.Header().Set("Content-Security-Policy", policy+"; style-src 'nonce-"+p.Nonce+"'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(p.Status)
	_ = pageTemplate.ExecuteTemplate(w, name, p) // fails only if the client has gone
}
