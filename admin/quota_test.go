package weiradmin_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
)

// sell adds the limiter "api", by user.
func (s *site) sell(t testing.TB, text string, opts ...weir.Option) *weir.Limiter {
	rate, err := weir.ParseRate(text)
	if err != nil {
		t.Fatal(err)
	}
	return s.limits.For("api").Rate(rate).ByUser().With(opts...).MustRegister()
}

// wantQuota checks the client's last rate.
func wantQuota(t *testing.T, a weir.Actor, used, limit int) {
	t.Helper()
	usage, err := a.Usage(t.Context())
	if u := usage.Rates[len(usage.Rates)-1]; err != nil || u.Used != used || u.Limit != limit {
		t.Errorf("%d of %d used, want %d of %d; %v", u.Used, u.Limit, used, limit, err)
	}
}

func (s *site) wantLogged(t *testing.T, times int, text string) {
	t.Helper()
	if strings.Count(s.log.String(), text) != times {
		t.Errorf("%s is not %d times in %s", text, times, s.log)
	}
}

func TestAScriptUnthrottlesGrantsAndResets(t *testing.T) {
	s := newSite(anyone)
	ann := s.sell(t, "5/min, 20/calendar month").User("ann")
	const client = "limiter=api&id=ann&action="
	take(t, ann, 5)
	want(t, s.post(client+"unthrottle"), 200, `"limited":false`)
	wantQuota(t, ann, 5, 20)
	for range 2 {
		want(t, s.post(client+"grant&amount=7&grant_id=a"), 200, `"quota":true,"granted":7,"period_start":"2030-01-01T00:00:00Z"`)
	}
	want(t, s.post(`{"limiter":"api","id":"ann","action":"grant","amount":-2}`, "Content-Type", "application/json"), 200, `"granted":5`)
	want(t, s.post(client+"grant&amount=-6"), 422, "between 0 and")
	want(t, s.post(client+"reset"), 200)
	wantQuota(t, ann, 0, 20)
	s.wantLogged(t, 1, `action=reset operator=operator-1 limiter=api client=user:ann was="20/calendar month: used 5, granted 5, previous 0"`)
}

func TestAnAmountIsNeverMisread(t *testing.T) {
	s := newSite(anyone)
	api := s.sell(t, "0 total")
	for text, amount := range map[string]int{
		"+500+": 500, "20,000": 20_000, "5k": 5000, "2M": 2_000_000,
		"1.000": 0, "1,5": 0, "0,500": 0, "5m": 0, "0": 0, "1e3": 0, "99999999999999999999": 0,
	} {
		w := s.post("action=grant&limiter=api&id=u" + text + "u&amount=" + text)
		if wantQuota(t, api.User("u"+strings.ReplaceAll(text, "+", " ")+"u"), 0, amount); amount == 0 {
			want(t, w, 400, "whole number")
		}
	}
}

func TestAQuotaIsShownInItsOwnZone(t *testing.T) {
	s := newSite(anyone)
	ann := s.sell(t, "20/calendar month from 2026-01-15T00:00:00 in +09:00").User("ann")
	take(t, ann, 7)
	s.clock.Advance(15 * 24 * time.Hour)
	take(t, ann, 20)
	v := s.visit()
	want(t, v.find(t, "ann"), 200, "used up until 15 Feb 2030 (&#43;09:00)", "From 15 Jan 2030 until 15 Feb 2030", "Last period</dt><dd>7<")
	want(t, v.press(t, "grant", "amount", "5"), 200, "Granted 5 on api", "20 a month", "of 25 used", `<rect width="80%"`, "Granted</dt><dd>5<")
}

func TestWhyAClientIsRefusedOrNot(t *testing.T) {
	for rate, verdict := range map[string]string{
		"2 total": "credit is used up", "1/calendar day soft": "Within the limits", "2/h": "reached 2/h. More in 1 h", "3/h": "Within the limits",
	} {
		s := newSite(anyone)
		take(t, s.sell(t, rate).User("ann"), 2)
		want(t, s.visit().find(t, "ann"), 200, verdict, "<strong>by-ip</strong> (by address)")
		want(t, s.post("action=lookup&limiter=api&id=ann"), 200, fmt.Sprint(`"limited":`, !strings.HasPrefix(verdict, "Within")))
	}
	s := newSite(anyone)
	everyone := s.add("gpu", weir.Global()).Key("")
	take(t, everyone, 3)
	v := s.visit()
	want(t, v.open("?user=ann"), 200, "gpu</strong>, which all clients share: it has reached")
	if v.press(t, "block", "for", "1h"); isBlocked(t, everyone) {
		t.Error("blocking ann blocked everyone")
	}
	v.open("?everyone=gpu")
	want(t, v.press(t, "unthrottle"), 200, "Unthrottled on gpu.")
}

