package weirredis_test

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A link is a network between clients and a test's server. It passes bytes on
// without reading them, so it carries TLS too.
type link struct {
	addr      string
	roundTrip atomic.Int64

	mu      sync.Mutex
	changed sync.Cond
	isCut   bool
	frozen  bool
	// open has the clients' ends, and for each whether it still passes anything.
	open map[net.Conn]bool
}

func startLink(t *testing.T, target string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	l := &link{addr: listener.Addr().String(), open: map[net.Conn]bool{}}
	l.changed.L = &l.mu
	t.Cleanup(func() { _ = listener.Close(); l.mend(); l.cut() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.serve(client, target)
		}
	}()
	return l
}

func (l *link) change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
	l.changed.Broadcast()
}

// delay sets the time of a round trip.
func (l *link) delay(roundTrip time.Duration) { l.roundTrip.Store(int64(roundTrip)) }

// freeze holds all bytes back until mend, which delivers them late.
func (l *link) freeze() { l.change(func() { l.frozen = true }) }

// cut closes every connection, and each new one until mend.
func (l *link) cut() {
	l.change(func() { l.isCut = true })
	l.closeAll()
}

func (l *link) mend() { l.change(func() { l.isCut, l.frozen = false, false }) }

// closeAll closes the present connections. What the clients had sent still arrives.
func (l *link) closeAll() {
	l.change(func() {
		for client := range l.open {
			_ = client.Close()
		}
	})
}

// forgetAll drops the present connections and tells neither end.
func (l *link) forgetAll() {
	l.change(func() {
		for client := range l.open {
			l.open[client] = false
		}
	})
}

func (l *link) serve(client net.Conn, target string) {
	defer client.Close()
	defer l.change(func() { delete(l.open, client) })
	var isCut bool
	if l.change(func() { l.open[client], isCut = true, l.isCut }); isCut {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go l.carry(client, server, client)
	l.carry(client, client, server)
}

// carry copies one direction of a client's connection, and then closes its far end.
func (l *link) carry(client, from, to net.Conn) {
	type packet struct {
		bytes []byte
		due   time.Time
	}
	packets := make(chan packet, 1024)
	go func() {
		defer close(packets)
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(time.Duration(l.roundTrip.Load() / 2))}
		}
	}()
	for p := range packets {
		if time.Sleep(time.Until(p.due)); l.passes(client) {
			_, _ = to.Write(p.bytes) // the reader of that end sees the failure too
		}
	}
	_ = to.Close()
}

func (l *link) passes(client net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.frozen {
		l.changed.Wait()
	}
	return l.open[client]
}
