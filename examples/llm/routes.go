package main

import (
	"crypto/subtle"
	"net/http"
	"strings"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

const maxBodyBytes = 32 << 10

func routes(limits *weir.Registry, generate model) http.Handler {
	mux := http.NewServeMux()
	limit := weirhttp.Named(limits, "requests", "streams", "tokens", "budget", "organisation")
	mux.Handle("POST /v1/chat/completions", limit(chat(generate)))
	// Outside the limits, so that a customer who is refused can see why.
	mux.Handle("GET /usage", usage(limits))
	return http.MaxBytesHandler(authenticate(mux), maxBodyBytes)
}

// authenticate makes the key's id the user. So no limiter sees a secret, and a
// key keeps its budget when its secret is replaced.
func authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		for id, issued := range keys {
			if strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(secret), []byte(issued.secret)) == 1 {
				next.ServeHTTP(w, weirhttp.SetUser(r, id))
				return
			}
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		writeError(w, http.StatusUnauthorized, apiError{
			Message: "Send an API key as Authorization: Bearer KEY.", Type: "invalid_request_error", Code: "invalid_api_key",
		})
	})
}
