package weiradmin

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/admin/internal/traffic"
)

const policy = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
		"css":     func() template.CSS { return template.CSS(pageCSS) },
		"minutes": func() int { return int(traffic.Span.Minutes()) },
		"chart":   newChart,
		"key":     keyInWords,
		"label":   showLabel,
		"maxCost": maxCost,
		"moment":  moment,
		"until":   func(from, to time.Time) int64 { return wholeSeconds(to.Sub(from)) },
		"named":   named,
		"number":  number,
		"wait":    waitInWords,
	}).Parse(pageHTML))
)

type page struct {
	overview
	receipt
	Nonce string
}

// LimiterGone reports whether the form was sent for a limiter that is not on the page.
// The form must then not fall back to the first one.
func (p page) LimiterGone() bool {
	sent := p.Error != "" || p.Result != nil
	return sent && !slices.ContainsFunc(p.Limiters, func(l limiter) bool { return l.Name == p.Form.Limiter })
}

// show answers with the page, and on it the outcome of a form.
func (h *handler) show(w http.ResponseWriter, r *http.Request, done receipt) {
	setCookie(w, r, cookieIdle)
	writeHTML(w, "page", page{overview: h.overview(), receipt: done})
}

// deny tells a person why they cannot see the page. A browser hides the body of a
// challenge and just asks again, so a wrong answer to one gets no second challenge
// until the person has read why.
func deny(w http.ResponseWriter, r *http.Request, denied *problem) {
	status := denied.status
	if denied == wrongPassword && hasCookie(r, cookieAsked) {
		status = http.StatusForbidden
		w.Header().Del("WWW-Authenticate")
		setCookie(w, r, cookieIdle)
	} else if status == http.StatusUnauthorized {
		setCookie(w, r, cookieAsked)
	}
	writeHTML(w, "denied", page{receipt: receipt{Status: status, answer: answer{Error: denied.message}}})
}

func writeHTML(w http.ResponseWriter, name string, p page) {
	p.Nonce = rand.Text()
	w.Header().Set("Content-Security-Policy", policy+"; style-src 'nonce-"+p.Nonce+"'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(p.Status)
	_ = pageTemplate.ExecuteTemplate(w, name, p) // fails only if the client has gone
}

func keyInWords(key string) string {
	switch key {
	case "ip":
		return "address"
	case "user":
		return "user id"
	case "custom":
		return "custom key"
	case "bearer":
		return "bearer token"
	case global:
		return "everyone together"
	}
	return strings.Replace(key, ":", " ", 1)
}

// number groups the digits of any integer in threes.
func number(n any) string {
	digits := []byte(fmt.Sprint(n))
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = slices.Insert(digits, i, ',')
	}
	return string(digits)
}

// maxCost returns the most that a request may cost now, or 0 if its cost does not matter.
func maxCost(res *result) int {
	q := res.Quota
	if q.Unlimited || len(res.Rates) == 1 && res.Rates[0].InFlight {
		return 0
	}
	return q.Remaining
}

// moment rounds up to a second, so that it is never early.
func moment(t time.Time) string {
	return t.Add(time.Second - 1).UTC().Format("2 Jan 2006, 15:04:05 MST")
}

func waitInWords(seconds int64) string {
	var parts []string
	for _, unit := range []struct {
		seconds int64
		name    string
	}{{86400, " d"}, {3600, " h"}, {60, " min"}, {1, " s"}} {
		if n := seconds / unit.seconds; n > 0 {
			parts = append(parts, strconv.FormatInt(n, 10)+unit.name)
		}
		seconds %= unit.seconds
	}
	return strings.Join(parts, " ")
}
