package serve

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestTheFilesRoutesApply(t *testing.T) {
	var reached atomic.Int32
	weir := start(t, `
limiters: {login: {rate: 1/h, key: "field:email"}}
routes: {"POST /login": [login]}`, func(w http.ResponseWriter, r *http.Request) {
		reached.Add(1)
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, string(body))
	})
	for _, c := range []struct {
		path, body string
		status     int
	}{
		{"/login", "email=a&password=1", 200},
		{"/login", "email=A&password=2", 429},
		{"//x/../LOGIN/", "email=a", 429},
		{"/login", "email=b", 200},
		{"/other", "email=a", 200},
	} {
		got := weir.do(1, weir.request("POST", c.path, strings.NewReader(c.body), "Content-Type: application/x-www-form-urlencoded"))
		if got.StatusCode != c.status || c.status == http.StatusOK && got.body != c.body {
			t.Errorf("%+v: got %d %q", c, got.StatusCode, got.body)
		}
	}
	equal(t, "the number of requests passed on", reached.Load(), 3)
}

func TestTheTargetKeepsItsSpelling(t *testing.T) {
	weir := start(t, roomy, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, " ", r.RequestURI) })
	for target, want := range map[string]string{
		"/a%2Fb/%7euser?x=1;y=%zz&x=2": "",
		"//a/../b/.?":                  "",
		"//a%2fb":                      "",
		"/a|b{c}%2F":                   "",
		"/a;b=c":                       "",
		"*":                            "",
		`/a\b#c%2F`:                    "/a%5Cb%23c%2F",
		"/é":                           "/%C3%A9",
		"http://shop.example/a%2Fb":    "/a%2Fb",
	} {
		if want == "" {
			want = target
		}
		got := read(t, weir.dial("PUT "+target+" HTTP/1.1\nHost: shop.example\n\n").response())
		equal(t, target, got.body, "shop.example "+want)
	}
	for _, line := range []string{"CONNECT shop.example:443", "GET x:login"} {
		equal(t, line, weir.dial(line+" HTTP/1.1\nHost: shop.example\n\n").response().StatusCode, 400)
	}
}

func TestForwardingHeaders(t *testing.T) {
	app := func(w http.ResponseWriter, r *http.Request) {
		for _, name := range []string{"X-Forwarded-For", "X-Forwarded-Proto", "X-Forwarded-Host", "Forwarded", "Weir-Meter", "Accept-Encoding"} {
			fmt.Fprint(w, r.Header[name])
		}
	}
	const (
		believed = "[192.0.2.1, 192.0.2.2, 127.0.0.1][https][shop.example][proto=https][][]"
		doubted  = "[192.0.2.1, 192.0.2.2, 127.0.0.1][http][][][][]"
	)
	for trust, want := range map[string]string{
		"trusted_proxies: 0": doubted, "trusted_networks: 10.0.0.0/8": doubted,
		"trusted_proxies: 1": believed, "trusted_networks: 127.0.0.0/8": believed,
	} {
		weir := start(t, "limiters: {all: {rate: 9/h, "+trust+"}}", app)
		got := weir.get("/", "X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 192.0.2.2", "X-Forwarded-Proto: https",
			"X-Forwarded-Host: shop.example", "Forwarded: proto=https", "Weir-Meter: tokens=0", "Connection: X-Forwarded-For")
		equal(t, trust, got.body, want)
		equal(t, trust+", with none sent", weir.get("/").body, "[127.0.0.1][http][][][][]")
	}
}

func TestTheUpstreamsUserLogsInAndIsNotLogged(t *testing.T) {
	app := startApp(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/crash" {
			panic(http.ErrAbortHandler)
		}
		user, password, _ := r.BasicAuth()
		fmt.Fprint(w, user, " ", password)
	})
	weir := startBefore(t, roomy, strings.Replace(app, "//", "//app:sesame%2F@", 1))
	equal(t, "the login", weir.get("/").body, "app sesame/")
	equal(t, "the status", weir.get("/crash?key=sesame").StatusCode, 502)
	weir.awaitLog("upstream failed")
	equal(t, "a secret in the log", strings.Contains(weir.logged(), "sesame"), false)
}

