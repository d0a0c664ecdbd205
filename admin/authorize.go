package weiradmin

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
)

// An Authorize function admits a request by returning a nil error, with the
// name to log for the operator's changes. Any error is answered with a 403
// that does not repeat it. It is called concurrently, for every request.
type Authorize func(r *http.Request) (operator string, err error)

// errBasicAuth turns the 403 into a 401 that makes a browser ask for the password.
var errBasicAuth = errors.New("weiradmin: wrong user name or password")

// BasicAuth admits one user by HTTP Basic authentication, which is safe only
// over TLS or on loopback. It does not slow guessing, so use a long random
// password or put a limiter in front. It panics if user or password is empty.
func BasicAuth(user, password string) Authorize {
	if user == "" || password == "" {
		panic("weiradmin: BasicAuth: the user name or password is empty")
	}
	// Digests have one length, so comparing them does not reveal the password's.
	want := sha256.Sum256([]byte(user + ":" + password))
	return func(r *http.Request) (string, error) {
		u, p, _ := r.BasicAuth()
		if got := sha256.Sum256([]byte(u + ":" + p)); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			return "", errBasicAuth
		}
		return user, nil
	}
}
