package weirconfig

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/keyfile"
	"github.com/weir/weir/config/internal/spec"
	weir "github.com/weir/weir/core"
)

// A Customer is one budget that a limiter's keys file gives. Under "key: customer" that is
// all the keys of one name. Under any other key it is one key, so names may repeat.
type Customer struct {
	// Name is that of customer=, or else the key as sha256:HEX. It is never a secret.
	Name string
	// Plan is "" for the limiter's own rate, and "suspended" if all the budget's keys are.
	Plan string
	// ID is what [weir.Limiter.Client] takes. It may be a key, so never show it. It is ""
	// if the budget is a key's and the file has only its digest, by which no store finds it.
	ID string

	limiter *spec.Limiter
	terms   keyfile.Key // those of its customer, if it has one
}

// String returns the name, so that printing a Customer shows no key.
func (c Customer) String() string { return c.Name }

// Suspended reports whether all the budget's keys are.
func (c Customer) Suspended() bool { return c.Plan == keyfile.Suspended }

// Rate returns the rate at which to read or grant to the budget, for [weir.Actor.At]: its
// plan's, on its billing date. If suspension has left its plan unknown, it is a rate that
// has a quota for each count that the limiter keeps, so that what was used still shows.
func (c Customer) Rate() weir.Rate {
	rateOf := c.limiter.RateOf
	if c.terms.Suspended && c.terms.Plan == "" {
		rateOf = c.limiter.EveryCount
	}
	rate, _ := rateOf(c.terms.Terms) // its parts have all been read once
	return cmp.Or(rate, c.limiter.Rate())
}

// A Roster is the customers of one limiter, as they were in force at one moment.
type Roster struct {
	Limiter *weir.Limiter
	// HasQuota reports whether the limiter has one, in its rate or a plan's.
	HasQuota bool

	def  *spec.Limiter
	keys *keyfile.Keys
}

// Rosters returns one for each limiter that has a keys file, in the order of the file. A
// limiter whose key is a list has none, since no id reaches its budgets.
func (l *Limits) Rosters() (rosters []Roster) {
	f := l.inForce.Load()
	for _, def := range f.Limiters {
		if keys := f.keys[f.KeysPath(def)]; keys != nil && len(def.KeyParts()) == 1 {
			rosters = append(rosters, Roster{f.limiters[def.Name], def.Quotas() != nil, def, keys})
		}
	}
	return rosters
}

// Customers returns them by name. It sorts them anew on each call.
func (r Roster) Customers() iter.Seq[Customer] {
	keys := slices.SortedStableFunc(r.keys.All(), (*keyfile.Key).Compare)
	return func(yield func(Customer) bool) {
		for i, key := range keys {
			repeats := i > 0 && r.pools(*key) && key.Customer == keys[i-1].Customer
			if !repeats && !yield(r.customer(*key)) {
				return
			}
		}
	}
}

// Find returns the budget of what an operator has typed: a customer's name, a key, or its
// sha256:HEX. It is an error if a name has several. No error quotes text, which may be a key.
func (r Roster) Find(text string) (Customer, error) {
	text = strings.TrimSpace(text)
	key, found := r.keys.FindTyped(text)
	if found {
		return r.customer(key), nil
	}
	if key, found = r.keys.Customer(text); !found {
		return Customer{}, errors.New("the keys file has no such customer or key")
	}
	if !r.pools(key) {
		for other := range r.keys.All() {
			if other.Customer == key.Customer && *other != key && !other.Suspended {
				return Customer{}, fmt.Errorf("each key of %q has a budget of its own under this limiter; give one key, or its sha256:HEX", key.Customer)
			}
		}
	}
	return r.customer(key), nil
}

// pools reports whether key's budget is its customer's.
func (r Roster) pools(key keyfile.Key) bool {
	return key.Customer != "" && r.def.FirstKey() == "customer"
}

func (r Roster) customer(key keyfile.Key) Customer {
	c := Customer{Name: key.Customer, ID: key.Text, limiter: r.def, terms: key}
	if key.Customer == "" {
		c.Name = key.Digest()
	} else if c.terms, _ = r.keys.Customer(key.Customer); r.pools(key) {
		c.ID, key = key.Customer, c.terms
	}
	if c.Plan = key.Plan; key.Suspended {
		c.Plan = keyfile.Suspended
	}
	return c
}
