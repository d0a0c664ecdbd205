package main

import (
	"bytes"
	"io"
	"net"
	"sync"
	"time"
)

// A link is a loopback proxy that stands for the distance to a server.
type link struct {
	listener net.Listener
	running  sync.WaitGroup
}

// startLink forwards connections to target, and delays each direction by delay.
func startLink(target string, delay time.Duration) (*link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &link{listener: listener}
	l.running.Go(func() {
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
			l.running.Go(func() { forward(server, client, delay) })
			l.running.Go(func() { forward(client, server, delay) })
		}
	})
	return l, nil
}

func (l *link) address() string { return l.listener.Addr().String() }

// close returns once the link's clients have closed their connections.
func (l *link) close() {
	l.listener.Close()
	l.running.Wait()
}

// inFlight is far more reads than the callers can cause within one delay.
const inFlight = 4096

// forward writes what it reads, each part delay after its own arrival, and then
// closes to. It reads on while parts wait, so the delay does not limit throughput.
func forward(to io.WriteCloser, from io.Reader, delay time.Duration) {
	type part struct {
		data []byte
		due  time.Time
	}
	parts := make(chan part, inFlight)
	go func() {
		defer close(parts)
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			if n > 0 {
				parts <- part{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
			}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range parts {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction sees a broken connection, and ends this one
	}
}
