package main

import (
	"encoding/json"
	"net/http"
	"strings"

	weirhttp "github.com/weir/weir/nethttp"
)

type account struct{ password, token, plan string }

// accounts stands in for a database, which would hold hashes.
var accounts = map[string]account{
	"ann": {password: "ann-password", token: "ann-token", plan: "free"},
	"bob": {password: "bob-password", token: "bob-token", plan: "pro"},
}

// fold does what weir.ByField does. If it did more, each spelling of a name
// would be a fresh budget of guesses at one account.
func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// credentials reads a sign-in from JSON or a form. A malformed one names nobody.
func credentials(r *http.Request) (name, password string) {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return r.PostFormValue("name"), r.PostFormValue("password")
	}
	var body struct{ Name, Password string }
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		return "", ""
	}
	return body.Name, body.Password
}

func signIn(name, password string) (token string, ok bool) {
	a, ok := accounts[fold(name)]
	if !ok || a.password != password {
		return "", false
	}
	return a.token, true
}

// authenticate names the user of a valid token. Any other request is anonymous.
func authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, a := range accounts {
			if r.Header.Get("Authorization") == "Bearer "+a.token {
				r = weirhttp.SetUser(r, name)
			}
		}
		next.ServeHTTP(w, r)
	})
}

func requireUser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !signedIn(weirhttp.Request(r)) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "Send the token from /login.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
