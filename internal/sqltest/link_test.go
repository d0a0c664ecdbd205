//go:build unix

package sqltest_test

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A link is a network between a pool and a test's server. It works until a
// test sets one of its fields.
type link struct {
	delay  atomic.Int64 // of each packet, in each direction
	frozen atomic.Bool  // packets wait, and arrive late
	deaf   atomic.Bool  // only the server's packets wait
	lossy  atomic.Bool  // packets are lost, and their connections pass nothing more
	down   atomic.Bool  // new connections are closed
	open   sync.Map     // the clients' ends
}

// linked returns d as it is reached through a new link.
func (d database) linked(t testing.TB) (database, *link) {
	source, err := url.Parse(d.source)
	must(t, err)
	l := new(link)
	source.Host = l.listen(t, source.Host)
	return database{d.dialect, source.String()}, l
}

// listen returns the address at which the link leads to a server's.
func (l *link) listen(t testing.TB, server string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close(); l.mend(); l.cut() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client, server)
		}
	}()
	return listener.Addr().String()
}

// cut closes every connection, and each new one until mend.
func (l *link) cut() {
	l.down.Store(true)
	for client := range l.open.Range {
		_ = client.(net.Conn).Close()
	}
}

func (l *link) mend() {
	l.delay.Store(0)
	l.frozen.Store(false)
	l.deaf.Store(false)
	l.lossy.Store(false)
	l.down.Store(false)
}

func (l *link) serve(client net.Conn, address string) {
	defer client.Close()
	l.open.Store(client, nil)
	defer l.open.Delete(client)
	if l.down.Load() {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go l.carry(server, client, func() bool { return l.frozen.Load() || l.deaf.Load() })
	l.carry(client, server, l.frozen.Load)
}

func (l *link) carry(from, to net.Conn, held func() bool) {
	defer to.Close()
	for packet := make([]byte, 256<<10); ; {
		n, err := from.Read(packet)
		if err != nil {
			return
		}
		if l.lossy.Load() {
			for l.lossy.Load() {
				time.Sleep(time.Millisecond)
			}
			return
		}
		time.Sleep(time.Duration(l.delay.Load()))
		for held() {
			time.Sleep(time.Millisecond)
		}
		_, _ = to.Write(packet[:n]) // the reader of that end sees the failure too
	}
}
