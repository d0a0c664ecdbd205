package weirhttp_test

import (
	"errors"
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
