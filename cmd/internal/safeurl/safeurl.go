// Package safeurl reads URLs that may hold a password, so that it reaches no message.
package safeurl

import (
	"errors"
	"net/url"
	"strings"
)

var errMalformed = errors.New("the URL is malformed; if its password has punctuation, percent-encode that, as in %2F for /, %23 for # and %25 for %")

// Parse is [url.Parse], with an error that quotes nothing. It refuses an @ after the
// host, since there a / or # in a password has pushed it into parts that get shown.
func Parse(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || strings.Contains(u.Opaque+u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, errMalformed
	}
	if strings.Contains(u.Host+u.Path, "=") { // as in redis://cache,password=…
		return nil, errors.New("the URL has a setting in its host or path; write it as in scheme://user:password@host/path?name=value")
	}
	return u, nil
}

// Show returns u without its user and query, either of which may hold a password.
func Show(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// MayHoldPassword reports whether text, which should have been something else, looks
// too much like such a URL to be repeated in a message.
func MayHoldPassword(text string) bool {
	return strings.Contains(text, "://") || strings.Contains(text, ":") && strings.Contains(text, "@")
}
