//go:build unix

package browser

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/weir/weir/internal/testenv"
)

const shopLimits = `
defaults: {trusted_proxies: 0, keys_file: keys.txt, store_timeout: 30s}
limiters:
  requests: {rate: 5/h, key: api_key}
  monthly: {rate: 4/calendar month, plans: {pro: "5/h, 20/calendar month in Asia/Tokyo"}, key: customer}
routes:
  /paid: [requests, monthly]
  /free: [requests]
`

// A shop is weir serve with customers, and a member of its staff.
type shop struct {
	*tab
	folder       folder
	weir         program
	public, page string
	client       *http.Client
	billed       time.Time // when the month of acme began
}

func TestStaffOfWeirServe(t *testing.T) {
	testenv.Program(t, "chromium")
	weir := filepath.Join(newFolder(t).path, "weir")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", weir, "../../cmd/weir").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	t.Run("SQLite", func(t *testing.T) {
		s := openShop(newFolder(t), weir, "")
		s.work()
	})
	t.Run("PostgreSQL behind nginx with TLS", func(t *testing.T) {
		f := newFolder(t)
		s := openShop(f, weir, f.startPostgres())
		s.page, s.client = f.startNginx(s.page)
		s.work()
	})
}

func openShop(f folder, weir, store string) *shop {
	tokyo := time.FixedZone("", 9*60*60)
	s := &shop{tab: newTab(f.t), folder: f, client: http.DefaultClient, billed: time.Now().In(tokyo).AddDate(0, 0, -3)}
	f.save("limits.yaml", shopLimits)
	s.saveKeys(s.billed)
	app := serve(f.t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	s.weir = f.start([]string{"WEIR_ADMIN_PASSWORD=sesame", "WEIR_STORE=" + store},
		weir, "serve", "-addr", "127.0.0.1:0", "-admin", "127.0.0.1:0", "-upstream", app, "limits.yaml")
	found := s.weir.await(`serving.* addr=(\S+).* admin=(\S+)`)
	s.public, s.page = "http://"+found[1], "http://"+found[2]+"/"
	return s
}

func (s *shop) saveKeys(birchBilled time.Time) {
	const day, second = "2006-01-02", "2006-01-02T15:04:05"
	s.folder.save("keys.txt", fmt.Sprintf(`sk-acme-1 pro customer=acme from=%[1]s
sk-acme-2 pro customer=acme from=%[1]s
sk-acme-old suspended customer=acme
sha256:%[2]x pro customer=birch from=%[3]s
sk-lone
`, s.billed.Format(day), sha256.Sum256([]byte("sk-birch")), birchBilled.Format(second)))
}

func (s *shop) get(url string, header ...string) (status int, body string) {
	s.t.Helper()
	r, err := http.NewRequest(http.MethodGet, url, nil)
	must(s.t, err)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	res, err := s.client.Do(r)
	must(s.t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	must(s.t, err)
	return res.StatusCode, string(text)
}

// call makes a request with the key for each status that it wants.
func (s *shop) call(path, key string, statuses ...int) {
	s.t.Helper()
	for _, want := range statuses {
		if got, _ := s.get(s.public+path, "X-Api-Key", key); got != want {
			s.t.Fatalf("%s with %s: status %d, want %d", path, key, got, want)
		}
	}
}

// twice takes a step that sends a form, and then sends that very form again, as a double click does.
func (s *shop) twice(step chromedp.Action[chromedp.Void]) {
	s.t.Helper()
	run(s.tab, chromedp.Evaluate[chromedp.Void](`addEventListener('submit', e => {
		sessionStorage.sent = JSON.stringify([...new FormData(e.target, e.submitter)]);
	})`))
	s.load(200, step)
	s.load(200, chromedp.Evaluate[chromedp.Void](`{
		const form = document.body.appendChild(Object.assign(document.createElement('form'), {method: 'post'}));
		for (const [name, value] of JSON.parse(sessionStorage.sent)) form.append(Object.assign(document.createElement('input'), {name, value}));
		form.submit();
	}`))
}

func (s *shop) wantLoggedOnce(text string) {
	s.t.Helper()
	if log := s.weir.output(); strings.Count(log, text) != 1 || strings.Contains(log, "sk-") {
		s.t.Errorf("a key is in the log, or %s is not there once: %s", text, log)
	}
}

func (s *shop) work() {
	s.call("/paid", "sk-birch", 200, 200)
	renewal := time.Now().In(s.billed.Location()).Add(time.Second)
	s.call("/paid", "sk-lone", 200, 200, 200)
	s.call("/paid", "sk-acme-1", 200, 200, 200, 200, 200, 429)
	s.answerPrompts("admin", "sesame")
	s.load(200, chromedp.Navigate(s.page))

	s.unthrottleAndGrant()
	s.listCustomers()
	s.resetAndBlock()
	s.findKeys()
	s.seeLastPeriod(renewal)
	s.wantNoSecret("sk-")
	s.wantOnly(s.page)
	s.guessPasswords()
}

func (s *shop) unthrottleAndGrant() {
	s.load(200, find("sk-acme-1"))
	s.wantText("#client", "acme", "Plan pro", "Being refused", "monthly: it has reached 5/h", "requests, key sha256:")
	s.wantText("[aria-label=monthly]", "5 of 20 used", "From "+s.billed.Format("2 Jan 2006")+" until", "(Asia/Tokyo)", "All replicas")
	s.twice(press("unthrottle"))
	s.wantResult("Unthrottled on monthly, requests.")
	s.wantText("[aria-label=monthly]", "5 of 20 used")
	s.wantText("#verdict", "Within the limits")
	s.call("/paid", "sk-acme-1", 200)

	s.twice(enter("[name=amount]", "10"))
	s.wantResult("Granted 10 on monthly")
	s.wantText("[aria-label=monthly]", "6 of 30 used", "Granted\n10")
	s.wantLoggedOnce("action=grant operator=admin customer=acme limiter=monthly client=user:acme amount=10")
	s.wantReadable("serve-customer")
}

func (s *shop) listCustomers() {
	s.openList("nav a[href*=customers]")
	s.wantText("#freshness", "Figures are from")
	s.wantText("tbody tr", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("sk-lone"))), "3 of 4", "75%")
	s.wantReadable("serve-list")
	s.wantNoSecret("sk-")
	s.openList("a[href$=used]")
	s.wantText("tbody tr", "acme", "6 of 30")
	link := run(s.tab, chromedp.Evaluate[string]("document.querySelector('a[href$=csv]').href"))
	if _, csv := s.get(strings.Replace(link, "//", "//admin:sesame@", 1)); !strings.Contains(csv, "\nacme,monthly,pro,"+s.billed.Format("2006-01-02")+"T00:00:00+09:00,") {
		s.t.Errorf("the CSV is %s", csv)
	}
	s.load(200, find("ACM"))
	s.wantText("#customers", "1 customer with")
	s.load(200, click("td a"))
}

