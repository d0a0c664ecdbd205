package docs_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/emptypb"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

func TestWaitInLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		perClient := weir.MustNew(weir.Window(60, time.Minute), weir.WithTrustedProxies(1))
		gpu := weir.MustNew(weir.InFlight(8), weir.Global(), weir.WithQueue(200, 30*time.Second))
		limit := weirhttp.Limit(perClient, gpu)

		var served atomic.Int32
		var requests sync.WaitGroup
		slow, start := limit(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served.Add(1); time.Sleep(time.Second) })), time.Now()
		for range 24 {
			requests.Go(func() { recipeStatuses(slow, 1, http.MethodGet, "/", "") })
		}
		if requests.Wait(); served.Load() != 24 || time.Since(start) != 3*time.Second {
			t.Errorf("served %d in %v, want 24 in 3s", served.Load(), time.Since(start))
		}
	})
}

func TestConnectClientsReadARefusal(t *testing.T) {
	type empty = emptypb.Empty
	const path = "/acme.v1.Service/"
	mux, service := http.NewServeMux(), http.NewServeMux()
	service.Handle(path+"One", connect.NewUnaryHandlerSimple(path+"One", func(_ context.Context, e *empty) (*empty, error) { return e, nil }))

	refuse := weir.WithResponder(func(w http.ResponseWriter, r weir.Request, _ weir.Decision) {
		_ = connect.NewErrorWriter().Write(w, r.Request, connect.NewError(connect.CodeResourceExhausted, errors.New("too many calls")))
	})
	mux.Handle(path, weirhttp.Throttle(100, time.Minute, weir.WithTrustedProxies(1), refuse)(service))

	server := httptest.NewUnstartedServer(mux)
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	newClient := func(opts ...connect.ClientOption) *connect.Client[empty, empty] {
		return connect.NewClient[empty, empty](server.Client(), server.URL+path+"One", opts...)
	}
	for range 100 {
		if _, err := newClient().CallUnary(t.Context(), connect.NewRequest(new(empty))); err != nil {
			t.Fatal(err)
		}
	}
	for name, client := range map[string]*connect.Client[empty, empty]{
		"Connect": newClient(), "gRPC": newClient(connect.WithGRPC()), "gRPC-Web": newClient(connect.WithGRPCWeb()),
	} {
		_, unary := client.CallUnary(t.Context(), connect.NewRequest(new(empty)))
		stream, streamed := client.CallServerStream(t.Context(), connect.NewRequest(new(empty)))
		if streamed == nil && !stream.Receive() {
			streamed = stream.Err()
		}
		for i, err := range []error{unary, streamed} {
			if refusal := new(connect.Error); !errors.As(err, &refusal) || refusal.Code() != connect.CodeResourceExhausted || refusal.Meta().Get("Retry-After") == "" {
				t.Errorf("%s, call %d: got %v with %v", name, i, err, refusal.Meta())
			}
		}
	}
}

// A chattySocket has so many messages ready.
type chattySocket int

func (s *chattySocket) Read(context.Context) (string, error) {
	if *s--; *s < 0 {
		return "", io.EOF
	}
	return "hello", nil
}

func TestMessagesOnASocketArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		messages := weir.MustNew(weir.Bucket(10, time.Second, 10), weir.WithTrustedProxies(1))
		upgrade := func(http.ResponseWriter, *http.Request) *chattySocket { return new(chattySocket(30)) }
		start, received, last := time.Now(), 0, time.Duration(0)
		receive := func(string) { received, last = received+1, time.Since(start) }
		recipeStatuses(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			client := messages.Actor(weirhttp.Request(r))
			socket := upgrade(w, r) // by any WebSocket library
			for client.Wait(r.Context(), 1) == nil {
				message, err := socket.Read(r.Context())
				if err != nil {
					return
				}
				receive(message)
			}
		}), 1, http.MethodGet, "/", "")
		if received != 30 || last != 2*time.Second {
			t.Errorf("received %d in %v, want 30 in 2s", received, last)
		}
	})
}
