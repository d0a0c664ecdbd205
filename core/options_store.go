package weir

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/weir/weir/core/internal/breaker"
)

// WithStore keeps quota in a store that other processes share, instead of in
// memory. The limiter needs a name; those of one name share a budget.
func WithStore(store Store) Option {
	panel := breaker.PanelOf(store)
	return func(s *settings) error {
		if v := reflect.ValueOf(store); store == nil || v.Kind() == reflect.Pointer && v.IsNil() {
			return errors.New("WithStore: the store is nil; leave the option out to limit in memory")
		}
		s.store, s.panel = store, panel
		return nil
	}
}

// WithFailure says what to do while the store is failing. The default is [FailLocal].
func WithFailure(policy FailurePolicy) Option {
	return func(s *settings) error {
		if policy < FailLocal || policy > FailClosed {
			return fmt.Errorf("WithFailure(%d): not FailLocal, FailOpen or FailClosed", int(policy))
		}
		s.failure = policy
		return nil
	}
}

// WithStoreTimeout bounds the wait for the store, whatever its client's own
// settings. The default is 100 ms, or what a [TimedStore] asks for: one second
// for SQL. It starts again with each step of making a connection, and does not
// count up to ten times as long in which this process had no processor to read
// the answer.
func WithStoreTimeout(d time.Duration) Option {
	return func(s *settings) error {
		if d <= 0 {
			return fmt.Errorf("WithStoreTimeout(%v): the timeout must be above zero", d)
		}
		s.storeTimeout = d
		return checkUnit("WithStoreTimeout", d)
	}
}

// WithMaxKeys caps the clients held in memory; the default is 1,048,576. At
// the cap a newcomer evicts a client that has spent little of its limit, who
// then starts afresh. The newest tenth are spared, and so are the quotas of users,
// known keys and looked-up clients, up to a million.
func WithMaxKeys(n int) Option {
	return func(s *settings) error {
		if n < 1 {
			return fmt.Errorf("WithMaxKeys(%d): the cap must be at least 1", n)
		}
		s.maxKeys = n
		return nil
	}
}

// A FailurePolicy says what a limiter does while its shared store is failing.
type FailurePolicy int

const (
	// FailLocal limits in each process's memory, and goes on refusing the clients that the
	// store had refused. A quota goes on from the count that the process last saw; if it has
	// seen none, it admits 1% of the limit and then answers 503. It is the default.
	FailLocal FailurePolicy = iota
	// FailOpen admits everyone, and keeps the charges to quotas for the store.
	FailOpen
	// FailClosed admits nobody: it answers 503, and Take returns [ErrUnavailable].
	FailClosed
)

// String returns "local", "open" or "closed".
func (p FailurePolicy) String() string {
	if p < FailLocal || p > FailClosed {
		return fmt.Sprintf("FailurePolicy(%d)", int(p))
	}
	return [...]string{"local", "open", "closed"}[p]
}
