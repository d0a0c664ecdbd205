package backend

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/account"
	"github.com/weir/weir/core/internal/backlog"
	"github.com/weir/weir/core/internal/breaker"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/clock"
	"github.com/weir/weir/core/internal/ledger"
)

// A remote is one limiter's part of a shared store. It must not refer to the
// limiter, since the store's probes keep it.
type remote struct {
	store   driver.Store
	limiter string
}

// clearMark is the client whose ledger has the mark of the limiter's last Clear.
var clearMark = clientkey.Digest{0: 0xff}

func (r remote) key(client clientkey.Digest) driver.Key {
	if client == clearMark { // it is another limiter's, so that it outlasts the Clear
		return driver.Key{Limiter: r.limiter + " (cleared)", Client: client}
	}
	return driver.Key{Limiter: r.limiter, Client: client}
}

// apply checks of the answer what its readers rely on.
func (r remote) apply(ctx context.Context, client clientkey.Digest, op driver.Op) (driver.Result, error) {
	result, err := r.store.Apply(ctx, r.key(client), op)
	if err == nil && new(ledger.Ledger).Decode(result.Ledger) != nil {
		err = fmt.Errorf("%w: %w", driver.ErrClientState, ledger.ErrEncoding)
	}
	if err != nil || result.Status != driver.Applied || op.Verb > driver.Peek {
		return result, err
	}
	if rules := len(op.Plan.Rules); result.Rule < 0 || result.Rule >= max(rules, 1) || op.Report && len(result.Usage) != rules {
		err = fmt.Errorf("the store answered for rule %d, with the usage of %d, of %d rules", result.Rule, len(result.Usage), rules)
	}
	return result, err
}

func (r remote) clear(ctx context.Context) error { return r.store.Clear(ctx, r.limiter) }

// server names the server that has the client, if the store tells.
func (r remote) server(client clientkey.Digest) (name string, tells bool) {
	sharded, tells := r.store.(driver.ShardedStore)
	if tells {
		name = sharded.Server(r.key(client))
	}
	return name, tells
}

// A Failure is a call that the store did not answer. It never changes.
type Failure struct {
	Err error

	panel   *breaker.Panel // nil if no time was lost on it
	server  string
	earlier *Failure // of the same request
}

// on returns the failure, among f and those before it, of waiting for a server.
func (f *Failure) on(panel *breaker.Panel, server string) *Failure {
	for f != nil && (f.panel != panel || f.server != server) {
		f = f.earlier
	}
	return f
}

// A subject is the client of one Call. Its digest is taken once at most, and not at
// all for a refusal that is repeated.
type subject struct {
	clientkey.Key
	digest   clientkey.Digest
	digested bool
	account  *account.Account // held, or nil
}

func (s *subject) client() backlog.Client {
	if !s.digested {
		s.digest, s.digested = s.Digest(), true
	}
	return backlog.Client{Hash: s.Hash(), Digest: s.digest}
}

// A link is one limiter's way to its store.
type link struct {
	remote      remote
	panel       *breaker.Panel
	clock       *clock.Clock
	settings    atomic.Pointer[Settings]
	errors      atomic.Uint64 // calls that failed, not counting those that were never made
	cleared     atomic.Int64  // the mark of this process's last Clear
	toldOfState atomic.Bool   // an ErrClientState has been logged
}

func (l *link) log(message string, attributes ...slog.Attr) {
	settings := l.settings.Load()
	breaker.Log(settings.Logger(), slog.LevelError, message, append(slices.Clip(settings.Attributes), attributes...)...)
}

// now is the zero Time unless the limiter was given a clock.
func (l *link) now() time.Time {
	if l.clock.Given() {
		return time.Unix(0, l.clock.Now().Wall)
	}
	return time.Time{}
}

func (l *link) circuit(client clientkey.Digest) breaker.Circuit {
	server, _ := l.remote.server(client)
	return breaker.Circuit{Server: server, Timeout: l.settings.Load().Timeout}
}

// open reports whether calls for the client are being turned away.
func (l *link) open(client clientkey.Digest) bool {
	return l.panel.Troubled() && l.panel.Open(l.circuit(client))
}

