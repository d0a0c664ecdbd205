package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/account"
	"github.com/weir/weir/core/internal/breaker"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/ledger"
)

const sweepEvery = time.Hour

var errNoRoom = errors.New("the store is failing, and the backlog has no room for another client")

// account returns the client's. It makes none for a mere look, or for a call that names no quota.
func (s *shared) account(key *subject, call *Call) *account.Account {
	if key.account == nil {
		var client func() account.Client
		if plan := call.Op.Plan; !call.Quiet && plan != nil && plan.Quotas != nil {
			client = func() account.Client {
				s.keepSweeping()
				return account.Client{
					Digest: key.client().Digest, Name: key.LogName(), Known: call.Op.Known, MaxKnown: s.settings.Load().MaxKeys,
					Unsure: s.stamp() == s.cleared.Load(), // or its first charge would be dated before the Clear
				}
			}
		}
		key.account = s.accounts.Hold(key.Hash(), client)
	}
	return key.account
}

// keepSweeping starts the sweeps of the accounts, which go on until there are none.
func (s *shared) keepSweeping() {
	if !s.sweeping.Swap(true) {
		clock.After(sweepEvery, s, (*shared).sweep)
	}
}

func (s *shared) sweep() {
	if s.sweeping.Store(false); s.accounts.Sweep(s.stamp()) {
		s.keepSweeping()
	}
}

func (s *shared) release(key *subject) {
	if key.account != nil {
		s.accounts.Release(key.account)
	}
}

func (l *link) stamp() int64 {
	l.clock.Calibrate()
	return max(l.clock.Now().Wall/int64(time.Millisecond), l.cleared.Load())
}

// owe keeps what a Settle that cannot be sent does to quotas.
func (s *shared) owe(key *subject, call *Call) {
	if op := &call.Op; op.Verb == driver.Settle && op.Amount != 0 {
		call.Result.Stamp = s.account(key, call).Owe(op.Plan, op.Stamp, op.Amount, s.stamp())
	}
}

// post is send for any Op: one that touches the ledger goes through the client's account.
func (s *shared) post(ctx context.Context, key *subject, call *Call) bool {
	op, client := &call.Op, key.client().Digest
	if !op.Touches() || s.account(key, call) == nil {
		return s.send(ctx, client, call)
	}
	if s.open(client) {
		s.turnAway(call, breaker.ErrOpen)
		s.owe(key, call)
		return false
	}
	op.Plan = cmp.Or(op.Plan, noRules)
	e := &errand{ctx: ctx, link: &s.link, client: client, verb: op.Verb, failures: call.Failures}
	result, err := key.account.Do(e, *op)
	if err != nil && e.failures == call.Failures { // it was another call's failure
		s.turnAway(call, err)
	} else {
		call.Failures = e.failures
	}
	call.Result, call.StoreTime, call.sent = result, call.StoreTime+e.storeTime, e.sent
	return err == nil
}

// An errand is the account.Link of one Call.
type errand struct {
	ctx    context.Context
	link   *link
	client clientkey.Digest
	verb   driver.Verb // of the Call's own Op

	// As in a Call.
	failures  *Failure
	storeTime time.Duration
	sent      bool
}

func (e *errand) Send(op driver.Op) (driver.Result, error) { return e.sendTo(e.client, op) }

func (e *errand) sendTo(client clientkey.Digest, op driver.Op) (driver.Result, error) {
	step := Call{Op: op, Failures: e.failures}
	answered := e.link.send(e.ctx, client, &step)
	e.failures, e.storeTime = step.Failures, e.storeTime+step.StoreTime
	switch {
	case answered:
		return step.Result, nil
	case !step.sent:
		return step.Result, fmt.Errorf("%w (%w)", step.Failures.Err, driver.ErrNotApplied)
	}
	e.sent = op.Verb == e.verb
	return step.Result, step.Failures.Err
}

func (e *errand) Cleared() (int64, error) {
	result, err := e.sendTo(clearMark, driver.Op{Verb: driver.Peek, Plan: markPlan, Cost: 1, Report: true})
	var l ledger.Ledger
	_ = l.Decode(result.Ledger) // send has checked it
	return l.Mark, err
}

func (e *errand) Wait(done <-chan struct{}) {
	start := time.Now()
	<-done
	e.storeTime += time.Since(start)
}

func (e *errand) Now() int64  { return e.link.stamp() }
func (*errand) NewID() uint64 { return rand.Uint64() | 1 }

var (
	noRules = driver.NewPlan()
	// markPlan keeps the mark of a Clear for as long as any quota lasts.
	markPlan = driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Total, Limit: 1}})
)

// markCleared ends a Clear so that no replica takes it for a loss, and undoes it. The mark
// comes after the clients have gone, since a Clear that fails must void nothing. Those that
// were put back meanwhile go once more.
func (s *shared) markCleared(ctx context.Context) error {
	call := Call{Op: driver.Op{Verb: driver.Reset, Plan: markPlan}}
	if !s.send(ctx, clearMark, &call) {
		return call.Failures.Err
	}
	s.cleared.Store(call.Result.Stamp)
	for _, a := range s.accounts.All() {
		a.Void(call.Result.Stamp)
	}
	return s.panel.Await(ctx, s.remote.clear)
}
