package docs_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirhttp "github.com/weir/weir/nethttp"
)

// A seller has one customer, Ann, on a plan that may change.
type seller struct {
	*testing.T
	tokens *weir.Limiter
	plan   weir.Rate
}

func newSeller(t *testing.T, plan weir.Rate) *seller {
	s, store := &seller{T: t, plan: plan}, new(weirtest.Store)
	planOf := func(_ context.Context, id string) (weir.Rate, error) {
		return map[string]weir.Rate{"ann": s.plan}[id], nil
	}
	tokens := weir.MustNew(weir.Deny(), weir.WithName("tokens"), weir.WithStore(store), weir.ByUser(),
		weir.WithRateLookup(planOf, time.Minute), weir.WithAnonymous(weir.Deny()), weir.WithMeter("tokens"))
	s.tokens = tokens
	return s
}

// ask makes a request that costs so much, and wants the status.
func (s *seller) ask(user string, cost, want int) {
	s.Helper()
	w := httptest.NewRecorder()
	weirhttp.Limit(s.tokens)(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		weir.Meter(r.Context(), "tokens", cost)
	})).ServeHTTP(w, weirhttp.SetUser(httptest.NewRequest(http.MethodPost, "/", nil), user))
	if w.Code != want {
		s.Errorf("%q at %v: got %d, want %d", user, s.plan, w.Code, want)
	}
}

func (s *seller) moveTo(plan weir.Rate) {
	s.plan = plan
	s.tokens.Client("ann").ForgetRate()
}

func TestATrialBecomesAPlanThatIsUpgraded(t *testing.T) {
	s := newSeller(t, weir.Total(1000))
	s.ask("", 1, http.StatusUnauthorized)
	s.ask("bob", 1, http.StatusTooManyRequests)
	s.ask("ann", 1000, http.StatusOK)
	s.ask("ann", 1, http.StatusTooManyRequests)
	firstBill := time.Now().Add(-time.Hour)
	s.moveTo(weir.Calendar(500, weir.Monthly, firstBill))
	s.ask("ann", 499, http.StatusOK)
	s.ask("ann", 1, http.StatusOK)
	s.ask("ann", 1, http.StatusTooManyRequests)
	s.moveTo(weir.Calendar(600, weir.Monthly, firstBill))
	s.ask("ann", 100, http.StatusOK)
	s.ask("ann", 1, http.StatusTooManyRequests)
}

func TestPrepaidCredit(t *testing.T) {
	s := newSeller(t, weir.Total(0))
	s.ask("ann", 1, http.StatusTooManyRequests)
	ctx, tokens := t.Context(), s.tokens
	payment := struct {
		ID, Customer string
		Tokens       int
	}{"pay-1", "ann", 500}
	var err error
	for range 2 {
		err = tokens.Client(payment.Customer).Grant(ctx, payment.Tokens, payment.ID)
		if err != nil {
			t.Fatal(err)
		}
	}
	s.ask("ann", 500, http.StatusOK)
	s.ask("ann", 1, http.StatusTooManyRequests)
}

func billOverage(ctx context.Context, tokens *weir.Limiter, id string, bill func(tokens int)) error {
	usage, err := tokens.Client(id).Usage(ctx)
	if err != nil {
		return err
	}
	overage := max(0, usage.Rates[0].Previous-5_000_000)
	bill(overage)
	return nil
}

func TestOverage(t *testing.T) {
	clock := weirtest.NewClock()
	firstBill := clock.Now()
	plan := weir.Calendar(5_000_000, weir.Monthly, firstBill).Soft()
	s := &seller{T: t, plan: plan.And(weir.Calendar(1_000_000, weir.Daily, firstBill))}
	s.tokens = weir.MustNew(s.plan, weir.WithName("tokens"), weir.WithStore(new(weirtest.Store)), weir.ByUser(),
		weir.WithMeter("tokens"), weir.WithClock(clock.Now))
	for range 7 {
		s.ask("ann", 1_000_000, http.StatusOK)
		s.ask("ann", 1, http.StatusTooManyRequests)
		clock.Advance(24 * time.Hour)
	}
	clock.Advance(25 * 24 * time.Hour)
	var billed int
	if err := billOverage(t.Context(), s.tokens, "ann", func(tokens int) { billed = tokens }); err != nil || billed != 2_000_000 {
		t.Errorf("billed %d with %v, want 2000000", billed, err)
	}
}