func TestEachQuotaHeaderIsWrittenOnce(t *testing.T) {
	names := []string{"X-Ratelimit-Limit", "X-Ratelimit-Remaining", "X-Ratelimit-Reset", "Ratelimit", "Ratelimit-Policy"}
	weir := start(t, `
limiters: {all: {rate: 100/h, headers: [x-ratelimit, ietf-draft-10]}}
routes: {"/": [all], "/free": []}`, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hints" {
			w.Header().Set("Link", "</a.css>; rel=preload")
			w.WriteHeader(http.StatusEarlyHints)
			clear(w.Header())
		}
		body, _ := io.ReadAll(r.Body)
		for _, name := range names {
			w.Header().Add(name, "theirs")
		}
		w.Header()["Content-Type"] = nil
		fmt.Fprint(w, "<html>", string(body))
	})
	check := func(what string, got answer, body string) {
		t.Helper()
		equal(t, what, got.body, "<html>"+body)
		equal(t, what+": Content-Type and Link", got.Header.Get("Content-Type")+got.Header.Get("Link"), "")
		for _, name := range names {
			if values := got.Header[name]; len(values) != 1 || values[0] == "theirs" {
				t.Errorf("%s: %s is %q", what, name, values)
			}
		}
	}
	check("HTTP/1.1", weir.get("/"), "")
	check("HTTP/2", weir.do(2, weir.request("POST", "/hints", strings.NewReader("data"), "Expect: 100-continue")), "data")

	conn := weir.dial("POST / HTTP/1.1\nHost: a\nExpect: 100-continue\nContent-Length: 4\n\n")
	equal(t, "the first status", conn.response().StatusCode, 100)
	conn.send("data")
	check("after 100 Continue", read(t, conn.response()), "data")

	conn.send("GET /hints HTTP/1.1\nHost: a\n\n")
	hints := conn.response()
	equal(t, "the hints", fmt.Sprint(hints.StatusCode, hints.Header), "103 map[Link:[</a.css>; rel=preload]]")
	check("after 103 Early Hints", read(t, conn.response()), "")
	check("HTTP/1.0, which has no 103", read(t, weir.dial("GET /hints HTTP/1.0\n\n").response()), "")

	equal(t, "a header where Weir has none", weir.get("/free").Header.Get(names[0]), "theirs")
}

func TestARefusalDoesNotAskForTheBody(t *testing.T) {
	weir := start(t, "limiters: {all: {rate: 1/h}}", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	for _, want := range []int{403, 429} {
		equal(t, "the first status", weir.dial("POST / HTTP/1.1\nHost: a\nExpect: 100-continue\nContent-Length: 4\n\n").response().StatusCode, want)
	}
}

func TestADeadUpstreamIsA502ThatFreesItsPlace(t *testing.T) {
	// The port stays taken, so that no other test's server gets the requests.
	held := startApp(t, hello)
	conn, err := net.Dial("tcp", strings.TrimPrefix(held, "http://"))
	must(t, err)
	defer conn.Close()
	for name, upstream := range map[string]string{
		"nothing listens": "http://" + conn.LocalAddr().String(),
		"it crashes":      startApp(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	} {
		weir := startBefore(t, `limiters: {all: {rate: "100/h, 1 in flight"}}`, upstream)
		for i := range 4 {
			got := weir.do(1+i%2, weir.request("POST", "/", strings.NewReader("data")))
			equal(t, name, fmt.Sprint(got.StatusCode, got.Header["X-Ratelimit-Remaining"]), fmt.Sprintf("502 [%d]", 99-i))
		}
		equal(t, name+": the number of warnings", strings.Count(weir.logged(), "upstream failed"), 1)
	}
}

func TestAResponseThatIsCutOffLooksSo(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version int) {
		crash := make(chan struct{})
		weir := start(t, onePlace, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/crash" {
				sendNow(w, "half")
				hold(r, crash)
				panic(http.ErrAbortHandler)
			}
		})
		res := weir.open(version, weir.request("GET", "/crash", nil))
		expect(t, res.Body, "half")
		close(crash)
		if _, err := io.ReadAll(res.Body); err == nil {
			t.Error("the response looks complete")
		}
		weir.awaitStatus("/", 200)
	})
}

func TestHugeHeadersAreRefused(t *testing.T) {
	weir := start(t, roomy, hello)
	equal(t, "the status at 60 KiB", weir.get("/", "Cookie: "+strings.Repeat("a", 60<<10)).StatusCode, 200)
	equal(t, "the status at 80 KiB", weir.dial("GET /"+strings.Repeat("a", 80<<10)+" HTTP/1.1\nHost: a\n\n").response().StatusCode, 431)
}
