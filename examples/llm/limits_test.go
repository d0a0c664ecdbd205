package main

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func TestRequestsAMinute(t *testing.T) {
	g := start(t, instant)
	for range 60 {
		g.spend("sk-acme-web", 3)
	}
	g.clock.Advance(20 * time.Second)
	g.wantRefusal(g.ask("sk-acme-web", 1), "40", "requests", "rate_limit_exceeded", "Rate limit reached for requests. Try again in 40s.")
	g.spend("sk-acme-batch", 3)
	g.clock.Advance(40 * time.Second)
	g.spend("sk-acme-web", 3)
}

func TestTokensAMinuteGoIntoDebt(t *testing.T) {
	g := start(t, instant)
	for range 3 {
		g.spend("sk-acme-web", 4000)
	}
	refused := g.ask("sk-acme-web", 1)
	g.wantRefusal(refused, "13", "tokens", "rate_limit_exceeded", "Rate limit reached for tokens. Try again in 12.72s.")
	g.wantHeaders(refused.Header, map[string]string{
		"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m12s", "x-ratelimit-remaining-requests": "57",
	})
	g.clock.Advance(13 * time.Second)
	g.spend("sk-acme-web", 3)
}

func TestHeadersShowTheEstimate(t *testing.T) {
	g := start(t, instant)
	g.wantHeaders(g.spend("sk-acme-web", 1000), map[string]string{
		"x-ratelimit-limit-requests": "60", "x-ratelimit-remaining-requests": "59", "x-ratelimit-reset-requests": "1m0s",
		"x-ratelimit-limit-tokens": "10000", "x-ratelimit-remaining-tokens": "9880", "x-ratelimit-reset-tokens": "720ms",
		"X-RateLimit-Limit": "",
	})
	g.wantHeaders(g.spend("sk-acme-web", 3), map[string]string{"x-ratelimit-remaining-tokens": "8880"})
}

func TestFourStreams(t *testing.T) {
	g := start(t, stalling(nil))
	first := g.stream("sk-acme-web", 1)
	for range 3 {
		g.stream("sk-acme-web", 1)
	}
	refused := g.ask("sk-acme-web", 1)
	g.wantRefusal(refused, "1", "requests", "rate_limit_exceeded", "At most 4 requests may be open at once.")
	g.wantHeaders(refused.Header, map[string]string{"x-ratelimit-limit-requests": "60", "x-ratelimit-remaining-requests": "56"})
	g.wantUsed("sk-acme-web", map[string]int{"streams": 4, "requests": 4, "budget": 480})
	g.stream("sk-acme-batch", 1)

	first.Body.Close()
	<-g.hungUp
	g.stream("sk-acme-web", 1)
}

func TestAHangUpPaysForWhatWasMade(t *testing.T) {
	g := start(t, stalling(nil))
	g.stream("sk-acme-web", 2998).Body.Close()
	<-g.hungUp
	g.wantUsed("sk-acme-web", map[string]int{"streams": 0, "tokens": 3000, "budget": 3000, "organisation": 3000})
}

func (g gateway) wantNoBudget(secret string, wait time.Duration) {
	g.Helper()
	g.wantRefusal(g.ask(secret, 1), strconv.Itoa(int(wait.Seconds())), "insufficient_quota", "insufficient_quota",
		"The monthly budget of this key or its organisation is used up. See GET /usage.")
}

func TestABudgetReturnsOnTheBillingDate(t *testing.T) {
	g := start(t, instant)
	g.spend("sk-trial-one", 1000)
	g.wantNoBudget("sk-trial-one", 5*24*time.Hour)
	g.advanceTo(date(time.February, 15, 0).Add(-time.Second))
	g.wantNoBudget("sk-trial-one", time.Second)
	g.clock.Advance(time.Second)
	g.spend("sk-trial-one", 3)
	g.wantUsed("sk-trial-one", map[string]int{"budget": 3, "organisation": 3})
}

func TestAnOrganisationsKeysShareItsBudget(t *testing.T) {
	g := start(t, instant)
	g.spend("sk-trial-one", 800)
	g.spend("sk-trial-two", 800)
	g.wantNoBudget("sk-trial-two", 5*24*time.Hour)
	g.wantUsed("sk-trial-two", map[string]int{"requests": 1, "streams": 0, "tokens": 800, "budget": 800, "organisation": 1600})
	g.spend("sk-acme-web", 3)
}

func TestARequestThatCanNeverFit(t *testing.T) {
	g := start(t, instant)
	response := g.open(http.MethodPost, chatPath, "sk-trial-one", prompt(1, false)+strings.Repeat(" ", 4000))
	g.wantRefusal(response, "", "tokens", "rate_limit_exceeded", "The request is too large for a limit of 1000 tokens.")
}

func TestUsageFollowsEachCustomersMonth(t *testing.T) {
	g := start(t, instant)
	g.spend("sk-acme-web", 500)
	g.spend("sk-acme-batch", 200)
	report := g.usage("sk-acme-web")
	for name, want := range map[string]standing{
		"requests":     {60, 1, 59, g.clock.Now().Add(time.Minute).UTC()},
		"budget":       {4_000_000, 500, 3_999_500, date(time.February, 28, 9)},
		"organisation": {5_000_000, 700, 4_999_300, date(time.February, 28, 9)},
	} {
		if report[name] != want {
			t.Errorf("%s: got %+v, want %+v", name, report[name], want)
		}
	}
	g.advanceTo(date(time.February, 28, 9))
	if got, want := g.usage("sk-acme-web")["budget"], (standing{4_000_000, 0, 4_000_000, date(time.March, 31, 9)}); got != want {
		t.Errorf("in the next month: got %+v, want %+v", got, want)
	}
}

func TestAnOutageAdmitsNobodyAndLosesNoTokens(t *testing.T) {
	store := new(weirtest.Store)
	g := start(t, stalling(nil), weir.WithStore(store), weir.WithStoreTimeout(time.Minute))
	stream := g.stream("sk-trial-one", 598)
	store.Fail(weir.ErrNotApplied)
	for _, response := range []*http.Response{g.ask("sk-trial-one", 1), g.open(http.MethodGet, "/usage", "sk-trial-one", "")} {
		if got := g.finish(response, http.StatusServiceUnavailable); !strings.Contains(got, `"type":"server_error"`) {
			t.Errorf("got %s", got)
		}
	}
	stream.Body.Close()
	<-g.hungUp

	store.Fail(nil)
	if err := g.limits.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	replica := start(t, instant, weir.WithStore(store), weir.WithStoreTimeout(time.Minute))
	replica.wantUsed("sk-trial-one", map[string]int{"budget": 600, "organisation": 600, "streams": 0})
}
