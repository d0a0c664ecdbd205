package serve

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestRequestsWaitInLine(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version int) {
		release := make(chan struct{})
		r := start(t, "limiters: {all: {rate: 1 in flight, key: global, queue: {size: 1, wait: 1h}}}", func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			sendNow(w, string(body))
			hold(r, release)
		})
		post := func(text string) *http.Request { return r.request(http.MethodPost, "/", strings.NewReader(text)) }
		expect(t, r.open(version, post("first")).Body, "first")

		// Of two more, one finds the line full, so the other is in it.
		responses := make(chan *http.Response, 2)
		for range 2 {
			transport, req := r.transport(version), post("next")
			go func() {
				res, err := transport.RoundTrip(req) //nolint:bodyclose // by the receiver
				if err != nil {
					t.Error(err)
					res = &http.Response{Body: http.NoBody}
				}
				responses <- res
			}()
		}
		refused := <-responses
		defer refused.Body.Close()
		equal(t, "the status with the line full", refused.StatusCode, http.StatusTooManyRequests)
		close(release)
		served := <-responses
		defer served.Body.Close()
		equal(t, "the body of the one that waited", read(t, served).body, "next")
	})
}
