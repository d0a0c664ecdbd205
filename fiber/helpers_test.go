package weirfiber_test

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gofiber/fiber/v3"

	weir "github.com/weir/weir/core"
)

// The rules that all adapters share are tested in internal/suite. These are Fiber's own.

const patience = 30 * time.Second // bounds waits that only a failing test sees out

var quiet = weir.WithLogger(slog.New(slog.DiscardHandler))

func perHour(n int, opts ...weir.Option) *weir.Limiter {
	return weir.MustNew(weir.Window(n, time.Hour), append(opts, quiet)...)
}

// listen serves app on loopback, and returns its address.
func listen(t *testing.T, app *fiber.App) string {
	t.Helper()
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	app.Handler() // ends the setting up of routes
	go func() { _ = app.Server().Serve(socket) }()
	t.Cleanup(func() { _ = socket.Close() })
	return socket.Addr().String()
}

// A client sends requests as they are spelled, on one connection. So each overwrites the
// buffers of the one before, and begins only when the server has done with that.
type client struct {
	*testing.T
	net.Conn
	responses *bufio.Reader
}

func dial(t *testing.T, addr string) *client {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &client{t, conn, bufio.NewReader(conn)}
}

// begin sends a request, as in "GET /", and reads only the head of the response. The last
// of lines, after an empty one, may be a body. Any goroutine may call it.
func (c *client) begin(request string, lines ...string) *http.Response {
	c.Helper()
	text := strings.Join(append([]string{request + " HTTP/1.1", "Host: app.test"}, lines...), "\r\n")
	if !strings.Contains(text, "\r\n\r\n") {
		text += "\r\n\r\n"
	}
	_, _ = io.WriteString(c, text) // if it fails, so does the reading
	res, err := http.ReadResponse(c.responses, nil)
	if err != nil {
		c.Errorf("%s: %v", request, err)
		return &http.Response{Body: http.NoBody}
	}
	return res
}

// expect sends the same request once for each status in want, and returns the last response.
func (c *client) expect(want, request string, lines ...string) (header http.Header, body string) {
	c.Helper()
	var got []string
	for range strings.Fields(want) {
		res := c.begin(request, lines...)
		text, _ := io.ReadAll(res.Body)
		got, header, body = append(got, fmt.Sprint(res.StatusCode)), res.Header, string(text)
	}
	equal(c.T, fmt.Sprintf("statuses of %s %.80q", request, lines), strings.Join(got, " "), want)
	return header, body
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func receive[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		t.Fatal("still waiting for a request")
	}
	return v
}
