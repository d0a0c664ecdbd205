package weiradmin_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/weirtest"
)

func TestLookUpResetAndBlockEachKindOfClient(t *testing.T) {
	s := newSite(anyone)
	v4, v6 := s.ip.IP(netip.MustParseAddr("203.0.113.9")), s.ip.IP(netip.MustParseAddr("2001:db8::1"))
	for _, c := range []struct {
		limiter, kind, id string
		actor             weir.Actor
	}{
		{"by-ip", "", " 203.0.113.9\r\n", v4},
		{"by-ip", "ip", "ip:203.0.113.9", v4},
		{"by-ip", "", "203.0.113.9:443", v4},
		{"by-ip", "", "203.0.113.9/32", v4},
		{"by-ip", "", "[2001:DB8::2]", v6},
		{"by-ip", "", "ip:2001:db8::/64", v6},
		{"by-ip", "", "ip:none", s.ip.IP(netip.Addr{})},
		{"by-ip", "key", "job", s.ip.Key("job")},
		{"by-user", "", "42", s.user.User("42")},
		{"by-user", "ip", "203.0.113.9", s.user.IP(netip.MustParseAddr("203.0.113.9"))},
		{"by-header", "", "a+b=&c", s.head.Header("a+b=&c")},
		{"by-key", "", "ann", s.key.Key("ann")},
	} {
		t.Run(c.limiter+" "+c.id, func(t *testing.T) {
			s.clock.Advance(time.Hour)
			s.log.Reset()
			client := "&" + url.Values{"limiter": {c.limiter}, "kind": {c.kind}, "id": {c.id}}.Encode()
			take(t, c.actor, 2)
			for range 2 {
				want(t, s.post("action=lookup"+client), 200, `"client":"`+c.actor.String()+`"`, `"limited":false,"limit":3,"remaining":1,"reset_after":60`)
			}
			want(t, s.post("action=block&for=15m"+client), 200, `"limited":true,"limit":3,"remaining":0,"reset_after":900`)
			blocked := take(t, c.actor, 1)
			want(t, s.post("action=reset"+client), 200, `"limited":false,"limit":3,"remaining":3`)
			if reset := take(t, c.actor, 4); blocked != 0 || reset != 3 {
				t.Errorf("%d allowed when blocked and %d after a reset", blocked, reset)
			}
			who := fmt.Sprintf("operator=operator-1 limiter=%s client=%s", c.limiter, c.actor)
			if log := s.log.String(); strings.Count(log, "\n") != 2 ||
				!strings.Contains(log, "action=block "+who+" for=15m0s") || !strings.Contains(log, "action=reset "+who) {
				t.Errorf("log: %s", log)
			}
		})
	}
}

func TestMistakesAreExplained(t *testing.T) {
	s := newSite(anyone)
	s.add("pairs", weir.ByUser(), weir.AndBy(weir.ByIP()))
	s.add("per-route", weir.ByUser(), weir.WithPerRoute())
	for _, c := range []struct {
		form    string
		status  int
		message string
	}{
		{"action=reset&limiter=nope&id=1", 404, "The names are"},
		{"action=erase&limiter=by-user&id=1", 400, "unthrottle, grant, reset"},
		{"action=reset&limiter=by-user&id=+", 400, "id is empty"},
		{"action=reset&limiter=by-header&kind=user&id=1", 400, "limits by header X-Api-Key"},
		{"action=reset&limiter=by-user&kind=email&id=1", 400, "limits by user id"},
		{"action=reset&limiter=by-ip&id=ann", 400, "not an address"},
		{"action=block&limiter=by-ip&id=203.0.113.0/24&for=1h", 400, "not one client"},
		{"action=block&limiter=by-ip&id=2001:db8::/48&for=1h", 400, "not one client"},
		{"action=reset&limiter=by-header&id=" + url.QueryEscape(s.head.Header("k").String()), 400, "is a mask"},
		{"action=block&limiter=by-user&id=1&for=15", 400, "such as 15m"},
		{"action=block&limiter=by-user&id=1&for=-1h", 422, "longer than zero"},
		{"action=grant&limiter=by-user&id=1&amount=5", 422, "needs a quota"},
		{"action=grant&limiter=by-user&id=1", 400, "whole number"},
		{"action=lookup&limiter=pairs&id=1", 422, "AndBy"},
		{"action=lookup&limiter=per-route&id=1", 422, "WithPerRoute"},
		{"action=reset&limiter=per-route&id=1", 422, "WithPerRoute"},
		{"action=block&limiter=per-route&id=1&for=1h", 422, "WithPerRoute"},
	} {
		want(t, s.post(c.form), c.status, `{"error":`, c.message)
	}
	if strings.Contains(s.log.String(), "changed a client") {
		t.Errorf("log: %s", s.log)
	}
}