func TestAnUnknownKeyIsSaidToBeSo(t *testing.T) {
	for rate, gets := range map[string]string{"9/min": "limited by address, at 9/min", "9/calendar day": "get 401"} {
		s := newSite(anyone)
		s.sell(t, rate, weir.ByBearer(), weir.WithKnownKeys(func(key string) bool { return key == "listed" }))
		v := s.visit()
		w := v.find(t, "unlisted")
		want(t, w, 200, "key is unknown", gets)
		wantNo(t, w, "9 left", "of 9", "Within the limits")
		wantNo(t, v.press(t, "block", "for", "1h"), "api</strong>: blocked")
		wantNo(t, v.find(t, "listed"), "key is unknown")

		w = s.post("action=block&for=1h&limiter=api&id=unlisted")
		want(t, w, 200, `"unknown_key":true`, gets)
		wantNo(t, w, `"limited"`)
		want(t, s.post("action=grant&amount=1&limiter=api&id=unlisted"), 422, "unknown")
	}
}

func TestAScriptNamesACustomerOrOneOfItsKeys(t *testing.T) {
	s := newSite(anyone, customers(weiradmin.Customer{Name: "acme"}))
	owners := map[string]string{"sk-1": "acme"}
	api := s.sell(t, "0 total", weir.ByAPIKey(func(key string) string { return owners[key] }),
		weir.WithKnownKeys(func(key string) bool { return owners[key] != "" }))
	for _, id := range []string{"acme", "acme&kind=user", "sk-1"} {
		want(t, s.post("action=grant&amount=1&limiter=api&id="+id), 200, `"client":"user:acme"`)
	}
	want(t, s.post("action=grant&amount=1&limiter=api&id=sk-2"), 422, "unknown")
	wantQuota(t, api.Client("acme"), 0, 3)
}

func TestNoFormRunsTwice(t *testing.T) {
	s := newSite(anyone)
	ann := s.sell(t, "5/min, 20/calendar month").User("ann")
	for _, form := range [][]string{{"unthrottle"}, {"grant", "amount", "3"}, {"reset"}, {"block", "for", "1h"}} {
		take(t, ann, 5)
		v := s.visit()
		v.open("?user=ann")
		sent := v.form(t, form[0], form[1:]...)
		var clicks sync.WaitGroup
		for range 4 {
			clicks.Go(func() { want(t, s.post(sent, "Cookie", "weir_admin=idle"), http.StatusSeeOther) })
		}
		clicks.Wait()
		want(t, v.submit(t, sent), 200, `id="result"`)
		s.wantLogged(t, 1, "action="+form[0]+" operator=operator-1 limiter=api")
		wantNo(t, v.submit(t, sent), "nothing to lift")
	}
}

func TestAnotherReplicaRepeatsNoGrantOrReset(t *testing.T) {
	s := newSite(anyone)
	ann := s.sell(t, "20/calendar month").User("ann")
	take(t, ann, 9)
	v := s.visit()
	v.open("?user=ann")
	grant, reset := v.form(t, "grant", "amount", "3"), v.form(t, "reset")
	want(t, v.press(t, "reset", "used", ""), 400, "must be confirmed")
	replica := func() { v.site = weiradmin.New(s.limits, anyone, weiradmin.WithLogger(slog.New(slog.DiscardHandler))) }
	v.submit(t, grant)
	replica()
	v.submit(t, grant)
	wantQuota(t, ann, 9, 23)
	v.press(t, "grant", "amount", "3") // a new form is a new grant
	wantQuota(t, ann, 9, 26)

	want(t, v.submit(t, reset), 200, "of which 9 had been used")
	take(t, ann, 1)
	replica()
	want(t, v.submit(t, reset), 409, "fallen from 9 to 1")
	wantQuota(t, ann, 1, 20)
}

// A lossyStore makes a grant, and loses the answer to the first.
type lossyStore struct {
	weirtest.Store
	lost atomic.Bool
}

func (s *lossyStore) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	result, err := s.Store.Apply(ctx, key, op)
	if op.Verb == driver.Grant && !s.lost.Swap(true) {
		return driver.Result{}, errors.New("connection reset")
	}
	return result, err
}

func TestAGrantWhoseAnswerWasLostCanBeSentAgain(t *testing.T) {
	s := newSite(anyone)
	ann := s.sell(t, "20/calendar month", weir.WithStore(new(lossyStore))).User("ann")
	v := s.visit()
	v.open("?user=ann")
	want(t, v.press(t, "grant", "amount", "3"), 503, "did not confirm", `value="3"`)
	want(t, v.press(t, "grant", "amount", "3"), 200, "Granted 3")
	wantQuota(t, ann, 0, 23)
}

func TestAQuotaThatCannotBeReadIsNotReset(t *testing.T) {
	s, store := newSite(anyone), new(weirtest.Store)
	take(t, s.sell(t, "20/calendar month", weir.WithStore(store)).User("ann"), 1)
	v := s.visit()
	v.open("?user=ann")
	store.Fail(errors.New("connection refused"))
	want(t, v.press(t, "reset"), 503, "not answering", "Not known")
	s.wantLogged(t, 0, "action=reset")
}
