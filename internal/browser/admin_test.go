package browser

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/labstack/echo/v4"

	weiradmin "github.com/weir/weir/admin"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

const apiKey = "sk_test_not_for_display"

var customers = []weiradmin.Customer{
	{ID: "4821", Name: "Acme Ltd", Plan: "pro"}, {ID: "77", Name: "Birch & Co", Plan: "pro"}, {ID: "1000", Name: "Cedar Labs", Plan: "pro"},
	{ID: "1001", Name: strings.Repeat("long", 30) + "<img src=x>", Plan: strings.Repeat("plan", 9)},
}

// A service has had ten minutes of simulated traffic.
type service struct {
	admin        http.Handler
	limits       *weir.Registry
	api, partner *weir.Limiter
}

func newService(t *testing.T) service {
	clock, quiet := weirtest.NewClock(), slog.New(slog.DiscardHandler)
	limits := weir.NewRegistry(weir.WithClock(clock.Now), weir.WithLogger(quiet), weir.WithProduction(true), weir.WithTrustedProxies(1),
		weir.WithoutFindings("calendar-in-memory"))
	plan := weir.Window(100, time.Minute).And(weir.Calendar(50_000, weir.Monthly, time.Time{})).And(weir.InFlight(4))
	s := service{
		limits:  limits,
		api:     limits.For("api").Rate(plan).ByUser().MustRegister(),
		partner: limits.For("partner").Limit(120).ByAPIKey("X-Api-Key").With(weir.WithShadow()).MustRegister(),
		admin: weiradmin.New(limits, func(*http.Request) (string, error) { return "tester", nil },
			weiradmin.WithClock(clock.Now), weiradmin.WithLogger(quiet), weiradmin.WithCustomers(func(context.Context) ([]weiradmin.Customer, error) {
				return customers, nil
			})),
	}
	login := limits.For("login-ip").Limit(20).MustRegister()
	tokens := limits.For("tokens").Rate(weir.Calendar(5_000_000, weir.Monthly, time.Time{})).ByUser().With(weir.WithMeter("tokens")).MustRegister()
	for _, month := range [][2]int{{41_377, 3_912_040}, {18_204, 4_781_300}} {
		clock.Advance(31 * 24 * time.Hour)
		if err := errors.Join(s.api.User("4821").Spend(t.Context(), month[0]), tokens.User("4821").Spend(t.Context(), month[1])); err != nil {
			t.Fatal(err)
		}
	}
	clock.Advance(17 * 24 * time.Hour)
	for step := range 60 {
		clock.Advance(10 * time.Second)
		wave := 1 + math.Sin(float64(step)/5)
		for i := range 8 {
			take(t, s.api.User(fmt.Sprint(1000+i)), 6+int(wave*3)+(step+i)%2)
			take(t, login.IP(netip.AddrFrom4([4]byte{198, 51, 100, byte(i)})), 1+step*i%3)
		}
		take(t, s.api.User("4821"), max(0, step-35)*3)
		take(t, s.api.User("77"), int(wave*10))
		take(t, s.partner.Header(apiKey), 8+int(wave*11))
		take(t, s.partner.Header("another"), 15+step%4)
		if step > 20 && step < 33 {
			take(t, login.IP(netip.MustParseAddr("203.0.113.9")), 25+step%7)
			take(t, login.IP(netip.MustParseAddr("2001:db8::1")), 6)
		}
	}
	return s
}

func take(t *testing.T, a weir.Actor, times int) (allowed int) {
	for range times {
		if d, _ := a.Take(t.Context(), 1); d.Allowed {
			allowed++
		}
	}
	return allowed
}

