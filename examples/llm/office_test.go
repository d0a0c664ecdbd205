package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

func (g gateway) wantPage(path, want string) {
	g.Helper()
	if got := g.finish(g.open(http.MethodGet, path, officeSecret, ""), http.StatusOK); got != want {
		g.Errorf("%s: got %q, want %q", path, got, want)
	}
}

func (g gateway) pay(payment string, status int) {
	g.Helper()
	g.finish(g.open(http.MethodPost, "/office/payments", officeSecret, payment), status)
}

func TestInvoicesAndTheHeaviestCustomers(t *testing.T) {
	g := start(t, instant)
	g.wantPage("/office/heaviest", "")
	g.spend("sk-acme-web", 500)
	g.spend("sk-acme-batch", 200)
	g.spend("sk-trial-one", 900)
	g.wantPage("/office/invoices/acme", "acme, 2031-01-31 to 2031-02-28: 700 tokens used, 0 topped up\n")
	g.wantPage("/office/heaviest", "trial 900\nacme 700\n")
	g.advanceTo(date(time.February, 28, 9))
	g.spend("sk-acme-web", 300)
	g.wantPage("/office/invoices/acme", "acme, 2031-02-28 to 2031-03-31: 300 tokens used, 0 topped up\n")
	g.wantPage("/office/heaviest", "acme 1000\ntrial 900\n")
	g.finish(g.open(http.MethodGet, "/office/invoices/nobody", officeSecret, ""), http.StatusNotFound)
	g.finish(g.open(http.MethodGet, "/office/heaviest", "sk-acme-web", ""), http.StatusUnauthorized)
}

func TestOneNoticeAmongReplicas(t *testing.T) {
	shared := []weir.Option{weir.WithStore(new(weirtest.Store)), weir.WithStoreTimeout(time.Minute)}
	one, two := start(t, instant, shared...), start(t, instant, shared...)
	notices := func() int { return strings.Count(one.log.String()+two.log.String(), "80%") }
	one.spend("sk-trial-one", 900)
	if notices() != 0 {
		t.Errorf("%d notices at 60%%", notices())
	}
	two.spend("sk-trial-two", 300)
	one.spend("sk-trial-two", 50)
	two.spend("sk-trial-two", 50)
	if notices() != 1 {
		t.Errorf("%d notices past 80%%, want 1", notices())
	}
}

func TestAPaymentThatIsDeliveredTwiceCountsOnce(t *testing.T) {
	const payment = `{"id":"pay-1","customer":"trial","tokens":500}`
	g := start(t, instant)
	g.spend("sk-trial-one", 800)
	g.spend("sk-trial-two", 700)
	g.wantNoBudget("sk-trial-two", 5*24*time.Hour)
	g.pay(payment, http.StatusOK)
	g.pay(payment, http.StatusOK)
	g.pay(`{"customer":"trial","tokens":500}`, http.StatusBadRequest)
	g.pay(`{"id":"pay-2","customer":"nobody","tokens":500}`, http.StatusInternalServerError)
	g.spend("sk-trial-two", 100)
	if got := g.usage("sk-trial-two")["organisation"].Limit; got != 2000 {
		t.Errorf("the limit is %d, want 2000", got)
	}
	g.wantPage("/office/invoices/trial", "trial, 2031-01-15 to 2031-02-15: 1600 tokens used, 500 topped up\n")
}

func TestTheInvoiceEqualsTheCountAfterAnOutage(t *testing.T) {
	const payment = `{"id":"pay-1","customer":"acme","tokens":500}`
	// After the second, the gateway cannot tell whether the store has had a charge.
	for _, failure := range []error{weir.ErrNotApplied, http.ErrHandlerTimeout} {
		store, release := new(weirtest.Store), make(chan struct{})
		shared := []weir.Option{weir.WithStore(store), weir.WithStoreTimeout(time.Minute)}
		g := start(t, stalling(release), shared...)
		dear, cheap, abandoned := g.stream("sk-acme-web", 998), g.stream("sk-acme-batch", 8), g.stream("sk-acme-web", 298)

		store.Fail(failure)
		g.finish(g.ask("sk-acme-web", 1), http.StatusServiceUnavailable)
		g.pay(payment, http.StatusServiceUnavailable)
		abandoned.Body.Close()
		<-g.hungUp
		close(release)
		g.finish(dear, http.StatusOK)
		g.finish(cheap, http.StatusOK)

		store.Fail(nil)
		if err := g.limits.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
		g.pay(payment, http.StatusOK)
		g.spend("sk-acme-web", 40)
		start(t, instant, shared...).wantUsed("sk-acme-web", map[string]int{"organisation": 1350})
		g.wantPage("/office/invoices/acme", "acme, 2031-01-31 to 2031-02-28: 1350 tokens used, 500 topped up\n")
	}
}
