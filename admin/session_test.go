package weiradmin_test

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	weiradmin "github.com/weir/weir/admin"
)

// A visitor keeps the page's cookie, as a browser does.
type visitor struct {
	site   http.Handler
	cookie string
}

func (v *visitor) send(method, form string, header ...string) *httptest.ResponseRecorder {
	w := send(v.site, method, "/", form, append(append(header, html...), "Cookie", v.cookie)...)
	v.cookie, _, _ = strings.Cut(w.Header().Get("Set-Cookie"), ";")
	return w
}

func (v *visitor) open() *httptest.ResponseRecorder { return v.send(http.MethodGet, "") }

// submit sends a form from the page, and follows the redirect that must answer it.
func (v *visitor) submit(t *testing.T, form string) *httptest.ResponseRecorder {
	t.Helper()
	v.open()
	want(t, v.send(http.MethodPost, form), http.StatusSeeOther)
	return v.open()
}

func TestAFormIsAnsweredByARedirectThatAnyReplicaCanFollow(t *testing.T) {
	s := newSite(anyone)
	v := visitor{site: s}
	v.open()
	want(t, v.send(http.MethodPost, blockAnn), http.StatusSeeOther)
	v.site = newSite(anyone)
	want(t, v.open(), 200, "Blocked <code>user:ann</code>", "blocked until", `value="ann"`)
	wantNo(t, v.open(), "user:ann")
	if n := strings.Count(s.log.String(), "changed a client"); n != 1 {
		t.Errorf("%d changes", n)
	}
	want(t, v.submit(t, "action=block&limiter=by-user&id=ann&for=soon"), 400, "such as 15m", `value="soon"`)
}

func TestAScriptIsNeverRedirected(t *testing.T) {
	s := newSite(anyone)
	want(t, s.post(blockAnn, "Cookie", "weir_admin=idle"), 200, `"limited":true`)
	want(t, s.post(blockAnn, html...), 200, "Blocked")
}

func TestAChangeToALongIDIsStillRedirected(t *testing.T) {
	v := visitor{site: newSite(anyone)}
	long := strings.Repeat("%3C", 5000)
	want(t, v.submit(t, "action=reset&limiter=by-user&id="+long+"&for="+long), 200, "Reset <code>user:&lt;")
	want(t, v.send(http.MethodPost, "action=lookup&limiter=by-user&id="+long), 200, "Nothing was on record")
}

func TestTheCookieHoldsNoSecret(t *testing.T) {
	const secret = "sk_live_hunter2"
	v := visitor{site: newSite(anyone)}
	for _, form := range []string{
		"action=lookup&limiter=by-header&id=", "action=reset&limiter=by-ip&id=", "action=block&limiter=by-key&id=k&for=",
		"action=reset&limiter=", "limiter=by-user&id=ann&action=", "limiter=by-user&id=ann&kind=",
	} {
		v.open()
		want(t, v.send(http.MethodPost, form+secret), http.StatusSeeOther)
		text, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(v.cookie, "weir_admin="))
		if err != nil || strings.Contains(string(text), "hunter2") {
			t.Errorf("%s: the cookie is %s (%v)", form, text, err)
		}
	}
}

func TestAWrongPasswordIsNamed(t *testing.T) {
	s := newSite(weiradmin.BasicAuth("support", "right"))
	wrong := []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("support:wrong"))}
	want(t, s.post(blockAnn, wrong...), 401, `{"error":"The user name or password is wrong."}`)

	v := visitor{site: s}
	want(t, v.open(), 401, "Sign in")
	for range 2 { // a browser shows the body only if there is no challenge
		want(t, v.send(http.MethodGet, "", wrong...), 403, "password is wrong", "Try again")
		want(t, v.send(http.MethodGet, "", wrong...), 401, "password is wrong")
	}
}

func FuzzCookie(f *testing.F) {
	for _, seed := range []string{
		`{"status":200,"verb":"<i>","result":{"client":"<i>","quota":{},"rates":[{}],"blocked_until":"9999-01-01T00:00:00Z"}}`,
		`{"status":200,"result":{}}`, `{"status":101}`, `{"status":503,"error":"<i>","form":{"id":"\"><i>"}}`, "",
	} {
		f.Add([]byte(seed))
	}
	s := newSite(anyone)
	f.Fuzz(func(t *testing.T, receipt []byte) {
		v := visitor{s, "weir_admin=" + base64.RawURLEncoding.EncodeToString(receipt)}
		w := v.open()
		if wantNo(t, w, "<i>"); w.Code != 200 && w.Code < 400 || !strings.Contains(w.Body.String(), "</html>") {
			t.Errorf("status %d: %s", w.Code, w.Body)
		}
	})
}
