package weiradmin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/admin/internal/traffic"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/negotiate"
)

type handler struct {
	limits    *weir.Registry
	authorize Authorize
	lookup    func(context.Context, *Client) error
	logger    func() *slog.Logger
	now       func() time.Time
	since     func(time.Time) time.Duration // time.Since reads one clock where time.Now reads two
	process   process
	traffic   *traffic.Recorder
	origins   http.CrossOriginProtection
	customers *directory // nil without WithCustomers
	survey    survey
	forms     once
}

// New returns the page for every limiter that is or will be in limits, and
// starts recording their traffic, so call it once. It panics if limits or
// authorize is nil.
func New(limits *weir.Registry, authorize Authorize, opts ...Option) http.Handler {
	mustHave(limits != nil, "New: the registry is nil")
	mustHave(authorize != nil, "New: the authorize function is nil; pass BasicAuth(user, password) or one of your own")
	h := &handler{limits: limits, authorize: authorize, logger: slog.Default, now: time.Now, since: time.Since}
	for _, opt := range opts {
		mustHave(opt != nil, "New: an option is nil")
		opt(h)
	}
	host, _ := os.Hostname() // only a caption
	h.process = process{Host: host, PID: os.Getpid()}
	h.traffic = traffic.NewRecorder(h.now(), h.since)
	limits.Observe(h.traffic.Observe)
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin") // no-referrer would blank the Origin of our own forms
	header.Set("X-Content-Type-Options", "nosniff")
	header.Add("Vary", "Accept")

	operator, denied := h.admit(header, r)
	switch {
	case denied != nil && wantsHTML(r):
		deny(w, r, denied)
	case denied != nil:
		writeProblem(w, denied)
	case r.Method == http.MethodPost:
		h.post(w, r, operator)
	case r.URL.Query().Get("format") == "csv":
		h.download(w, r)
	case wantsHTML(r):
		h.show(w, r, r.URL.Query(), takeReceipt(w, r))
	default:
		writeJSON(w, http.StatusOK, h.overview())
	}
}

func (h *handler) admit(header http.Header, r *http.Request) (operator string, _ *problem) {
	if h.crossOrigin(r) {
		return "", problemf(http.StatusForbidden, "Cross-origin requests are refused.")
	}
	operator, err := h.authorize(r)
	switch {
	case errors.Is(err, errBasicAuth):
		header.Set("WWW-Authenticate", `Basic realm="Weir", charset="UTF-8"`)
		if _, _, tried := r.BasicAuth(); tried {
			return "", wrongPassword
		}
		return "", problemf(http.StatusUnauthorized, "Sign in to see this page.")
	case err != nil:
		return "", problemf(http.StatusForbidden, "You are not allowed to see this page.")
	case r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPost:
		header.Set("Allow", "GET, HEAD, POST")
		return "", problemf(http.StatusMethodNotAllowed, "Use GET to read and POST to act.")
	}
	return operator, nil
}

// crossOrigin holds reads to the rule for writes, since the application's CORS
// middleware might let another site see them. Following a link is harmless.
func (h *handler) crossOrigin(r *http.Request) bool {
	if r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return false
	}
	write := *r
	write.Method = http.MethodPost
	return h.origins.Check(&write) != nil
}

func (h *handler) post(w http.ResponseWriter, r *http.Request, operator string) {
	switch cmd, failed := readCommand(w, r); {
	case failed != nil && wantsHTML(r):
		h.show(w, r, nil, failed.receipt())
	case failed != nil:
		writeProblem(w, failed)
	case cmd.once != "":
		h.answerForm(w, r, operator, cmd)
	default:
		h.answerScript(w, r, operator, cmd)
	}
}

// A problem is a failure to show to the operator. It never quotes what was
// typed, since a secret may have been pasted into any field.
type problem struct {
	status  int
	message string // in plain words
	cause   error  // for a script's author, or nil
}

var wrongPassword = problemf(http.StatusUnauthorized, "The user name or password is wrong.")

func problemf(status int, format string, args ...any) *problem {
	return &problem{status: status, message: fmt.Sprintf(format, args...)}
}

var formats = negotiate.Offer("application/json", "text/html")

func wantsHTML(r *http.Request) bool {
	format, _ := formats.Pick(r)
	return format == "text/html" && r.URL.Query().Get("format") != "json"
}

func writeProblem(w http.ResponseWriter, p *problem) {
	message := p.message
	if p.cause != nil {
		message += fmt.Sprintf(" (%v)", p.cause)
	}
	writeJSON(w, p.status, answer{Error: message})
}

// writeJSON escapes more than JSON must, since its output often goes to a terminal.
func writeJSON(w http.ResponseWriter, status int, body any) {
	plain, _ := json.Marshal(body) // every field can be encoded
	escaped := make([]byte, 0, len(plain)+1)
	for _, r := range string(plain) {
		if strconv.IsPrint(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(escaped, '\n')) // fails only if the client has gone
}