// send performs call.Op in the store, unless the client's server is known to
// be failing. It reports false, with call.Failures set, if there is no answer.
func (l *link) send(ctx context.Context, client clientkey.Digest, call *Call) bool {
	if l.open(client) {
		l.turnAway(call, breaker.ErrOpen)
		return false
	}
	now := l.now()
	if call.Failures != nil {
		circuit := l.circuit(client)
		if earlier := call.Failures.on(l.panel, circuit.Server); earlier != nil {
			l.fail(circuit, client, now, earlier.Err)
			l.turnAway(call, earlier.Err)
			return false
		}
	}

	// The store may outlive this call, so it shares no memory with the caller.
	exchange, remote, start := &Call{Op: call.Op}, l.remote, time.Now()
	exchange.Op.Now = now
	err := l.panel.Run(ctx, l.settings.Load().Timeout, func(ctx context.Context) (err error) {
		exchange.Result, err = remote.apply(ctx, client, exchange.Op)
		return err
	})
	call.StoreTime += time.Since(start)
	if err == nil {
		if call.Result = exchange.Result; l.panel.Troubled() {
			l.panel.Succeeded(l.circuit(client))
		}
		return true
	}
	if errors.Is(err, driver.ErrClientState) { // no outage, and sending it again would not help
		l.errors.Add(1)
		if call.Failures, call.sent = (&Failure{Err: err, earlier: call.Failures}), true; !l.toldOfState.Swap(true) {
			l.log("weir: the store cannot use a client's state, so the failure policy decides for that client", slog.Any("error", err))
		}
		return false
	}
	circuit := l.circuit(client)
	l.fail(circuit, client, now, err)
	l.turnAway(call, err)
	call.Failures.panel, call.Failures.server = l.panel, circuit.Server
	call.sent = !errors.Is(err, driver.ErrNotApplied) && !errors.Is(err, breaker.ErrOpen)
	return false
}

func (call *Call) errUnless(answered bool) error {
	if answered {
		return nil
	}
	return call.Failures.Err
}

// turnAway notes that call has failed.
func (l *link) turnAway(call *Call, err error) {
	call.Failures = &Failure{Err: err, earlier: call.Failures}
	settings := l.settings.Load()
	l.panel.Report(settings.Logger(), settings.Attributes)
}

func (l *link) fail(circuit breaker.Circuit, client clientkey.Digest, now time.Time, err error) {
	l.errors.Add(1)
	p := prober{l.remote, circuit.Server, now, time.Now()}
	if _, tells := l.remote.server(client); tells {
		l.panel.Failed(circuit, err, p.write)
	} else {
		// Only the key that failed is known to be on whatever has failed.
		l.panel.Failed(circuit, err, func(ctx context.Context) error { return p.apply(ctx, client, driver.Peek) }, p.write)
	}
}

// probePlan never refuses, so that a probe always writes, and soon expires.
var probePlan = driver.NewPlan(driver.Rule{Terms: driver.Terms{Kind: driver.Window, Limit: driver.MaxCount, Per: int64(time.Millisecond)}})

// maxProbeKeys are enough to meet each server of a store that has hundreds.
const maxProbeKeys = 4096

// A prober checks on one server.
type prober struct {
	remote remote
	server string
	given  time.Time // by a given clock, at the real time failed; or zero
	failed time.Time
}

// write charges a key that no client has, since a store may fail only writes.
// If no key is on the server any more, as after a failover, nobody needs it.
func (p prober) write(ctx context.Context) error {
	var client clientkey.Digest
	for number := range uint32(maxProbeKeys) {
		binary.BigEndian.PutUint32(client[12:], number)
		if server, _ := p.remote.server(client); server == p.server {
			return p.apply(ctx, client, driver.Take)
		}
	}
	return nil
}

func (p prober) apply(ctx context.Context, client clientkey.Digest, verb driver.Verb) error {
	now := p.given
	if !now.IsZero() && verb == driver.Take {
		now = now.Add(time.Since(p.failed))
	}
	_, err := p.remote.apply(ctx, client, driver.Op{Verb: verb, Now: now, Plan: probePlan, Cost: 1})
	if errors.Is(err, driver.ErrClientState) {
		return nil
	}
	return err
}
