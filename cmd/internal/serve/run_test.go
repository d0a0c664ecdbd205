package serve

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/cmd/internal/cli"
)

func TestMistakesAreNamedAndPasswordsAreNot(t *testing.T) {
	t.Setenv("WEIR_STORE", "")
	app := startApp(t, hello)
	taken := strings.TrimPrefix(app, "http://")
	notADatabase := save(t, strings.Repeat("text ", 99))
	names := strings.NewReplacer("APP", app, "TAKEN", taken, "FILE", save(t, roomy), "TEXT", notADatabase, "DIR", t.TempDir(),
		"TYPO", save(t, "limiters:\n  a: {rate: 5/fortnight}"), "USERS", save(t, "limiters:\n  a: {rate: 5/s, key: user}"))
	for line, want := range map[string]string{
		"FILE":                       "needs the application's address",
		"-upstream APP":              "one file, not 0",
		"-upstream APP FILE FILE":    "one file, not 2",
		"-upstream APP missing.yaml": "missing.yaml",
		"-upstream APP TYPO":         "limits.yaml:2:",
		"-upstream APP USERS":        "key: user needs a Go program",

		"-upstream TAKEN FILE":                        "-upstream: want a URL",
		"-upstream ftp://u:sesame@TAKEN FILE":         "must begin with http://",
		"-upstream http://u:sesame@ FILE":             "has no host",
		"-upstream http://u:sesame@127.0.0.1:0 FILE":  "from 1 to 65535",
		"-upstream http://u:sesame@TAKEN/v1 FILE":     "must end after the host",
		"-upstream http://TAKEN?password=sesame FILE": "must end after the host",
		"-upstream http://u:sesame%@TAKEN FILE":       "percent-encode",
		"-upstream APP -addr TAKEN FILE":              "-addr: listen",

		"-upstream APP -drain 30 FILE":                     `-drain "30": want a length of time`,
		"-upstream APP -usage-log DIR/no/log FILE":         "-usage-log: open",
		"-upstream APP -addr localhost FILE":               `-addr "localhost": want HOST:PORT`,
		"-upstream APP -admin :99999 FILE":                 `-admin ":99999": want HOST:PORT`,
		"-upstream APP -admin TAKEN FILE":                  "-admin: listen",
		"-upstream APP -admin http://u:sesame@TAKEN FILE":  "not a URL",
		"-upstream APP redis://:sesame@TAKEN":              "not a URL",
		"-upstream APP -stor=redis://:sesame@TAKEN FILE":   "not defined: -stor",
		"-upstream APP -store password=sesame FILE":        "-store: want redis://",
		"-upstream APP -store mysql://u:sesame@TAKEN FILE": "-store: want redis://",

		"-upstream APP -store redis://:1/sesame@TAKEN FILE":                        "percent-encode",
		"-upstream APP -store redis://:#sesame@TAKEN FILE":                         "percent-encode",
		"-upstream APP -store redis://:sesame@TAKEN/first FILE":                    "invalid database number",
		"-upstream APP -store redis://TAKEN/0,password=sesame FILE":                "a setting in its host or path",
		"-upstream APP -store postgres://TAKEN/?password=sesame&sslmode=x FILE":    "sslmode",
		"-upstream APP -store postgres://u:sesame@TAKEN/db?connect_timeout=x FILE": "connect_timeout",

		"-upstream APP -store sqlite: FILE":               "the path of a file",
		"-upstream APP -store sqlite::memory: FILE":       "the path of a file",
		"-upstream APP -store sqlite:DIR/a?k=sesame FILE": "no options",
		"-upstream APP -store sqlite:DIR/no/weir.db FILE": filepath.Join("no", "weir.db"),
		"-upstream APP -store sqlite:TEXT FILE":           "not a database",
	} {
		args := []string{"serve"}
		if !strings.Contains(line, "-addr") {
			args = append(args, "-addr", ":0")
		}
		for word := range strings.FieldsSeq(line) {
			args = append(args, names.Replace(word))
		}
		var out strings.Builder
		status := cli.Main(args, &out, &out, Command)
		if got := out.String(); status != 2 || !strings.Contains(got, want) || strings.Contains(got, "sesame") {
			t.Errorf("%s: status %d, want an error with %q and no password:\n%s", line, status, want, got)
		}
	}
}

func TestAFlagBeforeTheCommandDoesNotShowItsPassword(t *testing.T) {
	var out strings.Builder
	cli.Main([]string{"-store=redis://:sesame@127.0.0.1", "serve"}, &out, &out, Command)
	line, _, _ := strings.Cut(out.String(), "\n")
	equal(t, "the error", line, `weir: unknown command "-store"`)
}

func TestListenersAreOnLoopbackUnlessAHostIsGiven(t *testing.T) {
	for text, want := range map[string]string{":80": "127.0.0.1:80", "80": "127.0.0.1:80", "0.0.0.0:80": "0.0.0.0:80", "[::]:80": "[::]:80"} {
		s, err := flags{upstream: "http://127.0.0.1:3000", addr: text, admin: text}.check([]string{"limits.yaml"})
		must(t, err)
		equal(t, text, [2]string{s.addr, s.admin}, [2]string{want, want})
	}
}

