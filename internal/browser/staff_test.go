package browser

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/chromedp"

	weiradmin "github.com/weir/weir/admin"
)

func press(action string) chromedp.Action[chromedp.Void] {
	return click(chromedp.CSS("button[value=" + action + "]"))
}

// enter types text in place of a field's, and presses Enter.
func enter(field chromedp.CSS, text string) chromedp.Action[chromedp.Void] {
	return chromedp.Steps(
		chromedp.Evaluate[chromedp.Void](fmt.Sprintf("document.querySelector(%q).value = ''", field)),
		chromedp.SendKeys(field, text+"\r"))
}

func find(entry string) chromedp.Action[chromedp.Void] { return enter("#find [name=id]", entry) }

// wantResult fails unless the outcome of a form has the focus, and says so.
func (b *tab) wantResult(text string) {
	b.t.Helper()
	const focused = "document.activeElement.matches('#result, #error') ? document.activeElement.innerText : ''"
	var got string
	// The focus moves when the page is first drawn.
	for deadline := time.Now().Add(10 * time.Second); got == "" && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		got = run(b, chromedp.Evaluate[string](focused))
	}
	if !strings.Contains(got, text) {
		b.t.Fatalf("the result in focus is %q, want %q", got, text)
	}
}

func (b *tab) wantNoSecret(secret string) {
	b.t.Helper()
	html := run(b, chromedp.OuterHTML(chromedp.CSS("html")))
	b.mu.Lock()
	defer b.mu.Unlock()
	if strings.Contains(html+fmt.Sprint(b.requests), secret) {
		b.t.Errorf("%s is on the page or in a URL", secret)
	}
}

// openList follows a link to the list, and reloads that until its figures have been read.
func (b *tab) openList(link chromedp.CSS) {
	b.t.Helper()
	b.load(200, click(link))
	for run(b, chromedp.Evaluate[bool]("document.body.innerText.includes('are being read')")) {
		b.load(200, chromedp.Reload())
	}
}

func TestADoubleClickAReloadAndBackMakeOneGrant(t *testing.T) {
	b, s := newTab(t), newService(t)
	var posts atomic.Int64
	arrived := make(chan struct{})
	page := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.admin.ServeHTTP(w, r)
		if r.Method == http.MethodPost && posts.Add(1) == 1 {
			close(arrived)
			<-r.Context().Done() // the answer is slow, until the second click hangs up
		}
	}))
	b.load(200, chromedp.Navigate(page+"/?user=77"))
	run(b, chromedp.SendKeys(chromedp.CSS("[name=amount]"), "7"))
	at := run(b, chromedp.Evaluate[[2]float64](`(button => {
		button.scrollIntoView();
		const box = button.getBoundingClientRect();
		return [box.x + 9, box.y + 9];
	})(document.querySelector('[value=grant]'))`))
	run(b, chromedp.MouseClickXY(at[0], at[1]))
	<-arrived
	b.load(200, chromedp.MouseClickXY(at[0], at[1]))
	b.wantResult("Granted 7")
	b.load(200, chromedp.Reload())
	b.load(200, chromedp.Navigate(page+"/?format=json"))
	b.load(200, chromedp.NavigateBack())
	if b.wantText("[aria-label=api]", "of 50,007 used"); posts.Load() != 2 {
		t.Errorf("two clicks sent %d forms", posts.Load())
	}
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
	b.load(200, find("77"))
	b.wantText("#client", "User")
}
