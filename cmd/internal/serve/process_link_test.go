//go:build linux

package serve

import (
	"crypto/tls"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// The states of a link.
const (
	working int32 = iota
	slow          // each part is late
	frozen        // nothing passes, and connections stay open
	cut           // connections close
)

// A link is the network between weir and a store.
type link struct {
	addr  string
	state atomic.Int32
}

// startLink forwards to target. With a config, it speaks TLS to its clients.
func startLink(t *testing.T, target string, config *tls.Config) *link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	l := &link{addr: listener.Addr().String()}
	t.Cleanup(func() { l.state.Store(cut); listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				client.Close()
				continue
			}
			go l.forward(server, client)
			go l.forward(client, server)
		}
	}()
	return l
}

func (l *link) forward(to, from net.Conn) {
	defer to.Close()
	defer from.Close()
	for part := make([]byte, 32<<10); ; {
		n, err := from.Read(part)
		if l.state.Load() == slow {
			time.Sleep(25 * time.Millisecond)
		}
		for l.state.Load() == frozen {
			time.Sleep(5 * time.Millisecond)
		}
		if err != nil || l.state.Load() == cut {
			return
		}
		if _, err := to.Write(part[:n]); err != nil {
			return
		}
	}
}
