//go:build linux

package serve

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
)

func TestSignals(t *testing.T) {
	startsPrograms(t)
	finish := make(chan struct{})
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		select {
		case <-finish:
			fmt.Fprint(w, "finished")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(app.Close)
	file := save(t, "limiters: {all: {rate: deny}}")
	p, url := serving(t, "-upstream", app.URL, file)

	p.signal(syscall.SIGHUP) // with no change for the watcher to see
	p.await("were reloaded")
	writeFile(t, file, "limiters: {all: {rate: 5/calendar day in Europe/Berlin}}")
	p.signal(syscall.SIGHUP)
	p.await("(?s)were reloaded.*were reloaded")

	res := send(t, "127.0.0.1", http.MethodGet, url, "")
	p.signal(syscall.SIGTERM)
	p.await("finishing the requests")
	close(finish)
	equal(t, "the answer", summary(t, res), "200 [4] finished")
	p.awaitExit(0)
}

func TestTheManualsFilesAreServed(t *testing.T) {
	for _, limits := range fromManual(t, "serve.md", "yaml") {
		equal(t, "the answer", startSelling(t, limits, hello).get("/").body, "hello")
	}
}

// startTLS serves h over TLS, and returns the variable that makes weir trust it.
func startTLS(t *testing.T, h http.HandlerFunc) (_ *httptest.Server, trust string) {
	server := httptest.NewUnstartedServer(h)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0) // some tests refuse its certificate
	server.StartTLS()
	t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server, "SSL_CERT_FILE=" + writeFile(t, filepath.Join(t.TempDir(), "ca.pem"), string(certificate))
}

func TestAnUpstreamWithTLS(t *testing.T) {
	startsPrograms(t)
	app, trust := startTLS(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto, " ", r.Host) })
	args := []string{"-upstream", strings.Replace(app.URL, "//", "//app:"+password+"@", 1), save(t, "limiters: {all: {rate: 5/h}}")}
	_, url := serving(t, append(args, trust)...)
	equal(t, "the answer", get(t, url), "200 [4] HTTP/2.0 shop.example")

	doubting, url := serving(t, args...)
	equal(t, "the answer with an unknown certificate", get(t, url), "502 [4]")
	doubting.await("certificate")
}

const nginxMain = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	%s
}`

// startNginx puts the manual's configuration before weir, and returns its URL.
func startNginx(t *testing.T, weirURL string) string {
	t.Helper()
	nginx := program(t, "nginx", "nginx-light")
	port := freePort(t)
	server := strings.NewReplacer("listen 80;", "listen 127.0.0.1:"+port+";", "http://127.0.0.1:8080", weirURL).Replace(fromManual(t, "serve.md", "nginx")[0])
	dir, command := unprivileged(t)
	launch(t, command(nginx, "-p", dir, "-c", writeFile(t, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(nginxMain, server))), syscall.SIGKILL)
	return "http://" + awaitPort(t, port)
}

func TestBetweenNginxAndPython(t *testing.T) {
	startsPrograms(t)
	port := freePort(t)
	launch(t, exec.Command(program(t, "python3", "python3"), "testdata/app.py", port), syscall.SIGKILL)
	_, url := serving(t, "-upstream", "http://"+awaitPort(t, port), save(t, `
defaults: {trusted_proxies: 1}
limiters:
  pages: {rate: 2/h}
  tokens: {rate: "1000/h, 1 in flight", meter: tokens}
routes: {"/": [pages], "/chat": [{limiter: tokens, cost: 100}]}`))
	url = startNginx(t, url)

	for _, client := range []string{"127.0.0.2", "127.0.0.3"} {
		seen := " shop.example 127.0.0.3, " + client + ", 127.0.0.1 http"
		for _, want := range []string{"200 [1]" + seen, "200 [0]" + seen, "429 [0]"} {
			res := send(t, client, http.MethodGet, url, "", "X-Forwarded-For: 127.0.0.3", "X-Forwarded-Proto: forged")
			equal(t, "the answer to "+client, summary(t, res), want)
			equal(t, "Weir-Meter", res.Header.Get("Weir-Meter"), "")
		}
	}

	stream, first := send(t, "127.0.0.1", http.MethodPost, url+"/chat", "hello"), make([]byte, 5)
	_, err := io.ReadFull(stream.Body, first)
	must(t, err)
	equal(t, "the stream's first part", string(first), "hello")
	must(t, stream.Body.Close())
	equal(t, "the answer while weir reads on", get(t, url+"/chat"), "429 [0]")
	get(t, url+"/go-on")
	var got string
	eventually(t, "the place to be free", func() bool { got = get(t, url+"/chat"); return got[0] == '2' })
	equal(t, "the answer after a cost of 700 and an estimate of 100", got[:9], "200 [200]")
}

func TestAWebSocketThroughNginx(t *testing.T) {
	startsPrograms(t)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			kind, message, _ := socket.Read(r.Context())
			_ = socket.Write(r.Context(), kind, message)
			_ = socket.CloseNow()
		}
	}))
	t.Cleanup(app.Close)
	_, url := serving(t, "-upstream", app.URL, save(t, "limiters: {all: {rate: 5/h, trusted_proxies: 1}}"))
	socket, res, err := websocket.Dial(t.Context(), startNginx(t, url), nil)
	must(t, err)
	defer socket.CloseNow() //nolint:errcheck // the application closes first
	must(t, socket.Write(t.Context(), websocket.MessageText, []byte("hello")))
	_, echo, err := socket.Read(t.Context())
	must(t, err)
	equal(t, "the echo and what remains", fmt.Sprintf("%s %s", echo, res.Header["X-Ratelimit-Remaining"]), "hello [4]")
}
