package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

// A visitor calls the service from one address.
type visitor struct {
	weirtest.Client
	app    http.Handler
	clock  *weirtest.Clock
	limits *weir.Registry
}

func newVisitor() visitor {
	clock := weirtest.NewClock()
	limits := newLimits(weir.WithClock(clock.Now), weir.WithProduction(true))
	return visitor{weirtest.NewClient(), routes(limits, "test-password"), clock, limits}
}

func (v visitor) elsewhere() visitor {
	v.Client = weirtest.NewClient()
	return v
}

func (v visitor) serve(r *http.Request) *http.Response {
	w := httptest.NewRecorder()
	v.app.ServeHTTP(w, r)
	return w.Result()
}

func (v visitor) form(path string, form url.Values) *http.Request {
	r := v.Request(http.MethodPost, path, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func (v visitor) home() *http.Response { return v.Get(v.app, "/") }

func (v visitor) login(name, password string) *http.Response {
	return v.serve(v.form("/login", url.Values{"name": {name}, "password": {password}}))
}

func (v visitor) call(method, path, user string) *http.Response {
	r := v.Request(method, path, nil)
	r.Header.Set("Authorization", "Bearer "+user+"-token")
	return v.serve(r)
}

func (v visitor) search(user string) *http.Response { return v.call("GET", "/api/search", user) }
func (v visitor) export(user string) *http.Response { return v.call("POST", "/api/export", user) }

func (v visitor) admin(action, limiter, id string) string {
	r := v.form("/admin/", url.Values{"action": {action}, "limiter": {limiter}, "id": {id}})
	r.SetBasicAuth("admin", "test-password")
	return text(v.serve(r))
}

func text(res *http.Response) string {
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return string(body)
}

// want makes a request some times, and expects one status from them all.
func want(t *testing.T, times, status int, request func() *http.Response) {
	t.Helper()
	for i := range times {
		if res := request(); res.StatusCode != status {
			t.Fatalf("request %d of %d: %d %s, want %d", i+1, times, res.StatusCode, text(res), status)
		}
	}
}

func wantText(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("no %s in %s", part, got)
	}
}

func TestAnonymousTrafficGets120AMinutePerAddress(t *testing.T) {
	v := newVisitor()
	want(t, 100, 200, v.home)
	want(t, 20, 401, func() *http.Response { return v.search("forged") })
	refused := v.home()
	weirtest.AssertRefused(t, refused, time.Minute)
	wantText(t, refused.Header.Get("Access-Control-Allow-Origin"), "*")

	want(t, 1, 200, v.elsewhere().home)
	want(t, 1, 200, func() *http.Response { return v.search("ann") })
	v.clock.Advance(time.Minute)
	want(t, 120, 200, v.home)
}

func TestHealthChecksAndPreflightsAreExempt(t *testing.T) {
	v := newVisitor()
	options := func() *http.Request { return v.Request(http.MethodOptions, "/api/export", nil) }
	exempt := func() {
		want(t, 150, 200, func() *http.Response { return v.Get(v.app, "/healthz") })
		want(t, 150, 204, func() *http.Response {
			r := options()
			r.Header.Set("Access-Control-Request-Method", "POST")
			return v.serve(r)
		})
	}
	exempt()
	want(t, 120, 200, v.home)
	exempt()
	weirtest.AssertRefused(t, v.serve(options()), time.Minute)
}

func TestAnAccountGetsFiveFailuresHoweverItIsSpelled(t *testing.T) {
	v := newVisitor()
	for _, name := range []string{"ann", "Ann", " ANN", "ann\t", "aNn "} {
		want(t, 1, 401, func() *http.Response { return v.elsewhere().login(name, "guess") })
	}
	// The price of an account limit: the owner is kept out too, but only for a minute.
	weirtest.AssertRefused(t, v.login("ann", "ann-password"), time.Minute)
	want(t, 1, 200, func() *http.Response { return v.login("bob", "bob-password") })
	v.clock.Advance(time.Minute)
	wantText(t, text(v.login("ann", "ann-password")), "ann-token")
}

func TestSigningInClearsTheAccount(t *testing.T) {
	v := newVisitor()
	guess := func() *http.Response { return v.login("ann", "guess") }
	want(t, 4, 401, guess)
	want(t, 1, 200, func() *http.Response { return v.login(" Ann", "ann-password") })
	want(t, 5, 401, guess)
	weirtest.AssertRefused(t, guess(), time.Minute)
}

func TestSigningInNeverClearsTheAddress(t *testing.T) {
	v := newVisitor()
	for i := range 10 {
		want(t, 1, 401, func() *http.Response { return v.login(fmt.Sprint("victim", i), "guess") })
		want(t, 1, 200, func() *http.Response { return v.login("bob", "bob-password") })
	}
	weirtest.AssertRefused(t, v.login("ann", "guess"), time.Minute)
	want(t, 5, 401, func() *http.Response { return v.elsewhere().login("ann", "guess") })
}

func TestFiveOf100ParallelGuessesGetThrough(t *testing.T) {
	v := newVisitor()
	start, statuses := make(chan struct{}), make([]int, 100)
	var wg sync.WaitGroup
	for i := range statuses {
		wg.Go(func() {
			<-start
			statuses[i] = v.elsewhere().login("ann", fmt.Sprint(i)).StatusCode
		})
	}
	close(start)
	wg.Wait()
	got := map[int]int{}
	for _, status := range statuses {
		got[status]++
	}
	if !maps.Equal(got, map[int]int{401: 5, 429: 95}) {
		t.Errorf("statuses = %v", got)
	}
}

func TestTheFreePlanGets10ASecondAnd1000AnHour(t *testing.T) {
	v := newVisitor()
	search := func() *http.Response { return v.elsewhere().search("ann") }
	want(t, 10, 200, search)
	weirtest.AssertRefused(t, search(), time.Second)
	for range 99 {
		v.clock.Advance(time.Second)
		want(t, 10, 200, search)
	}
	v.clock.Advance(30 * time.Minute)
	weirtest.AssertRefused(t, search(), 0)
	v.clock.Advance(30 * time.Minute)
	want(t, 10, 200, search)
}

func TestTheProPlanGets100ASecondWithNoHourlyLimit(t *testing.T) {
	v := newVisitor()
	for range 11 {
		want(t, 100, 200, func() *http.Response { return v.search("bob") })
		weirtest.AssertRefused(t, v.search("bob"), time.Second)
		v.clock.Advance(time.Second)
	}
}

func TestAnExportCosts10AndARefusedOneNothing(t *testing.T) {
	v := newVisitor()
	search := func() *http.Response { return v.search("ann") }
	want(t, 1, 200, func() *http.Response { return v.export("ann") })
	weirtest.AssertRefused(t, search(), time.Second)

	v.clock.Advance(time.Second)
	want(t, 1, 200, search)
	weirtest.AssertRefused(t, v.export("ann"), time.Second)
	want(t, 9, 200, search)
}

func TestTheShadowLimitOnlyReports(t *testing.T) {
	v := newVisitor()
	want(t, 4, 200, func() *http.Response { return v.export("bob") })
	if got := v.export("bob").Header.Get("X-RateLimit-Remaining"); got != "50" {
		t.Errorf("remaining = %s, want the plan's 50", got)
	}
	wantText(t, text(v.Get(v.app, "/metrics")), `weir_decisions_total{limiter="exports",outcome="would_refuse"} 2`)
}

func TestStaffSeeThePlanAndUnlockAnAccountDuringAFlood(t *testing.T) {
	v := newVisitor()
	want(t, 120, 200, v.home)
	want(t, 1, 401, func() *http.Response { return v.Get(v.app, "/admin/") })

	want(t, 1, 200, func() *http.Response { return v.export("bob") })
	wantText(t, v.admin("lookup", "api", "Bob"), `"limit":100,"remaining":90`)

	owner := v.elsewhere()
	want(t, 5, 401, func() *http.Response { return owner.login("ann", "guess") })
	wantText(t, v.admin("lookup", "login", "ANN"), `"limited":true`)
	wantText(t, v.admin("reset", "login", "ANN"), `"limited":false`)
	want(t, 1, 200, func() *http.Response { return owner.login("ann", "ann-password") })
}

func TestTheDoctorFindsNothing(t *testing.T) {
	v := newVisitor()
	for range 60 {
		v.home()
		v.login("ann", "guess")
		v.export("forged")
		v.export("bob")
	}
	if findings := v.limits.Doctor(); len(findings) > 0 {
		t.Errorf("findings: %+v", findings)
	}
}

func TestJSONAndFormsShareAnAccountsBudget(t *testing.T) {
	v := newVisitor()
	expect := func(status int, password string) {
		t.Helper()
		r := v.Request(http.MethodPost, "/login", strings.NewReader(`{"name": " Ann", "password": "`+password+`"}`))
		r.Header.Set("Content-Type", "application/json")
		if got := v.serve(r).StatusCode; got != status {
			t.Fatalf("status %d, want %d", got, status)
		}
	}
	expect(http.StatusUnauthorized, "wrong")
	expect(http.StatusOK, "ann-password") // which clears the failure
	for range 4 {
		v.login("ann", "wrong")
	}
	expect(http.StatusUnauthorized, "wrong")
	expect(http.StatusTooManyRequests, "ann-password")
}
