package proxy

import (
	"net/http"
	"slices"
)

// bodyHeaders say how a body is read, and so which account is in it.
var bodyHeaders = []string{"Content-Type", "Content-Encoding"}

// dropAliases removes the headers that CGI, WSGI, Rack or PHP would take for one that the
// limiters read, as X_Api_Key is taken for X-Api-Key. It does not rename them: a gateway
// that vouches for a header may have removed only the usual spelling.
func dropAliases(h http.Header, keyHeaders []string) {
	for name := range h {
		isAlias := func(read string) bool { return name != read && readAlike(name, read) }
		if slices.ContainsFunc(keyHeaders, isAlias) || slices.ContainsFunc(bodyHeaders, isAlias) {
			delete(h, name)
		}
	}
}

func readAlike(a, b string) bool {
	alike := len(a) == len(b)
	for i := 0; alike && i < len(a); i++ {
		alike = asCGI(a[i]) == asCGI(b[i])
	}
	return alike
}

func asCGI(c byte) byte {
	switch {
	case 'a' <= c && c <= 'z':
		return c - 'a' + 'A'
	case 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		return c
	}
	return '_'
}
