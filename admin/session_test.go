package weiradmin_test

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"testing"

	weiradmin "github.com/weir/weir/admin"
)

func TestAFormIsAnsweredByARedirectThatAnyReplicaCanFollow(t *testing.T) {
	s := newSite(anyone)
	take(t, s.head.Header("key"), 1)
	v := s.visit()
	v.find(t, "key")
	w := v.send(http.MethodPost, "", v.form(t, "block", "for", "1h"))
	v.site = weiradmin.New(s.limits, anyone)
	want(t, v.open(w.Header().Get("Location")), 200, "Blocked on by-header, by-key for 1 h", "blocked until")
	w = v.open(v.url)
	want(t, w, 200, "blocked until")
	wantNo(t, w, "Blocked on")
}

func TestAScriptIsNeverRedirected(t *testing.T) {
	want(t, newSite(anyone).post(blockAnn, "Cookie", "weir_admin=idle"), 200, `"limited":true`)
}

func TestAKeyThatIsTooLongForARedirectIsAnsweredAtOnce(t *testing.T) {
	s, long := newSite(anyone), strings.Repeat("k", 5000)
	v := s.visit()
	v.page = v.send(http.MethodPost, "", v.form(t, "lookup", "id", long)).Body.String()
	if want(t, v.send(http.MethodPost, "", v.form(t, "block", "for", "1h")), 200, "Blocked on"); !isBlocked(t, s.head.Header(long)) {
		t.Error("the key is not blocked")
	}
}

func TestAKeyIsInNoURLPageCookieOrLog(t *testing.T) {
	const secret = "hunter2"
	quoting := weiradmin.WithLookup(func(_ context.Context, c *weiradmin.Client) error {
		if c.Limiter == "by-user" {
			return errors.New("no user is " + c.ID)
		}
		return nil
	})
	owned := customers(weiradmin.Customer{Name: "acme", Budgets: []weiradmin.Budget{{Limiter: "by-header", ID: secret}}})
	for _, s := range []*site{newSite(anyone), newSite(anyone, quoting), newSite(anyone, owned)} {
		v := s.visit()
		for range 2 { // idle, and then with a count and a block on record
			v.find(t, secret)
			if want(t, v.press(t, "block", "for", "1h"), 200, "Blocked on"); !isBlocked(t, s.head.Header(secret)) {
				t.Error("the key is not blocked")
			}
			v.press(t, "unblock")
			take(t, s.head.Header(secret), 4)
			v.press(t, "block", "for", "2h")
		}
		if seen := v.seen.String() + s.log.String(); strings.Contains(seen, secret) {
			t.Errorf("the key is in %s", seen)
		}
	}
}

func TestAKeysURLOpensOnlyInItsOwnBrowser(t *testing.T) {
	s := newSite(anyone)
	own, other := s.visit(), s.visit()
	own.find(t, "key")
	want(t, other.open(own.url), 404, "Enter the key again")
	other.find(t, "another")
	want(t, other.open(own.url), 404, "Enter the key again")
	want(t, own.open(own.url), 200, "that you entered")
}

func TestAWrongPasswordIsNamed(t *testing.T) {
	s := newSite(weiradmin.BasicAuth("support", "right"))
	wrong := []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("support:wrong"))}
	want(t, s.post(blockAnn, wrong...), 401, `{"error":"The user name or password is wrong."}`)

	v := s.visit()
	want(t, v.open(""), 401, "Sign in")
	for range 2 { // a browser shows the body only if there is no challenge
		want(t, v.send(http.MethodGet, "", "", wrong...), 403, "password is wrong", "Try again")
		want(t, v.send(http.MethodGet, "", "", wrong...), 401, "password is wrong")
	}
}

func FuzzCookie(f *testing.F) {
	for _, seed := range []string{
		`{"status":200,"message":"<i>","budget":"<i>"}`, `{"status":101}`, `{"status":503,"message":"<i>","once":"\"><i>","for":"\"><i>"}`, "",
	} {
		f.Add([]byte(seed))
	}
	s := newSite(anyone)
	f.Fuzz(func(t *testing.T, receipt []byte) {
		v := s.visit()
		v.cookies["weir_admin"] = base64.RawURLEncoding.EncodeToString(receipt)
		w := v.open("?user=ann")
		if wantNo(t, w, "<i>"); w.Code != 200 && w.Code < 400 || !strings.Contains(w.Body.String(), "</html>") {
			t.Errorf("status %d: %s", w.Code, w.Body)
		}
	})
}
