package weiradmin

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A form is answered by a redirect, so that a reload or Back cannot send it again
// and the browser's history does not keep it. The outcome travels in a cookie: any
// replica can read that, a link cannot forge it, and it is not logged as a URL is.
//
// Every page sets the cookie. A client that does not send it back gets its answers
// with no redirect.
const (
	cookieName = "weir_admin"

	// The cookie's value is a receipt, or else one of these.
	cookieIdle  = "idle"
	cookieAsked = "asked" // for a password

	// maxRedirect leaves room for the other headers in the 4 KiB that nginx allows them all.
	maxRedirect = 3000
)

// A receipt is the outcome of a form. It holds no secret.
type receipt struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
	// Budget is the handle of the card that shows the receipt, or "".
	Budget string `json:"budget,omitempty"`

	// After a failure the form is as it was sent, and has the same Once: a grant that
	// the store did not confirm may have been made, and is then not made again.
	Once   string `json:"once,omitempty"`
	Chosen string `json:"chosen,omitempty"` // the handle of a card
	For    string `json:"for,omitempty"`
	Amount string `json:"amount,omitempty"`
}

func (p *problem) receipt() receipt { return receipt{Status: p.status, Message: p.message} }

func (done receipt) Failed() bool { return done.Status >= http.StatusBadRequest }

// setCookie names no path, so the browser takes the page's own folder, whatever
// prefix a router or a proxy has stripped. The Origin tells of TLS that a proxy has ended.
func setCookie(w http.ResponseWriter, r *http.Request, name, value string) {
	secure := r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:")
	http.SetCookie(w, &http.Cookie{Name: name, Value: value, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode})
}

// hasCookie looks at them all, since /admin and /admin/ each have their own.
func hasCookie(r *http.Request, value string) bool {
	return slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return c.Value == value })
}

// redirect sends the browser to a view with a receipt, if it can carry them.
func redirect(w http.ResponseWriter, r *http.Request, view url.Values, done receipt) bool {
	text, _ := json.Marshal(done) // every field can be encoded
	value, location := base64.RawURLEncoding.EncodeToString(text), "?"+view.Encode()
	if _, err := r.Cookie(cookieName); err != nil || len(value)+len(location) > maxRedirect {
		return false
	}
	setCookie(w, r, cookieName, value)
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusSeeOther)
	return true
}

// takeReceipt returns the receipt that r brings, or an empty one, and sees that it is shown once.
func takeReceipt(w http.ResponseWriter, r *http.Request) receipt {
	setCookie(w, r, cookieName, cookieIdle)
	for _, c := range r.CookiesNamed(cookieName) {
		var done receipt
		text, err := base64.RawURLEncoding.DecodeString(c.Value)
		if err == nil && json.Unmarshal(text, &done) == nil && (done.Status == http.StatusOK || done.Failed() && done.Status < 600) {
			return done
		}
	}
	return receipt{Status: http.StatusOK}
}
