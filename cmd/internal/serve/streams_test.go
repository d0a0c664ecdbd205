package serve

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func TestStreamsAreNotBuffered(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version int) {
		for _, header := range [][2]string{{"Content-Type", "text/event-stream"}, {"Content-Type", "text/plain"}, {"Content-Length", "6"}} {
			next := make(chan struct{})
			weir := start(t, `limiters: {all: {rate: "9/h, 1 in flight", count_only: 2xx}}`, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set(header[0], header[1])
				for _, part := range []string{"", "one", "two"} {
					sendNow(w, part)
					hold(r, next)
				}
			})
			res := weir.open(version, weir.request("GET", "/", nil))
			equal(t, "the version", res.ProtoMajor, version)
			next <- struct{}{}
			expect(t, res.Body, "one")
			equal(t, "the status during the stream", weir.get("/").StatusCode, 429)
			close(next)
			equal(t, "the rest", read(t, res).body, "two")
			weir.awaitStatus("/", 200)
		}
	})
}

func TestAHangUpReachesTheUpstream(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version int) {
		ended := make(chan struct{})
		weir := start(t, onePlace, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/stream" {
				sendNow(w, "one")
				hold(r, nil)
				close(ended)
			}
		})
		must(t, weir.open(version, weir.request("GET", "/stream", nil)).Body.Close())
		await(t, "the upstream's request to end", ended)
		weir.awaitStatus("/", 200)
	})
}

// echoLines answers each line as it comes, until the body ends or a line is "bye".
func echoLines(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).EnableFullDuplex()
	sendNow(w, r.Proto)
	for lines := bufio.NewScanner(r.Body); lines.Scan() && lines.Text() != "bye"; {
		sendNow(w, lines.Text())
	}
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	w.Header().Set(http.TrailerPrefix+"Their-Sum", r.Trailer.Get("Sum"))
}

// converse opens a request whose body is written as the test goes on.
func (r *running) converse(version int, header ...string) (*io.PipeWriter, *http.Response) {
	r.t.Helper()
	body, say := io.Pipe()
	req := r.request("POST", "/", body, header...)
	req.Trailer = http.Header{"Sum": {"42"}}
	context.AfterFunc(req.Context(), func() { say.Close() })
	res := r.open(version, req)
	r.t.Cleanup(func() { say.Close() })
	return say, res
}

func TestBothDirectionsStreamAtOnce(t *testing.T) {
	for _, c := range []struct {
		version                   int
		scheme, contentType, want string
	}{
		{1, "http", "text/plain", "HTTP/1.1"},
		{2, "http", "application/grpc-web", "HTTP/1.1"},
		{2, "http", "application/grpc+proto", "HTTP/2.0"},
		{1, "h2c", "text/plain", "HTTP/2.0"},
		{2, "h2c", "text/plain", "HTTP/2.0"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			weir := startBefore(t, roomy, strings.Replace(startApp(t, echoLines), "http", c.scheme, 1))
			say, res := weir.converse(c.version, "Content-Type: "+c.contentType)
			expect(t, res.Body, c.want)
			for _, line := range []string{"one", "two"} {
				fmt.Fprintln(say, line)
				expect(t, res.Body, line)
			}
			say.Close()
			equal(t, "the trailer", fmt.Sprint(read(t, res).Trailer), "map[Grpc-Status:[0] Their-Sum:[42]]")
		})
	}
}

func TestTheUpstreamMayEndACallWhoseClientIsSilent(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version int) {
		weir := startBefore(t, onePlace, strings.Replace(startApp(t, echoLines), "http", "h2c", 1))
		for range 5 { // whether the body is being read at that moment is a matter of chance
			say, res := weir.converse(version)
			fmt.Fprintln(say, "bye")
			equal(t, "the call's status", read(t, res).Trailer.Get("Grpc-Status"), "0")
			weir.awaitStatus("/", 200)
		}
	})
}

func echoMessages(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/socket" {
		return
	}
	w.Header().Set("X-Ratelimit-Limit", "theirs")
	w.Header().Set("Weir-Meter", "tokens=1")
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer socket.CloseNow() //nolint:errcheck // the client checks
	for {
		kind, message, err := socket.Read(r.Context())
		if err != nil || socket.Write(r.Context(), kind, message) != nil {
			return
		}
	}
}

type socket struct {
	*websocket.Conn
	t   testing.TB
	ctx context.Context
}

func (r *running) openSocket() (socket, http.Header) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	r.t.Cleanup(cancel)
	conn, res, err := websocket.Dial(ctx, "ws://"+r.addr+"/socket", nil)
	must(r.t, err)
	r.t.Cleanup(func() { _ = conn.CloseNow() })
	return socket{conn, r.t, ctx}, res.Header
}

func (s socket) echo(message string) {
	s.t.Helper()
	must(s.t, s.Write(s.ctx, websocket.MessageText, []byte(message)))
	_, got, err := s.Read(s.ctx)
	must(s.t, err)
	equal(s.t, "the echo", string(got), message)
}

func TestAWebSocketHoldsItsPlaceUntilItCloses(t *testing.T) {
	for _, c := range [][2]string{{"http", ""}, {"h2c", ""}, {"http", ", meter: tokens, count_only: [101, 2xx]"}} {
		weir := startBefore(t, `limiters: {all: {rate: "9/h, 1 in flight"`+c[1]+"}}", strings.Replace(startApp(t, echoMessages), "http", c[0], 1))
		socket, header := weir.openSocket()
		equal(t, "the handshake's headers", fmt.Sprint(header["X-Ratelimit-Limit"], header["Weir-Meter"]), "[9] []")
		socket.echo("one")
		socket.echo(strings.Repeat("two", 10_000))
		equal(t, "the status while it is open", weir.get("/").StatusCode, 429)
		must(t, socket.CloseNow())
		weir.awaitStatus("/", 200)
	}
}

func TestNoOtherTunnelIsOpened(t *testing.T) {
	weir := start(t, roomy, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["Upgrade"]) })
	for upgrade, want := range map[string]string{"h2c": "[]", "websocket, h2c": "[]", "websocket\nUpgrade: h2c": "[websocket]"} {
		got := read(t, weir.dial("GET / HTTP/1.1\nHost: a\nConnection: Upgrade\nUpgrade: "+upgrade+"\n\n").response())
		equal(t, upgrade, got.body, want)
	}
}