func serve(t *testing.T, h http.Handler) (url string) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func TestStaffHelpTheCustomersThatAProgramNames(t *testing.T) {
	b, s := newTab(t), newService(t)
	page := serve(t, s.admin) + "/admin"
	b.load(200, chromedp.Navigate(page))
	b.wantReadable("admin-traffic")

	b.load(200, click(`td a[href$="4821"]`))
	b.wantText("#client", "Acme Ltd", "Plan pro", "Being refused", "api: it has reached 100/min")
	b.load(200, enter("[aria-label=tokens] [name=amount]", "500k"))
	b.wantText("[aria-label=tokens]", "4,781,300 of 5,500,000", "3,912,040")
	b.wantReadable("admin") // the picture in the docs
	b.load(200, press("unthrottle"))
	if n := take(t, s.api.User("4821"), 1); n != 1 {
		t.Error("refused after Unthrottle")
	}

	b.load(200, find("birch & co"))
	b.load(400, enter("[name=for]", "a while"))
	b.wantResult("such as 15m")
	b.load(200, enter("[name=for]", "1d"))
	b.wantText("#verdict", "blocked until", "in 1 d")
	run(b, click("summary"))
	b.wantReadable("admin-blocked")

	b.load(200, find(apiKey))
	b.wantText("[aria-label=partner]", "120/min", "shadow mode")
	b.wantNoSecret(apiKey)

	b.openList("nav a[href*=customers]")
	b.wantText("tbody", "Acme Ltd", "long<img src=x>")
	b.wantReadable("admin-list")
	b.wantOnly(page)
}

func TestTheAdminPageIsReadableAtItsWorst(t *testing.T) {
	b := newTab(t)
	s, store := newService(t), new(weirtest.Store)
	long := strings.Repeat("long", 30) + "<img src=x>"
	take(t, s.limits.For(long).Limit(1).ByUser().MustRegister().User("<img src=x>"+long), 2)
	store.Fail(errors.New("connection refused"))
	take(t, s.limits.For("billing").ByUser().With(weir.WithStore(store), weir.WithFailure(weir.FailClosed)).MustRegister().User("1"), 5)

	page := serve(t, s.admin) + "/"
	b.load(200, chromedp.Navigate(page))
	b.wantText(".limiters", "Store failing", "<img src=x>long")
	b.wantReadable("admin-outage")
	b.load(200, find("1001"))
	b.wantText("#verdict", "Not known")
	b.load(503, enter("[name=for]", "1h"))
	b.wantResult("billing: The shared store did not confirm")
	b.wantReadable("admin-outage-client")
	b.wantOnly(page)
}

func TestFormsAndLinksWorkUnderAnyRouter(t *testing.T) {
	b := newTab(t)
	admin := newService(t).admin
	gin.SetMode(gin.TestMode)
	onGin, onEcho, onChi, mux := gin.New(), echo.New(), chi.NewRouter(), http.NewServeMux()
	onGin.Any("/gin/limits", gin.WrapH(admin))
	onEcho.Any("/echo/limits", echo.WrapHandler(admin))
	onChi.Mount("/chi/limits", admin)
	mux.Handle("/gin/", onGin)
	mux.Handle("/echo/", onEcho)
	mux.Handle("/chi/", onChi)
	mux.Handle("/stripped/", http.StripPrefix("/stripped/", admin))
	base := serve(t, mux)

	for _, path := range []string{"/gin/limits", "/echo/limits", "/chi/limits", "/chi/limits/", "/stripped/"} {
		b.load(200, chromedp.Navigate(base+path))
		b.load(200, find("77"))
		b.load(200, enter("[name=for]", "1h"))
		b.wantResult("Blocked")
		b.load(200, click("nav a:first-child"))
		b.load(200, click("nav a:last-child"))
		b.wantText("body", `"limiters"`)
		b.wantOnly(base + path)
	}
}

func TestAnotherOriginCanLinkButNotPost(t *testing.T) {
	b := newTab(t)
	s := newService(t)
	page := serve(t, s.admin)
	other := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="%[1]s">link</a><form method="post" action="%[1]s">
			<input name="limiter" value="api"><input name="id" value="4821"><button name="action" value="reset">go</button></form>`, page)
	}))
	b.load(200, chromedp.Navigate(other))
	b.load(403, click("button"))
	if n := take(t, s.api.User("4821"), 1); n != 0 {
		t.Error("the client was reset")
	}
	b.load(200, chromedp.Navigate(other))
	b.load(200, click("a"))
	b.wantText("h1", "Rate limits")
}
