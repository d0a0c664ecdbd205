package weirhttp_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

var only401 = weir.WithCountOnly(func(status int) bool { return status == http.StatusUnauthorized })

type hungUp struct{ *httptest.ResponseRecorder }

func (hungUp) FlushError() error { return net.ErrClosed }

func TestFlushErrorUnderCountOnly(t *testing.T) {
	h := weirhttp.Throttle(1, time.Hour, only401)(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := http.NewResponseController(w).Flush(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("Flush returns %v", err)
		}
		w.WriteHeader(http.StatusUnauthorized) // too late: the flush has sent a 200
	}))
	for range 2 {
		w := httptest.NewRecorder()
		if h.ServeHTTP(hungUp{w}, httptest.NewRequest(http.MethodGet, "/", nil)); w.Code == http.StatusTooManyRequests {
			t.Error("a flushed 200 was counted")
		}
	}
}

func has[T any](w http.ResponseWriter) bool {
	_, ok := w.(T)
	return ok
}

func abilities(w http.ResponseWriter) [6]bool {
	return [...]bool{
		has[http.Flusher](w), has[interface{ FlushError() error }](w), has[http.Hijacker](w),
		has[io.ReaderFrom](w), has[http.Pusher](w), has[interface{ CloseNotify() <-chan bool }](w),
	}
}

type hijackable struct{ hungUp }

func (hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) { return nil, nil, net.ErrClosed }

func TestCountOnlyKeepsTheWritersMethods(t *testing.T) {
	h := http.HandlerFunc(func(outer http.ResponseWriter, r *http.Request) {
		weirhttp.Throttle(1, time.Hour, only401)(http.HandlerFunc(func(inner http.ResponseWriter, _ *http.Request) {
			if abilities(inner) != abilities(outer) {
				t.Errorf("%T has %v, and the handler's writer %v", outer, abilities(outer), abilities(inner))
			}
		})).ServeHTTP(outer, r)
	})
	for _, w := range []http.ResponseWriter{httptest.NewRecorder(), hungUp{httptest.NewRecorder()}, hijackable{hungUp{httptest.NewRecorder()}}} {
		h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	}
	for _, http2 := range []bool{false, true} {
		server := httptest.NewUnstartedServer(h)
		server.EnableHTTP2 = http2
		server.StartTLS()
		defer server.Close()
		res, err := server.Client().Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		_ = res.Body.Close()
	}
}
