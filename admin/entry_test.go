package weiradmin_test

import (
	"context"
	"errors"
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

func TestAnEntryThatMayBeALabel(t *testing.T) {
	const ann, literal = "ann", "user:ann"
	for _, c := range []struct {
		entry          string
		traffic        []string
		person, script string // whom each blocks
		note           string // to the person
	}{
		{"user:ann", []string{ann}, ann, ann, ""},
		{"user:ann", []string{literal}, literal, literal, "read as the id"},
		{"user:ann", []string{ann, literal}, ann, literal, "write it twice"},
		{"user:ann", nil, ann, literal, "write it twice"},
		{"user:user:ann", []string{ann}, literal, literal, "Nothing was on record"},
		{"user:user:ann", []string{literal}, literal, literal, ""},
		{"user:user:ann", []string{ann, literal}, literal, literal, ""},
		{`user:"user:ann"`, []string{ann}, literal, literal, "Nothing was on record"},
		{"ann", []string{literal}, ann, ann, "Nothing was on record"},
	} {
		for _, header := range [][]string{html, nil} {
			s, meant := newSite(anyone), c.script
			for _, id := range c.traffic {
				take(t, s.user.User(id), 1)
			}
			w := s.post("action=block&for=1h&limiter=by-user&id="+url.QueryEscape(c.entry), header...)
			if header != nil {
				meant = c.person
				if want(t, w, 200, c.note); c.note == "" {
					wantNo(t, w, `<p class="notice warn">`)
				}
			}
			for _, id := range []string{ann, literal} {
				if got := isBlocked(t, s.user.User(id)); got != (id == meant) {
					t.Errorf("%s with traffic from %q and the header %q: %s is blocked: %v", c.entry, c.traffic, header, id, got)
				}
			}
		}
	}
}

func TestAnAddressLabelOnALimiterWithAnotherKey(t *testing.T) {
	s := newSite(anyone)
	address, key := s.key.IP(netip.MustParseAddr("203.0.113.9")), s.key.Key("ip:203.0.113.9")
	take(t, address, 1)
	const block = "action=block&for=1h&limiter=by-key&id=ip:203.0.113.9"
	want(t, s.post(block, html...), 200, `value="ip" selected`)
	if !isBlocked(t, address) || isBlocked(t, key) {
		t.Error("the label did not mean the address")
	}
	if want(t, s.post(block+"&kind=key"), 200); !isBlocked(t, key) {
		t.Error("the key cannot be reached")
	}
}

func TestALabelIsFoundWhenWithLookupRejectsTheWholeEntry(t *testing.T) {
	s := newSite(anyone, weiradmin.WithLookup(func(_ context.Context, c *weiradmin.Client) error {
		if c.ID != "ann" {
			return errors.New("no such customer")
		}
		return nil
	}))
	const lookUp = "action=lookup&limiter=by-user&id=user:"
	want(t, s.post(lookUp+"ann", html...), 200, "<code>user:ann</code>")
	want(t, s.post(lookUp+"ann"), 422, "no such customer")
	want(t, s.post(lookUp+"bob", html...), 422, "no such customer", `value="user:bob"`)
}

func TestItSaysWhenNothingWasOnRecord(t *testing.T) {
	for _, action := range []string{"lookup", "reset", "unblock", "block&for=1h"} {
		s := newSite(anyone)
		take(t, s.user.User("ann"), 1)
		form := "limiter=by-user&action=" + action
		want(t, s.post(form+"&id=anne"), 200, `"on_record":false`, "Nothing was on record for this client")
		w := s.post(form+"&id=ann&kind=key", html...)
		want(t, w, 200, "Nothing was on record for this client", "by-user limits by user id")
		wantNo(t, w, "Within its limit")
		w = s.post(form + "&id=ann")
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
	s := newSite(anyone)
	for _, c := range []struct {
		form, entry string
		stays       bool
	}{
		{"limiter=by-ip&for=1h&id=", "203.0.113.999", true},
		{"limiter=by-ip&for=1h&id=", "2001:db8:85a3::8a2e:370:733g", true},
		{"limiter=by-ip&for=1h&id=", "not-an-address", true},
		{"limiter=by-ip&for=1h&id=", "ann@example.com", true},
		{"limiter=by-header&kind=ip&for=1h&id=", "203.0.113", true},
		{"limiter=by-user&for=soon&id=", "cus_9f8e7d6c5b4a3210", true},
		{"limiter=by-user&id=ann&for=", "until next Tuesday", true},
		{"limiter=by-user&id=ann&for=", "0s", true},
		{"limiter=by-ip&for=1h&id=", "Bearer 9f8e7d6c5b4a3210", false},
		{"limiter=by-header&for=soon&id=", "short", false},
		{"limiter=by-header&kind=ip&for=1h&id=", "short", false},
		{"limiter=by-header&kind=user&for=1h&id=", "short", false},
	} {
		w := s.post("action=block&"+c.form+url.QueryEscape(c.entry), html...)
		if stays := strings.Contains(w.Body.String(), `value="`+c.entry+`"`); stays != c.stays || w.Code < 400 {
			t.Errorf("%s%s: status %d, and it stays: %v", c.form, c.entry, w.Code, stays)
		}
		wantNo(t, w, "weir:", "time:", "ParseAddr")
	}
}

func TestControlCharactersAreShownEscaped(t *testing.T) {
	const id = "a\x1b[2J\u202eb\u0085"
	s := newSite(anyone)
	s.Handler = weiradmin.New(s.limits, func(*http.Request) (string, error) { return id, nil },
		weiradmin.WithLogger(slog.New(slog.NewJSONHandler(s.log, nil))))
	take(t, s.user.User(id), 4)
	form := "action=block&for=1h&limiter=by-user&id=" + url.QueryEscape(id+"c")
	page := (&visitor{site: s}).submit(t, form)
	want(t, page, 200, `a\x1b[2J\u202eb\u0085c`, `a\x1b[2J\u202eb\u0085&#34;`)
	answer := s.post(form)
	want(t, answer, 200, `"client":"user:a\u001b[2J\u202eb\u0085c"`)
	seen := page.Body.String() + answer.Body.String() + send(s, "GET", "/", "").Body.String() + s.log.String()
	if strings.ContainsAny(seen, "\x1b\u202e\u0085") || !strings.Contains(s.log.String(), `a\\x1b[2J\\u202eb`) {
		t.Errorf("passed through: %q", seen)
	}
}

var listedClient = regexp.MustCompile(`(?s)<tbody>.*?<code>(.*?)</code>`)

func FuzzAClientCanBePastedAsItIsShown(f *testing.F) {
	for _, id := range []string{"ann", "user:ann", "ip:203.0.113.9", `"ann"`, `user:"ann"`, " ann ", "a\x1b\u202e", "\xff", `a\x1b`, "<Zoë>"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if id == "" || len(id) > 128 { // nobody, or shown in part
			return
		}
		s := newSite(anyone)
		take(t, s.user.User(id), 4)
		shown := htmltext.UnescapeString(listedClient.FindStringSubmatch(s.page().Body.String())[1])
		want(t, s.post("action=block&for=1h&limiter=by-user&id="+url.QueryEscape(shown), html...), 200)
		if !isBlocked(t, s.user.User(id)) {
			t.Errorf("%q is shown as %s, which does not block it", id, shown)
		}
	})
}
