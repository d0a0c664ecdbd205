package weir_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func finds(l *weir.Limiter, code string) bool {
	return slices.ContainsFunc(l.Doctor(), func(f weir.Finding) bool { return f.Code == code })
}

func emailInBody(r weir.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var login struct{ Email string }
	_ = json.Unmarshal(body, &login)
	return login.Email
}

func TestAResetNeverHitsTheWrongClient(t *testing.T) {
	const login = `{"email":"ann"}`
	prefixed := weir.By(func(r weir.Request) string { return "login:" + emailInBody(r) })
	for name, c := range map[string]struct {
		key               weir.Option
		body, cause       string
		consumed, chunked bool
	}{
		"an unread body":      {key: weir.By(emailInBody), body: login},
		"no key in the body":  {key: weir.By(emailInBody), body: "{}"},
		"a consumed body":     {key: weir.By(emailInBody), body: login, consumed: true, cause: "consumed"},
		"a chunked body":      {key: weir.By(emailInBody), body: login, consumed: true, chunked: true, cause: "consumed"},
		"a key with a prefix": {key: prefixed, body: login, consumed: true, cause: "consumed"},
		"a parsed form":       {key: weir.By(func(r weir.Request) string { return r.FormValue("email") }), body: "email=ann", consumed: true},
		"a field":             {key: weir.ByField("email"), body: login, consumed: true},
		"an ambiguous field":  {key: weir.ByField("email"), body: "email=a&email=b", cause: `"email" is ambiguous`},
	} {
		t.Run(name, func(t *testing.T) {
			limits := weir.NewRegistry(quiet)
			l, r := limits.For("login").Every(time.Hour).With(c.key).MustRegister(), posted("/", c.body)
			if c.chunked {
				r.ContentLength = -1
			}
			client := l.Actor(r)
			if serve(r, 200, l); c.consumed {
				_, _ = io.Copy(io.Discard, r.Body)
			}
			if c.cause == "" {
				equal(t, "before", spent(t, client), 1)
				check(t, limits.ResetFor("login", r))
				equal(t, "after", spent(t, client), 0)
				return
			}
			take(t, addressOf(l), 1)
			mentions(t, limits.ResetFor("login", r), "Reset", c.cause)
			mentions(t, l.Actor(r).Block(t.Context(), time.Hour), "Block", c.cause)
			equal(t, "the client", spent(t, client), 1)
			equal(t, "the address", spent(t, addressOf(l)), 1)
		})
	}
}

func TestAKeyFunctionMayKnowARequestByItsPointer(t *testing.T) {
	r := posted("/", "a=b")
	keys := map[*http.Request]string{r.Request: "ann"}
	l, _ := limiter(t, tenAMinute, weir.By(func(r weir.Request) string { return keys[r.Request] }))
	equal(t, "the client", l.Actor(r).String(), l.Key("ann").String())
}

func TestAnActorThatNoRequestWillBe(t *testing.T) {
	user, header, key := (*weir.Limiter).User, (*weir.Limiter).Header, (*weir.Limiter).Key
	address := func(l *weir.Limiter, _ string) weir.Actor { return addressOf(l) }
	known := weir.WithKnownKeys(func(token string) bool { return token == "known" })
	for i, c := range []struct {
		key             weir.Option
		find            func(*weir.Limiter, string) weir.Actor
		id              string
		onTake, onBlock bool
	}{
		{weir.ByUser(), header, "x", true, true},
		{weir.ByBearer(), user, "x", true, true},
		{weir.ByField("email"), user, "x", true, true},
		{weir.ByUser(), key, "x", false, true},
		{weir.ByIP(), user, "x", false, true},
		{weir.ByUser(), user, "", false, true},
		{weir.ByBearer(), header, "x", false, true},
		{weir.ByBearer(), header, "known", false, false},
		{weir.ByUser(), user, "x", false, false},
		{weir.ByField("email"), key, "x", false, false},
		{weir.ByIP(), key, "job", false, false},
		{weir.ByUser(), address, "", false, false},
	} {
		l := weir.NewRegistry(quiet, known).For("api").With(c.key).MustRegister()
		take(t, c.find(l, c.id), 1)
		equal(t, fmt.Sprint("after Take in case ", i), finds(l, "actor-unreachable"), c.onTake)
		check(t, c.find(l, c.id).Block(t.Context(), time.Hour))
		equal(t, fmt.Sprint("after Block in case ", i), finds(l, "actor-unreachable"), c.onBlock)
	}
}

func TestOneRequestChargedTwice(t *testing.T) {
	// A gate is a string of limiters: a, t and l are api, a tighter and a looser one, and c is api.Costing.
	for gates, want := range map[[3]string]bool{
		{"a", "al"}: true, {"a", "t", "a"}: true, {"t", "a", "a"}: true, {"at", "l", "a"}: true, {"a", "l", "a"}: true,
		{"a"}: false, {"a", "t", "l"}: false, {"a", "c"}: false, {"c", "a"}: false,
	} {
		api, _ := limiter(t, tenAMinute)
		tight, _ := limiter(t, weir.Window(5, time.Minute))
		loose, _ := limiter(t, weir.Window(50, time.Minute))
		byLetter := map[rune]*weir.Limiter{'a': api, 't': tight, 'l': loose, 'c': api.Costing(1)}
		for range 2 {
			h, r := http.Header{}, request(someone)
			for _, letters := range gates {
				var limiters []*weir.Limiter
				for _, letter := range letters {
					limiters = append(limiters, byLetter[letter])
				}
				if limiters != nil {
					weir.NewGate(limiters...).Check(h, r)
				}
			}
			equal(t, "values of X-RateLimit-Reset", len(h.Values("X-RateLimit-Reset")), 1)
		}
		equal(t, fmt.Sprint(gates), finds(api, "charged-twice"), want)
		equal(t, "the others", finds(tight, "charged-twice") || finds(loose, "charged-twice"), false)
	}

	l, _ := limiter(t, weir.Window(1, time.Minute))
	gate, h := weir.NewGate(l), http.Header{}
	gate.Check(h, request(someone))
	gate.Check(h, request(someone))
	equal(t, "when the second charge is refused", finds(l, "charged-twice"), true)
}

// builtLog outlasts a run of the test, as the warning is given once in a process.
var builtLog logbook

func TestALimiterBuiltForEachRequest(t *testing.T) {
	var line int
	var sound logbook
	mux := http.NewServeMux()
	mux.HandleFunc("/each", func(http.ResponseWriter, *http.Request) {
		_, _, line, _ = runtime.Caller(0)
		serve(request(someone), 200, weir.MustNew(tenAMinute, builtLog.option()))
	})
	var tenants [100]*weir.Limiter
	var i int
	mux.HandleFunc("/kept", func(http.ResponseWriter, *http.Request) {
		if tenants[i/2] == nil {
			tenants[i/2] = weir.MustNew(tenAMinute, sound.option())
		}
		serve(request(someone), 200, tenants[i/2])
	})
	for i = range 2 * len(tenants) {
		mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/each", nil))
		mux.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/kept", nil))
		serve(request(someone), 200, weir.MustNew(tenAMinute, sound.option()))
	}
	equal(t, "warnings", builtLog.count("built-per-request"), 1)
	equal(t, "that name the line", builtLog.count(fmt.Sprintf("mistakes_test.go:%d ", line+1)), 1)
	equal(t, "false alarms", sound.count("built-per-request"), 0)
}
