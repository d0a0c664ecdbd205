package account

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/core/internal/ledger"
)

const (
	// MaxInDoubt accounts may wait for the store, and half as many leave no room for a stranger.
	MaxInDoubt = 65_536
	// maxStrangers bounds the accounts of clients whose keys anybody can make up.
	maxStrangers = 65_536
	// A new account looks at sampled others for some to drop.
	sampled = 8
	// A sweep lets calls have the lock after each sweptAtOnce accounts.
	sweptAtOnce = 128
)

// Accounts are those of one limiter. An account that is in use or in doubt stays. Of the
// others, known clients' and strangers' each have a bound of their own, so that a flood
// makes the process forget no customer. They are safe for concurrent use.
type Accounts struct {
	// OnDoubt is called when an account comes into doubt, and must not call back.
	OnDoubt func()
	// OnLoss is told of changes that the store may never have right.
	OnLoss func(name string, amount int64)

	doubts atomic.Int64 // the length of inDoubt

	mu               sync.Mutex
	known, strangers map[uint64]*Account
	inDoubt          map[*Account]struct{}
}

// A Client says whose account to make.
type Client struct {
	Digest [16]byte
	Name   string
	Known  bool
	// Unsure has the account look at the store before its first call.
	Unsure bool
	// MaxKnown bounds the accounts of known clients.
	MaxKnown int
}

// Hold returns the account with the given hash, which stays until it is given to Release. If
// there is none it makes one for the client, unless that is nil.
func (s *Accounts) Hold(hash uint64, client func() Client) *Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.known[hash]
	if a == nil {
		a = s.strangers[hash]
	}
	if a == nil && client != nil {
		if s.known == nil {
			s.known, s.strangers, s.inDoubt = map[uint64]*Account{}, map[uint64]*Account{}, map[*Account]struct{}{}
		}
		c := client()
		group, most := s.strangers, min(c.MaxKnown, maxStrangers)
		if c.Known {
			group, most = s.known, c.MaxKnown
		}
		s.makeRoom(group, most)
		a = &Account{all: s, Hash: hash, Client: c.Digest, Name: c.Name, inDoubt: c.Unsure}
		group[hash] = a
	}
	if a != nil {
		a.holds++
	}
	return a
}

// makeRoom drops up to two accounts of a full group, so that one that has overflowed shrinks.
func (s *Accounts) makeRoom(group map[uint64]*Account, most int) {
	seen, before := 0, len(group)
	for hash, a := range group {
		if seen++; len(group) < most || seen > sampled || len(group) == before-2 {
			return
		}
		if _, inDoubt := s.inDoubt[a]; a.holds == 0 && !inDoubt {
			delete(group, hash)
		}
	}
}

// Sweep drops the accounts whose ledgers have lapsed, and reports whether any are left.
func (s *Accounts) Sweep(now int64) (left bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, group := range []*map[uint64]*Account{&s.known, &s.strangers} {
		seen := 0
		for hash, a := range *group {
			if a.holds == 0 && a.hasLapsed(now) {
				delete(*group, hash)
			}
			if seen++; seen%sweptAtOnce == 0 {
				s.mu.Unlock()
				runtime.Gosched()
				s.mu.Lock()
			}
		}
		if seen > 0 && len(*group) == 0 { // a map never shrinks
			*group = map[uint64]*Account{}
		}
	}
	return len(s.known)+len(s.strangers) > 0
}

// hasLapsed also closes idle books. It does not wait for a.mu, which comes before its caller's lock.
func (a *Account) hasLapsed(now int64) bool {
	if !a.mu.TryLock() {
		return false
	}
	defer a.mu.Unlock()
	if a.inDoubt {
		return false
	}
	a.closeIdleBooks(now)
	l := a.ledger(a.looked)
	return max(l.Lapses(), a.looked+ledger.MaxSilence) <= now
}

// Release ends a Hold.
func (s *Accounts) Release(a *Account) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.holds--
}

// HasRoom reports whether the account may come into doubt, or is in it already.
func (s *Accounts) HasRoom(a *Account) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, inDoubt := s.inDoubt[a]
	return inDoubt || len(s.inDoubt) < MaxInDoubt/2 || s.known[a.Hash] == a && len(s.inDoubt) < MaxInDoubt
}

func (s *Accounts) list(a *Account, inDoubt bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.inDoubt, a); inDoubt {
		s.inDoubt[a] = struct{}{}
	}
	if s.doubts.Store(int64(len(s.inDoubt))); inDoubt {
		s.OnDoubt()
	}
}

func (s *Accounts) report(a *Account, amount int64) {
	if amount != 0 {
		s.OnLoss(a.Name, amount)
	}
}

// Doubts returns the number of accounts that are in doubt.
func (s *Accounts) Doubts() int { return int(s.doubts.Load()) }

// InDoubt returns those accounts.
func (s *Accounts) InDoubt() []*Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.inDoubt))
}

// All returns every account.
func (s *Accounts) All() []*Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Values(s.known)), maps.Values(s.strangers))
}
