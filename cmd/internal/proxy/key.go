package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
)

// withheld are the headers that never go along with the upstream's key: other credentials,
// and those by which a client might send it to another host, account or method.
var withheld = []string{
	"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Openai-Organization", "Openai-Project", "X-Goog-User-Project",
	"X-Forwarded-Host", "Forwarded", "X-Http-Method-Override", "X-Http-Method", "X-Method-Override",
}

// lendKey puts the upstream's key in each header of out in which the customer's came.
func lendKey(out, in http.Header, customers, upstreams string) {
	for _, name := range withheld {
		delete(out, name)
	}
	if customers == "" {
		return
	}
	for name, values := range in {
		if scheme, token, _ := strings.Cut(values[0], " "); strings.EqualFold(scheme, "bearer") && strings.TrimSpace(token) == customers {
			out[name] = []string{"Bearer " + upstreams}
		} else if values[0] == customers {
			out[name] = []string{upstreams}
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
