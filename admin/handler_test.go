package weiradmin_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
)

const blockAnn = "action=block&limiter=by-user&id=ann&for=1h"

func (s *site) wantUnchanged(t *testing.T) {
	t.Helper()
	if take(t, s.user.User("ann"), 1) != 1 || s.log.Len() > 0 {
		t.Errorf("the client was blocked, or a change logged: %s", s.log)
	}
}

func TestWiringMistakesPanic(t *testing.T) {
	for message, mistake := range map[string]func(){
		"authorize function is nil": func() { weiradmin.New(weir.NewRegistry(), nil) },
		"registry is nil":           func() { weiradmin.New(nil, anyone) },
		"option is nil":             func() { weiradmin.New(weir.NewRegistry(), anyone, nil) },
		"password is empty":         func() { weiradmin.BasicAuth("support", "") },
		"WithLookup":                func() { weiradmin.WithLookup(nil) },
		"WithCustomers":             func() { weiradmin.WithCustomers(nil) },
		"WithLogger":                func() { weiradmin.WithLogger(nil) },
		"WithClock":                 func() { weiradmin.WithClock(nil) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, message) {
					t.Errorf("panic = %s, want %q", got, message)
				}
			}()
			mistake()
		}()
	}
}

func TestTheUnauthorizedSeeAndChangeNothing(t *testing.T) {
	s := newSite(func(*http.Request) (string, error) { return "operator-1", errors.New("by-ip is private") })
	for _, method := range []string{"GET", "HEAD", "POST", "DELETE"} {
		for _, accept := range [][]string{nil, html} {
			w := send(s, method, "/", blockAnn, accept...)
			if want(t, w, 403); strings.Contains(w.Body.String(), "by-ip") {
				t.Errorf("%s shows %s", method, w.Body)
			}
		}
	}
	s.wantUnchanged(t)
}

func TestBasicAuth(t *testing.T) {
	s := newSite(weiradmin.BasicAuth("support", "right"))
	as := func(user, password string) []string {
		r := http.Request{Header: http.Header{}}
		r.SetBasicAuth(user, password)
		return []string{"Authorization", r.Header.Get("Authorization")}
	}
	for _, header := range [][]string{nil, as("support", "wrong"), as("other", "right"), as("", "")} {
		w := s.post(blockAnn, header...)
		if want(t, w, 401); !strings.HasPrefix(w.Header().Get("WWW-Authenticate"), "Basic ") {
			t.Errorf("no challenge in %v", w.Header())
		}
	}
	s.wantUnchanged(t)
	if want(t, s.post(blockAnn, as("support", "right")...), 200); !strings.Contains(s.log.String(), "operator=support") {
		t.Errorf("log: %s", s.log)
	}
}

func TestOnlyTheBodyOfAPostActs(t *testing.T) {
	s := newSite(anyone)
	for method, status := range map[string]int{"GET": 200, "HEAD": 200, "PUT": 405, "PATCH": 405, "DELETE": 405, "OPTIONS": 405} {
		want(t, send(s, method, "/?"+blockAnn, blockAnn), status)
	}
	want(t, send(s, "POST", "/?"+blockAnn, ""), 404)
	s.wantUnchanged(t)
}

func TestOtherOriginsCanOnlyLink(t *testing.T) {
	s := newSite(anyone)
	for _, header := range [][]string{
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Origin", "https://other.example"}, {"Origin", "http://example.com:81"}, {"Origin", "null"},
	} {
		want(t, send(s, "GET", "/", "", header...), 403, "Cross-origin")
		want(t, s.post(blockAnn, header...), 403, "Cross-origin")
		header = append(header, "Sec-Fetch-Dest", "document")
		want(t, send(s, "GET", "/", "", header...), 200)
		want(t, s.post(blockAnn, header...), 403, "Cross-origin")
	}
	s.wantUnchanged(t)
	want(t, s.post(blockAnn, "Origin", "http://example.com"), 200)
	want(t, s.post(blockAnn, "Sec-Fetch-Site", "same-origin", "Origin", "https://name-before-the-proxy.example"), 200)
}

