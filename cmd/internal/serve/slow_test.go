package serve

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func allowing(d time.Duration) func(*settings) {
	return func(s *settings) { s.timeouts.header, s.timeouts.stall, s.timeouts.idle = d, d, d }
}

func TestSlowClientsAreDropped(t *testing.T) {
	takesSeconds(t)
	const limits = `
limiters: {place: {rate: 1 in flight, key: global}, login: {rate: 9/h, key: "field:email"}, nobody: {rate: deny}}
routes: {"/": [place], "/login": [login], "/denied": [nobody]}`
	const half = " HTTP/1.1\nHost: a\nContent-Type: application/json\nContent-Length: 9\n\n{"
	app := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/early" {
			_ = http.NewResponseController(w).EnableFullDuplex()
			w.Header().Set("Content-Length", "5")
			sendNow(w, "early")
		}
		_, _ = io.Copy(io.Discard, r.Body)
	}
	for name, text := range map[string]string{
		"sends nothing":                  "",
		"stops in the headers":           "GET / HTTP/1.1\nHost: a\n",
		"stops in the body":              "POST /" + half,
		"stops in a body that is a key":  "POST /login" + half,
		"stops in a body and is refused": "POST /denied" + half,
		"stops after an early answer":    "POST /early" + half,
		"stays idle":                     "GET / HTTP/1.1\nHost: a\n\n",
		"stops in HTTP/2's preface":      "PRI * HTTP/2.0\n\nSM\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			weir := start(t, limits, app, allowing(time.Second))
			weir.dial(text).awaitClose()
			weir.awaitStatus("/", 200)
		})
	}
	t.Run("stops in an HTTP/2 body", func(t *testing.T) {
		t.Parallel()
		weir := start(t, limits, app, allowing(time.Second))
		body, more := io.Pipe()
		defer more.Close()
		req := weir.request("POST", "/", body)
		if _, err := weir.transport(2).RoundTrip(req); err == nil || req.Context().Err() != nil {
			t.Errorf("got %v, want a reset", err)
		}
		weir.awaitStatus("/", 200)
	})
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	takesSeconds(t)
	flood := func(w io.Writer) {
		for part := make([]byte, 64<<10); ; {
			if _, err := w.Write(part); err != nil {
				return
			}
		}
	}
	app := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/flood":
			flood(w)
		case "/socket":
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			flood(conn)
		}
	}
	inEachVersion(t, func(t *testing.T, version int) {
		weir := start(t, onePlace, app, allowing(time.Second))
		req := weir.request("GET", "/flood", nil)
		equal(t, "the status", weir.open(version, req).StatusCode, 200)
		weir.awaitStatus("/", 200)
		must(t, req.Context().Err())
	})
	t.Run("WebSocket", func(t *testing.T) {
		t.Parallel()
		weir := start(t, onePlace, app, allowing(time.Second))
		equal(t, "the status", weir.dial("GET /socket HTTP/1.1\nHost: a\nConnection: Upgrade\nUpgrade: websocket\n\n").response().StatusCode, 101)
		weir.awaitStatus("/", 200)
	})
}

func TestTimeoutsSpareThoseWhoAreNotStalling(t *testing.T) {
	takesSeconds(t)
	const limit, longer = 1500 * time.Millisecond, 2 * time.Second
	inEachVersion(t, func(t *testing.T, version int) {
		weir := start(t, roomy, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/" {
				echoMessages(w, r)
				return
			}
			body, _ := io.ReadAll(r.Body)
			time.Sleep(longer)
			sendNow(w, string(body))
			time.Sleep(longer)
			sendNow(w, "end")
		}, allowing(limit))
		socket, _ := weir.openSocket()
		say, call := start(t, roomy, echoLines, allowing(limit)).converse(2, "Content-Type: application/grpc")

		body, upload := io.Pipe()
		go func() {
			defer upload.Close()
			for range 20 {
				fmt.Fprint(upload, ".")
				time.Sleep(longer / 20)
			}
		}()
		equal(t, "a slow answer to a long upload", weir.do(version, weir.request("POST", "/", body)).body, strings.Repeat(".", 20)+"end")

		socket.echo("after a silence")
		fmt.Fprintln(say, "after a silence")
		expect(t, call.Body, "HTTP/2.0after a silence")
	})
}
