package weir_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

const (
	someone     = "203.0.113.9:1"
	someoneElse = "203.0.113.10:1"
)

var tenAMinute = weir.Window(10, time.Minute)

// posted returns a POST of body, as JSON if it looks so and else as a form.
func posted(target, body string) weir.Request {
	r := httptest.NewRequest(http.MethodPost, target, strings.NewReader(body))
	r.RemoteAddr = someone
	if !strings.HasPrefix(body, "{") {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return weir.NewRequest(r, nil)
}

func spent(t *testing.T, a weir.Actor) int {
	t.Helper()
	d := peek(t, a)
	return d.Limit - d.Remaining
}

func addressOf(l *weir.Limiter) weir.Actor { return l.IP(netip.MustParseAddrPort(someone).Addr()) }

func TestSpellingsOfAHeaderShareABudget(t *testing.T) {
	for header, spellings := range map[string][]string{
		"Authorization":       {"Bearer t", "bearer t", "BEARER   t"},
		"Proxy-Authorization": {"Basic YTpiYw==", "basic YTpiYx=="},
		"Host":                {"example.com", "EXAMPLE.com.", "example.com:443"},
		"X-Forwarded-Host":    {"example.com", "Example.com:80"},
		"Origin":              {"https://example.com", "HTTPS://example.com:443"},
	} {
		l, _ := limiter(t, tenAMinute, weir.ByHeader(header))
		for _, value := range spellings {
			serve(request(someone, header, value), 200, l)
		}
		for _, value := range spellings {
			equal(t, value, spent(t, l.Header(value)), len(spellings))
		}
	}
	for header, other := range map[string]string{"Authorization": "Bearer T", "X-Api-Key": "bearer t"} {
		l, _ := limiter(t, tenAMinute, weir.ByHeader(header))
		serve(request(someone, header, "Bearer t"), 200, l)
		equal(t, other, spent(t, l.Header(other)), 0)
	}
}

func TestKnownKeysMayListARawSpelling(t *testing.T) {
	l, _ := limiter(t, tenAMinute, weir.ByHeader("Authorization"),
		weir.WithKnownKeys(func(value string) bool { return value == "token x" || value == "Bearer y" }))
	for _, value := range []string{"token x", "bearer  y", "token z"} {
		serve(request(someone, "Authorization", value), 200, l)
	}
	for _, a := range []weir.Actor{l.Header("token x"), l.Header("Bearer y"), addressOf(l)} {
		equal(t, a.String(), spent(t, a), 1)
	}
}

func TestByBearer(t *testing.T) {
	l, _ := limiter(t, tenAMinute, weir.ByBearer(), weir.WithKnownKeys(func(token string) bool { return token == "t" }))
	for _, value := range []string{"Bearer t", "bearer  t", "Bearer T", "Basic t", "t", "Bearer", ""} {
		serve(request(someone, "Authorization", value), 200, l)
	}
	equal(t, "the token", spent(t, l.Header("t")), 2)
	equal(t, "the whole value", spent(t, l.Header("Bearer t")), 2)
	equal(t, "the address", spent(t, addressOf(l)), 5)
	equal(t, "Key", l.Status().Key, "bearer")
}

func TestByField(t *testing.T) {
	l, _ := limiter(t, tenAMinute, weir.ByField("email"))
	for _, body := range []string{"email=Ann", "EMAIL=+ann", `{"Email":"ANN "}`, "name=ann", "email=a&email=b", `{"email":`} {
		r := posted("/", body)
		serve(r, 200, l)
		got, _ := io.ReadAll(r.Body)
		equal(t, "what the handler reads", string(got), body)
	}
	shared := l.Actor(posted("/?email=ann", ""))
	equal(t, "ann", spent(t, l.Key(" aNN")), 3)
	equal(t, "the address", spent(t, addressOf(l)), 1)
	equal(t, "the shared budget", spent(t, shared), 2)
	equal(t, "the shared budget's name as a key", spent(t, l.Key(shared.String()))+spent(t, l.Key("")), 0)
	equal(t, "Key", l.Status().Key, "field:email")

	check(t, l.Reconfigure(tenAMinute, weir.ByField("email"), weir.By(func(weir.Request) string { return "Ann" })))
	equal(t, "under a later By", spent(t, l.Key("Ann")), 0)
	_, err := weir.New(tenAMinute, weir.ByField(" "))
	mentions(t, err, `ByField(" ")`)
}

func TestEveryActorOfAGlobalLimiterIsItsBudget(t *testing.T) {
	l, _ := limiter(t, tenAMinute, weir.Global(), weir.WithProduction(true))
	serve(request(someone), 200, l)
	serve(request(someoneElse), 200, l)
	for _, a := range []weir.Actor{l.Key(""), l.User("ann"), l.Header("x"), addressOf(l), l.Actor(request(someone))} {
		equal(t, a.String(), spent(t, a), 2)
	}
	check(t, l.User("ann").Reset(t.Context()))
	equal(t, "after Reset", spent(t, l.Key("")), 0)
	equal(t, "Key", l.Status().Key, "global")
	equal(t, "findings", len(l.Doctor()), 0)
}

func TestGlobalIsChargedLast(t *testing.T) {
	global, _ := limiter(t, tenAMinute, weir.Global())
	var during int
	store := &watchedStore{hook: func(context.Context) { during += spent(t, global.Key("")) }}
	own, _ := limiter(t, tenAMinute, weir.WithName("own"), weir.WithStore(store), weir.WithStoreTimeout(time.Minute), weir.WithBlockFor(time.Hour))
	equal(t, "status", serve(request(someone), 200, global, own).Code, 200)
	equal(t, "spent while the other decides", during, 0)
	equal(t, "spent afterwards", spent(t, global.Key("")), 1)
}

func TestGlobalHasNoBlocksOrPlans(t *testing.T) {
	clock := weirtest.NewClock()
	block, plan := weir.WithBlockFor(time.Hour), weir.WithRateFor(func(weir.Request) weir.Rate { return tenAMinute })
	limits := weir.NewRegistry(block, plan, quiet, weir.WithClock(clock.Now))
	l := limits.For("all").Limit(1).With(weir.Global()).MustRegister()
	serve(request(someone), 200, l)
	equal(t, "Retry-After", serve(request(someoneElse), 200, l).Header().Get("Retry-After"), "60")
	for name, option := range map[string]weir.Option{"WithBlockFor(1h0m0s)": block, "WithRateFor": plan} {
		_, err := limits.For("own").With(option, weir.Global()).Register()
		mentions(t, err, name, "Global")
	}
}

func TestUnavailableResponder(t *testing.T) {
	store := new(weirtest.Store)
	l, _ := limiter(t, weir.Window(1, time.Minute), weir.WithName("api"), weir.WithStore(store), weir.WithStoreTimeout(time.Minute),
		weir.WithFailure(weir.FailClosed), weir.WithErrorHandlerBody(),
		weir.WithUnavailableResponder(func(w http.ResponseWriter, r weir.Request) { _, _ = io.WriteString(w, "no "+r.Method) }))
	serve(request(someone), 200, l)
	_, refusal := weir.NewGate(l).Check(http.Header{}, request(someone))
	equal(t, "a 429 leaves its body", refusal.LeavesBody(), true)

	store.Fail(errors.New("down"))
	w := serve(request(someoneElse), 200, l)
	equal(t, "status", w.Code, 503)
	equal(t, "body", w.Body.String(), "no GET")
	_, refusal = weir.NewGate(l).Check(http.Header{}, request(someoneElse))
	equal(t, "a 503 leaves its body", refusal.LeavesBody(), false)
	_, err := weir.New(tenAMinute, weir.WithUnavailableResponder(nil))
	mentions(t, err, "WithUnavailableResponder")
}
