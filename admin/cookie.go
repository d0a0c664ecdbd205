package weiradmin

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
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

	// maxCookie leaves room for the other headers in the 4 KiB that nginx allows them all.
	maxCookie = 3000
)

// A receipt is the outcome of a form. It holds no secret.
type receipt struct {
	Status int `json:"status"`
	answer
	Verb string  `json:"verb"`
	Form command `json:"form"`
}

// setCookie names no path, so the browser takes the page's own folder, whatever
// prefix a router or a proxy has stripped.
func setCookie(w http.ResponseWriter, r *http.Request, value string) {
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: value, HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode})
}

// hasCookie looks at them all, since /admin and /admin/ each have their own.
func hasCookie(r *http.Request, value string) bool {
	return slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return c.Value == value })
}

// redirect sends the browser back to the page with a receipt, if it can carry it.
func redirect(w http.ResponseWriter, r *http.Request, done receipt) bool {
	if _, err := r.Cookie(cookieName); err != nil {
		return false
	}
	value := done.encode()
	if len(value) > maxCookie && done.Form.Action != actionLookup {
		value = done.abridged().encode()
	}
	if len(value) > maxCookie {
		return false
	}
	setCookie(w, r, value)
	w.Header().Set("Location", "#top") // the URL that the browser used, which only it knows
	w.WriteHeader(http.StatusSeeOther)
	return true
}

func (done receipt) encode() string {
	text, _ := json.Marshal(done) // every field can be encoded
	return base64.RawURLEncoding.EncodeToString(text)
}

// abridged leaves out the parts that can be long, which a look-up shows again.
func (done receipt) abridged() receipt {
	if done.Form.ID, done.Form.For = "", ""; done.Result != nil {
		res := *done.Result
		res.Rates, done.Result = nil, &res
	}
	return done
}

// receiptOf returns the receipt that r brings, or an empty one.
func receiptOf(r *http.Request) receipt {
	for _, c := range r.CookiesNamed(cookieName) {
		var done receipt
		text, err := base64.RawURLEncoding.DecodeString(c.Value)
		if err == nil && json.Unmarshal(text, &done) == nil && (done.Status == http.StatusOK || done.Status >= 400 && done.Status < 600) {
			return done
		}
	}
	return receipt{Status: http.StatusOK}
}
