package proxy

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// serveUntilIdle always wins the race: its close crosses the first request that comes too late.
func serveUntilIdle(conn net.Conn, idle time.Duration) {
	defer conn.Close()
	for in := bufio.NewReader(conn); ; {
		since := time.Now()
		r, err := http.ReadRequest(in)
		if err != nil || time.Since(since) >= idle {
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
	}
}

func TestNoRequestCrossesTheCloseOfAnIdleConnection(t *testing.T) {
	for server, idle := range map[string]time.Duration{"Node": 5 * time.Second, "Gunicorn": 2 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			upstream, err := ParseUpstream("http://app.test")
			if err != nil {
				t.Fatal(err)
			}
			defer upstream.usual.CloseIdleConnections()
			dials := 0
			upstream.usual.DialContext = func(context.Context, string, string) (net.Conn, error) {
				dials++
				ours, theirs := net.Pipe()
				go serveUntilIdle(theirs, idle)
				return ours, nil
			}
			proxy := New(Settings{Upstream: upstream, KeyHeaders: func() []string { return nil }, Logger: slog.New(slog.DiscardHandler)})
			for _, pause := range []time.Duration{0, time.Second / 2, idle} {
				time.Sleep(pause)
				response := httptest.NewRecorder()
				proxy.Forward(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader("hello")), Order{})
				if response.Code != http.StatusNoContent {
					t.Errorf("%s: after %v the status is %d", server, pause, response.Code)
				}
			}
			if dials != 2 {
				t.Errorf("%s: %d connections were made, want 2", server, dials)
			}
		})
	}
}
