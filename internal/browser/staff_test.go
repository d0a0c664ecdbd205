package browser

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/chromedp"

	weiradmin "github.com/weir/weir/admin"
)

func press(action string) chromedp.Action[chromedp.Void] {
	return click(chromedp.CSS("#client [value=" + action + "]"))
}

func blockFor(span string) chromedp.Action[chromedp.Void] {
	return chromedp.Steps(chromedp.SetValue(chromedp.CSS("[name=for]"), span), press("block"))
}

func (b *tab) wantField(name, want string) {
	b.t.Helper()
	if got := run(b, chromedp.Evaluate[string]("document.querySelector('#client [name="+name+"]').value")); got != want {
		b.t.Errorf("the field %s has %q, want %q", name, got, want)
	}
}

func TestAChangeIsMadeOnce(t *testing.T) {
	b, s := newTab(t), newService(t)
	var posts atomic.Int64
	base := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			posts.Add(1)
		}
		s.admin.ServeHTTP(w, r)
	}))
	b.load(200, chromedp.Navigate(base+"/admin/"))
	for i, change := range []chromedp.Action[chromedp.Void]{blockFor("1h"), press("reset")} {
		b.load(200, fill("api", "77"), change)
		b.wantText("#result", "user:77")
		b.load(200, chromedp.Reload())
		b.load(200, chromedp.Navigate(base+"/admin/?format=json"))
		b.load(200, chromedp.NavigateBack())
		b.wantText("h1", "Rate limits")
		if n := posts.Load(); n != int64(i+1) {
			t.Fatalf("%d changes were sent %d times", i+1, n)
		}
	}
}

func TestStaffBlockAndUnblockAPastedClient(t *testing.T) {
	b, s := newTab(t), newService(t)
	ann := s.api.User("ann")
	if d, err := ann.TryAcquire(t.Context(), 90); !d.Allowed {
		t.Fatal(d, err)
	}
	b.load(200, chromedp.Navigate(serve(t, s.admin)))

	b.load(400, fill("api", "user:ann"), blockFor("a while"))
	b.wantText("#error", "such as 15m")
	b.wantField("id", "ann")
	b.wantField("for", "a while")
	b.wantReadable("admin-mistake")

	b.load(200, fill("api", "user:ann"), blockFor("1d"))
	if take(t, ann, 1) != 0 {
		t.Error("ann is not blocked")
	}
	b.load(200, press("lookup"))
	b.wantText("#blocked", "blocked until", "in 1 d")
	b.wantReadable("admin-blocked")

	b.load(200, press("unblock"))
	b.wantText("#result", "Unblocked user:ann", "costs more than 10 is refused")
	b.wantText("#rates", "100/min", "90", "50000/calendar month", "49,910", "Resets in", "4 in flight", "In progress")
	if n := take(t, ann, 11); n != 10 {
		t.Errorf("%d allowed, of the 10 that were left", n)
	}

	b.load(200, fill("api", "user:user:ann"), blockFor("1d"))
	b.wantText("#result", "Blocked user:user:ann", "Nothing was on record")
	b.wantReadable("admin-unknown")

	take(t, s.api.User("a\x1b\u202eb"), 101)
	b.load(200, click("nav a:first-child"))
	const escaped = `user:"a\x1b\u202eb"`
	b.wantText(".limiters", escaped)
	b.load(200, fill("api", escaped+"\r"))
	b.wantText("#result", escaped, "Being refused")
}

// answerPrompts types each of the passwords in turn into the browser's sign-in box.
func (b *tab) answerPrompts(user string, passwords ...string) {
	b.t.Helper()
	// A listener must not wait for the browser. A call that fails leaves the page unloaded.
	b.check(chromedp.Listen(b.ctx, func(event any) {
		switch e := event.(type) {
		case *fetch.EventRequestPaused:
			go func() {
				_, _ = chromedp.Call(b.ctx, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: e.RequestID})
			}()
		case *fetch.EventAuthRequired:
			answer := &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseCancelAuth}
			if len(passwords) > 0 {
				answer = &fetch.AuthChallengeResponse{Response: fetch.AuthChallengeResponseResponseProvideCredentials, Username: user, Password: passwords[0]}
				passwords = passwords[1:]
			}
			go func() {
				_, _ = chromedp.Call(b.ctx, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: answer})
			}()
		}
	}))
	_, err := chromedp.Call(b.ctx, fetch.Enable, fetch.EnableParams{HandleAuthRequests: new(true)})
	b.check(err)
}

func TestAWrongPasswordIsNamedAndCanBeCorrected(t *testing.T) {
	b := newTab(t)
	page := serve(t, weiradmin.New(newService(t).limits, weiradmin.BasicAuth("support", "right")))
	b.answerPrompts("support", "wrong", "wrong again", "right")
	b.load(403, chromedp.Navigate(page+"/admin/"))
	b.wantText("#error", "password is wrong")
	b.wantReadable("admin-password")
	b.load(403, click("a"))
	b.load(200, click("a"))
	b.load(200, fill("api", "77\r"))
	b.wantText("#result", "user:77")
}
