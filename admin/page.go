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
	"unicode"
	"unicode/utf8"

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
		"blocks":  func() []blockChoice { return blockChoices },
		"chart":   newChart,
		"key":     keyInWords,
		"named":   named,
		"number":  number,
		"wait":    waitInWords,
	}).Parse(pageHTML))
)

type page struct {
	overview
	answer
	Form  command
	Nonce string
}

func writePage(w http.ResponseWriter, status int, p page) {
	p.Nonce = rand.Text()
	w.Header().Set("Content-Security-Policy", policy+"; style-src 'nonce-"+p.Nonce+"'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = pageTemplate.Execute(w, p) // fails only if the client has gone
}

type blockChoice struct{ Value, Text string }

var blockChoices = []blockChoice{{"15m", "15 minutes"}, {"1h", "1 hour"}, {"24h", "1 day"}, {"168h", "1 week"}}

// refill keeps the form's choices, and the id only once it is known to be no secret.
func refill(cmd command, res *result) command {
	if res == nil || res.Kind.secret() {
		cmd.ID = ""
	}
	return cmd
}

// named returns the client that a label such as "user:42" spells out, or nil if
// the label is masked, was cut short or would not survive a form unchanged.
func named(label string) *Client {
	if label == global {
		return &Client{Kind: global}
	}
	kind, id, _ := strings.Cut(label, ":")
	if Kind(kind).secret() || strings.HasSuffix(id, "…") || id != strings.TrimSpace(id) ||
		!utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		return nil
	}
	return &Client{Kind: Kind(kind), ID: id}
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