func TestAReloadKeepsTheCountsAndSurvivesABadFile(t *testing.T) {
	weir := start(t, "limiters: {all: {rate: 1/h}}", hello)
	equal(t, "the first status", weir.get("/").StatusCode, 200)

	must(t, os.WriteFile(weir.file, []byte("limiters: {all: {rate: lots}}\n"), 0o600))
	weir.reload <- syscall.SIGHUP
	weir.awaitLog(`stay in force.*limits.yaml:1`)
	equal(t, "the status after a bad file", weir.get("/").StatusCode, 429)

	must(t, os.WriteFile(weir.file, []byte("limiters: {all: {rate: 5/h}}\n"), 0o600))
	weir.reload <- syscall.SIGHUP
	weir.awaitLog("were reloaded")
	equal(t, "what remains", weir.get("/").Header.Get("X-Ratelimit-Remaining"), "3")
}

func TestAChangedFileIsReloaded(t *testing.T) {
	takesSeconds(t)
	weir := start(t, "limiters: {all: {rate: deny}}", hello)
	must(t, os.WriteFile(weir.file, []byte(roomy+"\n"), 0o600))
	weir.awaitLog("were reloaded")
	equal(t, "the status", weir.get("/").StatusCode, 200)
}

func TestAShutdownLetsRequestsFinish(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version int) {
		if version == 2 && testing.Short() {
			t.Skip("an HTTP/2 connection takes a second to close")
		}
		finish := make(chan struct{})
		weir := start(t, roomy, func(w http.ResponseWriter, r *http.Request) {
			if echoMessages(w, r); r.URL.Path == "/" {
				sendNow(w, "one")
				hold(r, finish)
				sendNow(w, "two")
			}
		})
		socket, _ := weir.openSocket()
		res := weir.open(version, weir.request("GET", "/", nil))
		weir.stop <- syscall.SIGTERM
		weir.awaitStatus("http://"+weir.admin+"/healthz", 503)
		eventually(t, "the listener to close", func() bool {
			conn, err := net.Dial("tcp", weir.addr)
			return err != nil || conn.Close() != nil
		})
		socket.echo("meanwhile")

		close(finish)
		equal(t, "the body", read(t, res).body, "onetwo")
		await(t, "the end", weir.exited)
		must(t, weir.err)
		if _, _, err := socket.Read(socket.ctx); err == nil || socket.ctx.Err() != nil {
			t.Errorf("reading the WebSocket gave %v, want it closed", err)
		}
		equal(t, "a warning", strings.Contains(weir.logged(), "cutting off"), false)
	})
}

func TestRequestsThatAreCutOffStillSettle(t *testing.T) {
	for name, drain := range map[string]time.Duration{"by the limit": time.Millisecond, "by a second signal": time.Hour} {
		t.Run(name, func(t *testing.T) {
			store := "sqlite:" + filepath.Join(t.TempDir(), "a b#%.db")
			change := func(s *settings) { s.store, s.timeouts.drain = store, drain }
			app := func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Weir-Meter", "tokens=700")
				sendNow(w, "one")
				hold(r, nil)
			}
			weir := startMetered(t, "http", app, change)
			res := weir.open(1, weir.request("GET", "/", nil))
			if weir.stop <- syscall.SIGTERM; drain == time.Hour {
				weir.stop <- syscall.SIGTERM
			}
			await(t, "the end", weir.exited)
			must(t, weir.err)
			weir.awaitLog("cutting off.* requests=1")
			if _, err := io.ReadAll(res.Body); err == nil {
				t.Error("the response looks complete")
			}
			next := startMetered(t, "http", app, change).get("/left")
			equal(t, "the status after a restart", next.StatusCode, 200)
			equal(t, "what remains", next.Header.Get("X-Ratelimit-Remaining"), "299")
		})
	}
}

func TestTheAdminListener(t *testing.T) {
	weir := start(t, "limiters: {shop: {rate: 1/h}}", hello, func(s *settings) { s.adminPassword = "sesame" })
	equal(t, "/metrics on the public listener", weir.get("/metrics").body, "hello")
	equal(t, "the next status", weir.get("/healthz").StatusCode, 429)

	admin := "http://" + weir.admin
	equal(t, "/healthz", weir.get(admin+"/healthz").body, "ok\n")
	if got := weir.get(admin + "/metrics").body; !strings.Contains(got, `{limiter="shop",outcome="refused"} 1`) {
		t.Errorf("the metrics lack the refusal:\n%s", got)
	}
	page := func(password string, header ...string) answer {
		req := weir.request("GET", admin+"/", nil, header...)
		req.SetBasicAuth("admin", password)
		return weir.do(1, req)
	}
	if got := page("sesame"); got.StatusCode != http.StatusOK || !strings.Contains(got.body, "shop") {
		t.Errorf("the page is %d %s", got.StatusCode, got.body)
	}
	for range guessesAMinute / 2 {
		equal(t, "the status of a browser's guess", page("guess", "Accept: text/html", "Cookie: weir_admin=asked").StatusCode, 403)
		equal(t, "the status of a guess", page("guess").StatusCode, 401)
	}
	equal(t, "the status after too many", page("sesame").StatusCode, 429)

	off := start(t, roomy, hello)
	equal(t, "the page with no password set", off.get("http://"+off.admin+"/", "Authorization: Basic YWRtaW46").StatusCode, 404)
}
