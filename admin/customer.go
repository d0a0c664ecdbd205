package weiradmin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// A Customer is a client that staff can find by name; see [WithCustomers].
type Customer struct {
	// ID is the user id or custom key that limiters know it by. It must be unique and no
	// secret, since it appears in URLs. Either of ID and Name defaults to the other.
	ID   string
	Name string
	// Plan is only a caption. Rates come from the limiters, or from [WithLookup].
	Plan string
	// Keys are what it sends to limiters that key on a header. They are never shown.
	Keys []string
}

func (c *Customer) id() string           { return cmp.Or(c.ID, c.Name) }
func (c *Customer) name() string         { return cmp.Or(c.Name, c.ID) }
func (c *Customer) reference() reference { return reference{toCustomer, c.id()} }

// budgetsOf returns the customer's budgets under the limiters that can know it.
func (h *handler) budgetsOf(ctx context.Context, scopes []scope, c *Customer) (budgets []budget) {
	for _, s := range scopes {
		switch kind := s.keysOn(); {
		case s.Status.PerRoute:
		case kind == User || kind == Key:
			budgets = append(budgets, h.open(ctx, s, kind, c.id()))
		case kind == Header:
			for _, key := range c.Keys {
				b := h.open(ctx, s, kind, key)
				if sum := sha256.Sum256([]byte(key)); len(c.Keys) > 1 {
					b.Key = fmt.Sprintf("sha256:%x", sum[:4])
				}
				budgets = append(budgets, b)
			}
		}
	}
	return budgets
}

// listTimeout frees the directory from a function that hangs.
const listTimeout = 30 * time.Second

// A directory keeps the latest roster that the program's function gave.
type directory struct {
	list func(context.Context) ([]Customer, error)
	refresher
	latest atomic.Pointer[roster]
}

// A roster is the customers at one moment. It never changes.
type roster struct {
	entries []entry // by name
	byID    map[string]*Customer
}

type entry struct {
	*Customer
	folded string // its name and id, to search and sort by
}

// roster returns the customers, or none if they cannot be had. Once there is a roster, it
// waits only briefly for a newer.
func (h *handler) roster(ctx context.Context) *roster {
	d := h.customers
	if d == nil {
		return new(roster)
	}
	longest := patience
	if d.latest.Load() == nil {
		longest = listTimeout
	}
	await(ctx, d.start(h.now, d.refresh), longest)
	return cmp.Or(d.latest.Load(), new(roster))
}

func (d *directory) refresh() (int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	customers, err := d.list(ctx)
	if err != nil {
		return 0, err
	}
	r := &roster{entries: make([]entry, len(customers)), byID: make(map[string]*Customer, len(customers))}
	for i := range customers {
		c := &customers[i]
		if c.id() == "" || r.byID[c.id()] != nil {
			return len(customers), fmt.Errorf("the ID %q is empty or given twice", c.id())
		}
		r.entries[i], r.byID[c.id()] = entry{c, strings.ToLower(c.name() + "\x00" + c.ID)}, c
	}
	slices.SortFunc(r.entries, func(a, b entry) int { return strings.Compare(a.folded, b.folded) })
	d.latest.Store(r)
	return len(customers), nil
}

// find returns the one customer that has text as its id, key or name, or nil.
func (r *roster) find(text string) *Customer {
	if c := r.byID[text]; c != nil {
		return c
	}
	var named []*Customer
	for _, e := range r.entries {
		if slices.Contains(e.Keys, text) {
			return e.Customer
		} else if strings.EqualFold(e.name(), text) {
			named = append(named, e.Customer)
		}
	}
	if len(named) != 1 {
		return nil
	}
	return named[0]
}

// matching returns those whose name or id has text in it, in any letter case.
func (r *roster) matching(text string) (matches []entry) {
	if text == "" {
		return r.entries
	}
	text = strings.ToLower(text)
	for _, e := range r.entries {
		if strings.Contains(e.folded, text) {
			matches = append(matches, e)
		}
	}
	return matches
}