func TestASecretIsNeverRepeated(t *testing.T) {
	const secret = "sk_live_hunter2"
	failing := weiradmin.WithLookup(func(_ context.Context, c *weiradmin.Client) error {
		c.ID = strings.ToUpper(c.ID)
		return fmt.Errorf("no customer has %s or %s", c.ID, strings.ToLower(c.ID))
	})
	for _, s := range []*site{newSite(anyone), newSite(anyone, failing)} {
		take(t, s.head.Header(secret), 4)
		take(t, s.key.Key(secret), 4)
		seen := s.page().Body.String() + send(s, "GET", "/", "").Body.String()
		for _, action := range []string{"lookup", "reset", "block&for=1h", "block&for=" + secret, secret} {
			for _, limiter := range []string{"by-header", "by-key", "by-header&kind=user", "by-key&kind=" + secret, secret} {
				form := "action=" + action + "&limiter=" + limiter + "&id=" + secret
				seen += s.post(form).Body.String()
			}
		}
		if seen += s.log.String(); strings.Contains(strings.ToLower(seen), "hunter2") || !strings.Contains(seen, s.head.Header(secret).String()) {
			t.Error("the secret was repeated, or its mask is missing")
		}
	}
}

func TestLookupSuppliesThePlanAndTheID(t *testing.T) {
	pro := weir.Window(5000, time.Hour)
	s := newSite(anyone, weiradmin.WithLookup(func(_ context.Context, c *weiradmin.Client) error {
		switch c.ID = strings.ToLower(c.ID); c.ID {
		case "bob":
			c.Rate = pro
		case "broken":
			c.Rate = weir.Window(-1, time.Hour)
		case "nobody":
			return errors.New("no such customer")
		}
		return nil
	}))
	take(t, s.user.User("bob").At(pro), 7)
	const lookup = "action=lookup&limiter=by-user&id="
	want(t, s.post(lookup+"Bob"), 200, `"client":"user:bob","rate":"5000/h"`, `"remaining":4993`)
	want(t, s.visit().find(t, "Bob"), 200, "7 used, 4,993 left")
	want(t, s.post(lookup+"ann"), 200, `"rate":"3/min"`)
	want(t, s.post(lookup+"nobody"), 422, "no such customer")
	want(t, s.post(lookup+"broken"), 500, "not a valid rate")
}

func TestAShadowLimiterSaysWhatItWouldDo(t *testing.T) {
	s := newSite(anyone)
	take(t, s.add("trial", weir.ByUser(), weir.WithShadow()).User("ann"), 5)
	want(t, s.visit().find(t, "ann"), 200, "Within the limits", "Would refuse<", "refuses nobody")
	want(t, s.page(), 200, "Would refuse</dt><dd>2<")
	want(t, send(s, "GET", "/", ""), 200, `"allowed":3,"refused":0,"would_refuse":2`, `{"client":"user:ann","refused":2}`)
}

func TestAnOutageIsNeverPassedOffAsAnAnswer(t *testing.T) {
	for _, policy := range []weir.FailurePolicy{weir.FailLocal, weir.FailOpen, weir.FailClosed} {
		s, store := newSite(anyone), new(weirtest.Store)
		l := s.add("shared", weir.ByUser(), weir.WithStore(store), weir.WithFailure(policy))
		const client = "&limiter=shared&id=ann&for=1h"
		want(t, s.post("action=lookup"+client), 200, `"shared":true`)
		store.Fail(errors.New("connection refused"))
		want(t, s.post("action=reset"+client), 503, "did not confirm", "connection refused")
		want(t, s.post("action=block"+client), 503, "did not confirm")
		want(t, s.post("action=lookup"+client), 503, "quota is unknown")
		want(t, s.page(), 200, "Store failing", "Store errors since start-up: <strong>3<")
		if log := s.log.String(); strings.Count(log, "failed to change") != 2 {
			t.Errorf("%v: log: %s", policy, log)
		}
		take(t, l.User("bob"), 1) // ann's block is kept, and holds here
		if f := s.figures(t, "shared"); f.Refused != 0 || len(f.MostRefused) > 0 {
			t.Errorf("%v: the outage was blamed on a client: %+v", policy, f)
		}
	}
}

type writeOnlyStore struct{ weirtest.Store }

func (s *writeOnlyStore) Apply(ctx context.Context, key weir.StoreKey, op driver.Op) (driver.Result, error) {
	if op.Verb == driver.Peek && !op.Report {
		return driver.Result{}, errors.New("down")
	}
	return s.Store.Apply(ctx, key, op)
}

func TestAChangeStandsIfOnlyReadingItBackFails(t *testing.T) {
	s := newSite(anyone)
	s.add("shared", weir.ByUser(), weir.WithStore(new(writeOnlyStore)))
	want(t, s.post("action=reset&limiter=shared&id=ann"), 200, `"shadow":false,"on_record":false`)
}

func TestBearerFieldAndGlobalLimiters(t *testing.T) {
	s := newSite(anyone)
	for form, actor := range map[string]weir.Actor{
		"limiter=bearer&id=token":  s.add("bearer", weir.ByBearer()).Header("token"),
		"limiter=field&id=ANN":     s.add("field", weir.ByField("email")).Key("ann"),
		"limiter=global&id=global": s.add("global", weir.Global()).User("anyone"),
	} {
		take(t, actor, 4)
		want(t, s.post("action=lookup&"+form), 200, `"limited":true`)
		want(t, s.post("action=reset&"+form), 200)
		if take(t, actor, 1) != 1 {
			t.Errorf("%s was not reset", form)
		}
	}
	want(t, s.page(), 200, "by bearer token", "by field email", "by everyone together")
}
