package weirredis_test

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A proxy stands between a client and a test's server, and loses answers.
type proxy struct {
	addr string
	// drop closes a connection in place of passing on a script's answer.
	drop atomic.Bool
	// stall swallows a script's answer, and all that follows on its connection.
	stall atomic.Bool
}

func startProxy(t *testing.T, s *server) *proxy {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	p := &proxy{addr: l.Addr().String()}
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			go p.serve(client, s.addr)
		}
	}()
	return p
}

func (p *proxy) serve(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	var dropping, stalled atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(b []byte) (int, error) {
			if bytes.Contains(b, []byte("\r\neval")) {
				dropping.CompareAndSwap(false, p.drop.Load())
				stalled.CompareAndSwap(false, p.stall.Load())
			}
			return server.Write(b)
		}), client)
	})
	_, _ = io.Copy(writerFunc(func(b []byte) (int, error) {
		switch {
		case dropping.Load():
			return 0, io.ErrClosedPipe
		case stalled.Load():
			return len(b), nil
		}
		return client.Write(b)
	}), server)
	_ = client.Close()
	wg.Wait()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }
