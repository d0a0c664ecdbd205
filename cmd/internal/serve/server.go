package serve

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/weir/weir/cmd/internal/stall"
)

// maxHeaderBytes is twice what nginx allows a request's line and headers.
const maxHeaderBytes = 64 << 10

// A server is a listener and the requests that came through it.
type server struct {
	listener net.Listener
	http     http.Server
	// active counts the running handlers. http.Server loses sight of a WebSocket's,
	// and of one whose HTTP/2 connection has closed.
	active   atomic.Int64
	draining atomic.Bool
	hangUp   context.CancelFunc // ends every request's context
}

// listen takes the address, but accepts nothing before serve is called.
func listen(addr string, handler http.Handler, t timeouts, logger *slog.Logger) (*server, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	base, hangUp := context.WithCancel(context.Background())
	s := &server{listener: listener, hangUp: hangUp}
	handler = stall.Handler(handler, t.stall)
	s.http = http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.active.Add(1)
			defer s.active.Add(-1)
			handler.ServeHTTP(w, r)
		}),
		BaseContext:                  func(net.Listener) context.Context { return base },
		Protocols:                    new(http.Protocols),
		HTTP2:                        &http.HTTP2Config{SendPingTimeout: t.stall, WriteByteTimeout: t.stall},
		ReadHeaderTimeout:            t.header,
		IdleTimeout:                  t.idle,
		MaxHeaderBytes:               maxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	return s, nil
}

func (s *server) addr() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

func (s *server) serve() error { return s.http.Serve(s.listener) }

// drain stops accepting, and returns the number of requests that were still running when
// ctx ended. WebSockets do not end by themselves, so they last only as long as the others.
func (s *server) drain(ctx context.Context) (left int64) {
	s.draining.Store(true)
	if err := s.http.Shutdown(ctx); err == nil {
		s.hangUp()
	}
	return s.await(ctx)
}

// await waits for the handlers to return, and says how many had not when ctx ended.
func (s *server) await(ctx context.Context) (left int64) {
	for s.active.Load() > 0 && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
	return s.active.Load()
}

// close cuts every connection.
func (s *server) close() {
	s.hangUp()
	_ = s.http.Close()
	_ = s.listener.Close() // in case it was never served
}
