package serve

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds what must happen, so only a failing test waits that long.
const patience = 30 * time.Second

const (
	roomy    = "limiters: {all: {rate: 100/h}}"
	onePlace = "limiters: {all: {rate: 1 in flight}}"
)

// A running is weir serve in this process, on loopback.
type running struct {
	t            testing.TB
	file         string
	addr, admin  string
	stop, reload chan os.Signal
	exited       chan struct{}
	err          error // once exited

	mu  sync.Mutex
	log strings.Builder
}

// start serves app behind limits until the test ends.
func start(t testing.TB, limits string, app http.HandlerFunc, changes ...func(*settings)) *running {
	t.Helper()
	return startBefore(t, limits, startApp(t, app), changes...)
}

// startApp returns the URL of an application that speaks HTTP/1.1 and HTTP/2.
func startApp(t testing.TB, app http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(app)
	server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func startBefore(t testing.TB, limits, upstream string, changes ...func(*settings)) *running {
	t.Helper()
	r := &running{t: t, file: save(t, limits), stop: make(chan os.Signal, 2), reload: make(chan os.Signal, 1), exited: make(chan struct{})}
	s, err := flags{upstream: upstream, addr: ":0", admin: ":0"}.check([]string{r.file})
	must(t, err)
	s.store, s.adminPassword = "", "" // whatever the environment has
	for _, change := range changes {
		change(&s)
	}
	go func() {
		defer close(r.exited)
		r.err = run(s, slog.New(slog.NewTextHandler(r, nil)), r.stop, r.reload)
	}()
	t.Cleanup(func() {
		for stopped := false; !stopped; {
			select {
			case r.stop <- syscall.SIGTERM:
			case <-r.exited:
				stopped = true
			}
		}
		if strings.Contains(r.logged(), "panic") || t.Failed() {
			t.Errorf("weir serve returned %v, and logged:\n%s", r.err, r.logged())
		}
	})
	found := r.awaitLog(`serving" addr=(\S+).* admin=(\S+)`)
	r.addr, r.admin = found[1], found[2]
	return r
}

func (r *running) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *running) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *running) awaitLog(pattern string) (found []string) {
	r.t.Helper()
	line := regexp.MustCompile(pattern)
	eventually(r.t, "a log line with "+pattern, func() bool {
		found = line.FindStringSubmatch(r.logged())
		return found != nil
	})
	return found
}

// awaitStatus repeats a request until it gets the status.
func (r *running) awaitStatus(path string, status int) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(status, " for ", path), func() bool { return r.get(path).StatusCode == status })
}

type answer struct {
	*http.Response
	body string
}

func (r *running) request(method, path string, body io.Reader, header ...string) *http.Request {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	r.t.Cleanup(cancel)
	if strings.HasPrefix(path, "/") {
		path = "http://" + r.addr + path
	}
	req, err := http.NewRequestWithContext(ctx, method, path, body)
	must(r.t, err)
	for _, line := range header {
		name, value, _ := strings.Cut(line, ": ")
		req.Header.Add(name, value)
	}
	return req
}

// open sends req on a connection of its own, and leaves the body to be read.
func (r *running) open(version int, req *http.Request) *http.Response {
	r.t.Helper()
	res, err := r.transport(version).RoundTrip(req)
	must(r.t, err)
	r.t.Cleanup(func() { res.Body.Close() })
	return res
}

func (r *running) transport(version int) *http.Transport {
	transport := &http.Transport{Protocols: new(http.Protocols), DisableCompression: true}
	transport.Protocols.SetHTTP1(version == 1)
	transport.Protocols.SetUnencryptedHTTP2(version == 2)
	r.t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func (r *running) do(version int, req *http.Request) answer {
	r.t.Helper()
	req.Close = true
	return read(r.t, r.open(version, req))
}

func (r *running) get(path string, header ...string) answer {
	r.t.Helper()
	return r.do(1, r.request(http.MethodGet, path, nil, header...))
}

func read(t testing.TB, res *http.Response) answer {
	t.Helper()
	body, err := io.ReadAll(res.Body)
	must(t, err)
	return answer{res, string(body)}
}

// A wire is a connection for what an HTTP client would not send.
type wire struct {
	t testing.TB
	*net.TCPConn
	in *bufio.Reader
}

// dial connects and sends text, in which \n stands for CRLF.
func (r *running) dial(text string) wire {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.addr)
	must(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	must(r.t, conn.SetDeadline(time.Now().Add(patience)))
	w := wire{r.t, conn.(*net.TCPConn), bufio.NewReader(conn)}
	w.send(text)
	return w
}

func (w wire) send(text string) {
	w.t.Helper()
	_, err := io.WriteString(w, strings.ReplaceAll(text, "\n", "\r\n"))
	must(w.t, err)
}

func (w wire) response() *http.Response {
	w.t.Helper()
	res, err := http.ReadResponse(w.in, nil)
	must(w.t, err)
	return res
}

// awaitClose reads until the other end has closed the connection.
func (w wire) awaitClose() {
	w.t.Helper()
	if _, err := io.Copy(io.Discard, w.in); os.IsTimeout(err) {
		w.t.Fatal("the connection is still open")
	}
}

// inEachVersion runs test for clients of HTTP/1.1 and of HTTP/2.
func inEachVersion(t *testing.T, test func(t *testing.T, version int)) {
	for version := 1; version <= 2; version++ {
		t.Run(fmt.Sprint("HTTP", version), func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }

func sendNow(w http.ResponseWriter, text string) {
	fmt.Fprint(w, text)
	w.(http.Flusher).Flush()
}

// hold keeps a handler until release, and reports false if its request ends first.
func hold(r *http.Request, release <-chan struct{}) bool {
	select {
	case <-release:
		return true
	case <-r.Context().Done():
		return false
	}
}

// expect reads exactly want from a stream.
func expect(t testing.TB, stream io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(stream, got); err != nil || string(got) != want {
		t.Fatalf("read %q and %v, want %q", got, err, want)
	}
}

func await(t testing.TB, what string, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(patience):
		t.Fatal("still waiting for", what)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for", what)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func save(t testing.TB, limits string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "limits.yaml")
	must(t, os.WriteFile(path, []byte(limits+"\n"), 0o600))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// takesSeconds marks a test that waits for real timeouts.
func takesSeconds(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for real timeouts")
	}
	t.Parallel()
}