func TestBodies(t *testing.T) {
	s := newSite(anyone)
	asJSON := []string{"Content-Type", "application/json; charset=utf-8"}
	const object = `{"action":"block","limiter":"by-user","id":"ann","for":"1h"}`
	padding := strings.Repeat(" ", 64<<10)
	want(t, s.post(blockAnn+padding), 413, "64 KiB")
	want(t, s.post(object+padding, asJSON...), 413, "64 KiB")
	want(t, s.post(blockAnn+"&x=%zz"), 400)
	want(t, s.post(object, "Content-Type", "text/plain"), 415, "application/json")
	for _, body := range []string{"", "[]", object[1:], object + object, `{"id":42}`, `{"user":"ann"}`} {
		want(t, s.post(body, asJSON...), 400, "JSON object")
	}
	s.wantUnchanged(t)
	want(t, s.post(object+"\r\n", asJSON...), 200, `"limited":true`)
}

func TestAnyPrefixWorks(t *testing.T) {
	s := newSite(anyone)
	mux := http.NewServeMux()
	mux.Handle("/exact", s)
	mux.Handle("/a/b/", s)
	mux.Handle("/kept/", http.StripPrefix("/kept", s))
	mux.Handle("/gone/", http.StripPrefix("/gone/", s))
	mux.Handle("/bare", http.StripPrefix("/bare", s))
	for _, path := range []string{"/exact", "/a/b/", "/kept/", "/gone/", "/bare"} {
		want(t, send(mux, "GET", path, "", html...), 200, "<h1>", "</html>")
		want(t, send(mux, "GET", path+"?format=json", "", html...), 200, `"limiters":[{`)
		want(t, send(mux, "POST", path, blockAnn), 200, `"limited":true`)
	}
}

func TestEveryAnswerIsLockedDown(t *testing.T) {
	s := newSite(anyone)
	for _, h := range []http.Header{s.page().Header(), s.post(blockAnn).Header(), s.post("", "Origin", "null").Header()} {
		policy := h.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") ||
			strings.Contains(policy, "unsafe") || h.Get("Cache-Control") != "no-store" || h.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("headers: %v", h)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const markup = "\"'><i x=\"\nlevel=FORGED"
	s := newSite(anyone, customers(weiradmin.Customer{ID: markup, Name: markup + "!", Plan: markup}))
	take(t, s.limits.For(markup).Rate(monthly(1)).ByUser().With(weir.WithProduction(true)).MustRegister().User(markup), 4)
	v := s.visit()
	for _, w := range []*httptest.ResponseRecorder{s.page(), v.find(t, "<i x"), v.find(t, markup), v.press(t, "reset")} {
		want(t, w, 200, "&lt;i x=")
		wantNo(t, w, "<i x")
	}
	if strings.Count(s.log.String(), "\n") != 1 {
		t.Errorf("one change did not make one line: %s", s.log)
	}
}

func TestAnEmptyRegistry(t *testing.T) {
	h := weiradmin.New(weir.NewRegistry(), anyone)
	want(t, send(h, "GET", "/", ""), 200, `"limiters":[],"findings":[]`)
	want(t, send(h, "GET", "/", "", html...), 200, "No limiter is registered", "</html>")
}

func TestALimiterCanBeRemovedWhileThePageIsInUse(t *testing.T) {
	s := newSite(anyone)
	take(t, s.user.User("ann"), 4)
	v := s.visit()
	v.find(t, "ann")
	if err := s.limits.Remove("by-user"); err != nil {
		t.Fatal(err)
	}
	want(t, s.post(blockAnn), 404, "may have been removed")
	want(t, v.press(t, "unthrottle"), 200, "nothing to lift")
	wantNo(t, s.page(), "by-user")

	s.add("by-user", weir.ByUser())
	if f := s.figures(t, "by-user"); f.counts != (counts{}) {
		t.Errorf("a new limiter has the old one's traffic: %+v", f.counts)
	}
}