// resetAndBlock uses only the keyboard.
func (s *shop) resetAndBlock() {
	run(s.tab, chromedp.SendKeys(chromedp.CSS("summary"), "\r"))
	s.wantText("details", "This wipes the 6 used on monthly")
	s.twice(chromedp.KeyEvent("\t\r"))
	s.wantResult("of which 6 had been used")
	s.wantText("[aria-label=monthly]", "0 of 20 used")
	s.wantLoggedOnce("action=reset")
	s.wantLoggedOnce("used 6, granted 10")

	s.load(200, enter("[name=for]", "1h"))
	s.wantResult("Blocked on monthly, requests for 1 h")
	s.call("/free", "sk-acme-2", 429)
	s.load(200, chromedp.KeyEvent("\t\t\r"))
	s.wantResult("Unblocked")
	s.call("/paid", "sk-acme-2", 200)
}

func (s *shop) findKeys() {
	s.call("/free", "sk-unlisted", 200)
	s.call("/paid", "sk-unlisted", 401)
	s.load(200, find("sk-unlisted"))
	s.wantText("[aria-label=requests]", "key is unknown", "limited by address, at 5/h")
	s.wantText("[aria-label=monthly]", "key is unknown", "401")
	s.wantNoSecret("sk-")

	s.load(200, find("sk-acme-old"))
	s.wantText("#client", "It belongs to acme", "monthly: it is suspended")

	// The file has only this key's digest, and it is typed once.
	s.load(200, find("sk-birch"))
	s.load(200, press("unthrottle"))
	s.wantResult("Unthrottled on monthly, requests.")
}

// seeLastPeriod moves a billing date to just after the customer's last request.
func (s *shop) seeLastPeriod(renewal time.Time) {
	time.Sleep(time.Until(renewal)) // the stores keep real time
	s.saveKeys(renewal)
	s.weir.await("reloaded")
	s.load(200, find("birch"))
	s.wantText("[aria-label=monthly]", "0 of 20 used", "Last period\n2")
}

func (s *shop) guessPasswords() {
	for range 20 {
		s.get(strings.Replace(s.page, "//", "//admin:guess@", 1), "Accept", "text/html", "Cookie", "weir_admin=asked")
	}
	s.load(429, chromedp.Reload())
}
