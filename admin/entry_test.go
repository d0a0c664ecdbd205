package weiradmin_test

import (
	htmltext "html"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
)

func TestAnIDIsTakenAsItIsTyped(t *testing.T) {
	for _, meant := range []string{"ann", "user:ann"} {
		byScript, byPerson := newSite(anyone), newSite(anyone)
		take(t, byScript.user.User("ann"), 1)
		take(t, byPerson.user.User("ann"), 1)
		byScript.post("action=block&for=1h&limiter=by-user&id=" + meant)
		v := byPerson.visit()
		v.find(t, meant)
		v.press(t, "block", "for", "1h")
		for _, id := range []string{"ann", "user:ann"} {
			if isBlocked(t, byScript.user.User(id)) != (id == meant) || isBlocked(t, byPerson.user.User(id)) != (id == meant) {
				t.Errorf("blocking %s was wrong about %s", meant, id)
			}
		}
	}
}

func TestAnAddressIsShownUnderEachLimiterThatFallsBackToIt(t *testing.T) {
	s := newSite(anyone)
	s.add("members", weir.ByUser(), weir.WithAnonymous(weir.Deny()))
	take(t, s.user.IP(netip.MustParseAddr("203.0.113.9")), 3)
	v := s.visit()
	want(t, v.find(t, "ip:203.0.113.9"), 200, "by-user</strong>: it has reached 3/min", "for requests with no user id", `aria-label="by-ip"`)
	want(t, v.press(t, "unthrottle"), 200, "Unthrottled on by-user.", "Nothing is on record")
}

func TestItSaysWhenNothingWasOnRecord(t *testing.T) {
	for _, action := range []string{"lookup", "reset", "unblock", "block&for=1h"} {
		s := newSite(anyone)
		take(t, s.user.User("ann"), 1)
		form := "limiter=by-user&action=" + action
		want(t, s.post(form+"&id=anne"), 200, `"on_record":false`, "Nothing was on record for this client")
		w := s.post(form + "&id=ann")
		want(t, w, 200, `"on_record":true`)
		wantNo(t, w, "Nothing was on record")
	}
}

func TestNamingAClientNeverBlocksEveryone(t *testing.T) {
	s := newSite(anyone)
	everyone := s.add("everyone", weir.Global()).User("bob")
	const block = "action=block&for=1h&limiter=everyone"
	if want(t, s.post(block+"&id=ann"), 400, "for everyone"); isBlocked(t, everyone) {
		t.Error("blocking ann blocked everyone")
	}
	if want(t, s.post(block), 200); !isBlocked(t, everyone) {
		t.Error("everyone cannot be blocked")
	}
}

func TestAMistakeStaysInTheFormUnlessItMayBeASecret(t *testing.T) {
	v := newSite(anyone).visit()
	v.open("?user=ann")
	want(t, v.press(t, "block", "for", "until next Tuesday"), 400, "such as 15m", `value="until next Tuesday"`)
	want(t, v.press(t, "block", "for", "0s"), 422, "longer than zero", `value="0s"`)
	wantNo(t, v.press(t, "block", "for", "Bearer 9f8e7d6c5b4a3210"), "9f8e")
	want(t, v.find(t, " "), 400, "Enter a name")
	want(t, v.find(t, "header:#0123456789ab"), 400, "is a mask")
}

func TestControlCharactersAreShownEscaped(t *testing.T) {
	const id = "a\x1b[2J\u202eb\u0085"
	s := newSite(anyone)
	s.Handler = weiradmin.New(s.limits, func(*http.Request) (string, error) { return id, nil },
		weiradmin.WithLogger(slog.New(slog.NewJSONHandler(s.log, nil))))
	take(t, s.user.User(id), 4)
	form := "action=block&for=1h&limiter=by-user&id=" + url.QueryEscape(id+"c")
	page := s.visit().open("?user=" + url.QueryEscape(id))
	want(t, page, 200, `a\x1b[2J\u202eb\u0085&#34;`)
	answer := s.post(form)
	want(t, answer, 200, `"client":"user:a\u001b[2J\u202eb\u0085c"`)
	seen := page.Body.String() + s.page().Body.String() + answer.Body.String() + send(s, "GET", "/", "").Body.String() + s.log.String()
	if strings.ContainsAny(seen, "\x1b\u202e\u0085") || !strings.Contains(s.log.String(), `a\\x1b[2J\\u202eb`) {
		t.Errorf("passed through: %q", seen)
	}
}

var listedClient = regexp.MustCompile(`<a href="([^"]*)"><code>`)

func FuzzALinkFindsItsClient(f *testing.F) {
	for _, id := range []string{"ann", "user:ann", "ip:203.0.113.9", `"ann"`, `user:"ann"`, " ann ", "a\x1b\u202e", "\xff", `a\x1b`, "<Zoë>"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if id == "" || len(id) > 128 || strings.HasSuffix(id, "…") { // nobody, or shown in part
			return
		}
		s := newSite(anyone)
		take(t, s.user.User(id), 4)
		shown := htmltext.UnescapeString(listedClient.FindStringSubmatch(s.page().Body.String())[1])
		v := s.visit()
		v.open(shown)
		want(t, v.press(t, "block", "for", "1h"), 200)
		if !isBlocked(t, s.user.User(id)) {
			t.Errorf("%q has the link %s, which does not block it", id, shown)
		}
	})
}
