package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
)

type watchedListener struct {
	net.Listener
	closing func()
}

func (l watchedListener) Close() error {
	l.closing()
	return l.Listener.Close()
}

func TestAShutdownWaitsForStreamsToSettle(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	// The stream can end only once the shutdown has begun.
	release, metered := make(chan struct{}), make(chan uint64)
	watched := watchedListener{listener, sync.OnceFunc(func() { close(release) })}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	b := newBooks(t, io.Discard)
	limits := newLimits(b, quiet, inMemory)
	go func() {
		if err := serve(ctx, watched, limits, b, stalling(release)); err != nil {
			t.Error(err)
		}
		metered <- limits.MustGet("budget").Status().Metered
	}()

	g := gateway{T: t, url: "http://" + listener.Addr().String()}
	stream := g.stream("sk-acme-web", 8)
	stop()
	if got := <-metered; got != 10 {
		t.Errorf("%d tokens were settled, want 10", got)
	}
	if rest := g.finish(stream, http.StatusOK); !strings.HasSuffix(rest, "data: [DONE]\n\n") {
		t.Errorf("the stream ended with %q", rest)
	}
}
