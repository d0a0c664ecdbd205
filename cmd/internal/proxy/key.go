package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
)

// credentials are the headers in which model servers take a key.
var credentials = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

// withheld are the headers that never go along with the upstream's key: other credentials,
// and those by which a client might send it to another host, account or method.
var withheld = append([]string{
	"Openai-Organization", "Openai-Project", "X-Goog-User-Project",
	"X-Forwarded-Host", "Forwarded", "X-Http-Method-Override", "X-Http-Method", "X-Method-Override",
}, credentials...)

// lendKey puts the upstream's key in place of the customer's, but only in a header that is
// meant for one. A server may repeat any other in its answer, as vLLM does X-Request-Id.
func lendKey(out, in http.Header, order Order, key string) {
	for _, name := range withheld {
		delete(out, name)
	}
	if order.CustomerKey == "" {
		return
	}
	for _, name := range append([]string{order.KeyHeader}, credentials...) {
		value := in.Get(name)
		if scheme, token, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "bearer") && strings.TrimSpace(token) == order.CustomerKey {
			out.Set(name, "Bearer "+key)
		} else if value == order.CustomerKey {
			out.Set(name, key)
		}
	}
}

// maxError is how much of an error's body is passed on, when it must first be searched.
const maxError = 64 << 10

var errKeyRefused = errors.New("the upstream answered 401, so check WEIR_UPSTREAM_KEY")

// hideKey takes the upstream's key out of what servers echo it in: headers and errors.
func hideKey(res *http.Response, key string) error {
	if res.StatusCode == http.StatusUnauthorized {
		return errKeyRefused // its body quotes a part of the key, and blames the customer's
	}
	if dropHeadersWith(res.Header, key); res.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	text, err := io.ReadAll(io.LimitReader(res.Body, maxError+int64(len(key))))
	if err != nil {
		return err
	}
	// What stands for the key is as long, so the cut leaves no part of one.
	text = bytes.ReplaceAll(text, []byte(key), bytes.Repeat([]byte("*"), len(key)))
	if len(text) > maxError {
		text, res.ContentLength = text[:maxError], -1
		res.Header.Del("Content-Length")
	}
	res.Body = struct {
		io.Reader
		io.Closer
	}{bytes.NewReader(text), res.Body}
	return nil
}

func dropHeadersWith(h http.Header, secret string) {
	if secret == "" {
		return
	}
	for name, values := range h {
		if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, secret) }) {
			delete(h, name)
		}
	}
}
