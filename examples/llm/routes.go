package main

import (
	"crypto/subtle"
	"net/http"
	"strings"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

const maxBodyBytes = 32 << 10

func routes(limits *weir.Registry, b books, generate model) http.Handler {
	mux := http.NewServeMux()
	limit := weirhttp.Named(limits, "requests", "streams", "tokens", "budget", "organisation")
	mux.Handle("POST /v1/chat/completions", authenticate(limit(chat(generate))))
	// Outside the limits, so that a customer who is refused can see why.
	mux.Handle("GET /usage", authenticate(usage(limits)))
	mux.Handle("/office/", office(limits.MustGet("organisation"), b))
	return http.MaxBytesHandler(mux, maxBodyBytes)
}

// authenticate makes the key's id the user. So no limiter sees a secret, and a
// key keeps its budget when its secret is replaced.
func authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for id, issued := range keys {
			if bears(r, issued.secret) {
				next.ServeHTTP(w, weirhttp.SetUser(r, id))
				return
			}
		}
		unauthorized(w)
	})
}

func bears(r *http.Request, secret string) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(token), []byte(secret)) == 1
}

func unauthorized(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	writeError(w, http.StatusUnauthorized, apiError{
		Message: "Send an API key as Authorization: Bearer KEY.", Type: "invalid_request_error", Code: "invalid_api_key",
	})
}
