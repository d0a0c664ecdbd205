package weiradmin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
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
	// Budgets, unless nil, are all that it has, in place of its ID under each limiter that
	// keys on a user, a customer or a custom key.
	Budgets []Budget
}

// A Budget says what one limiter knows a [Customer] by, such as one of its API keys.
type Budget struct {
	Limiter string
	// Kind defaults to what the limiter keys on.
	Kind Kind
	// ID is never shown if it is a key. It is "" for a key of which the program has only a digest.
	ID string
}

func (c *Customer) id() string           { return cmp.Or(c.ID, c.Name) }
func (c *Customer) name() string         { return cmp.Or(c.Name, c.ID) }
func (c *Customer) reference() reference { return reference{toCustomer, c.id()} }

// under returns the customer's budgets under one limiter.
func (c *Customer) under(s scope) (clients []Budget) {
	switch own := s.keysOn(); {
	case c.Budgets != nil:
	case own == Key:
		return []Budget{{Kind: Key, ID: c.id()}}
	case s.hasUsers():
		return []Budget{{Kind: User, ID: c.id()}}
	}
	for _, client := range c.Budgets {
		if client.Limiter == s.Status.Name {
			client.Kind = cmp.Or(client.Kind, s.keysOn())
			clients = append(clients, client)
		}
	}
	return clients
}

var keyNotKept = problemf(http.StatusUnprocessableEntity, "Only a digest of this key is kept. To see its figures, enter the key itself.")

func (h *handler) budgetsOf(ctx context.Context, scopes []scope, c *Customer) (budgets []budget) {
	for _, s := range scopes {
		if s.Split() {
			continue
		}
		clients := c.under(s)
		for _, client := range clients {
			b := budget{scope: s, failed: keyNotKept}
			if client.ID != "" {
				b = h.open(ctx, s, client.Kind, client.ID)
			}
			if len(clients) > 1 && client.ID != "" {
				b.Key = fmt.Sprintf("sha256:%.4x", sha256.Sum256([]byte(client.ID)))
			}
			budgets = append(budgets, b)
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

// unlisted says why the roster is old or missing, or is "".
func (h *handler) unlisted() string {
	if h.customers != nil {
		if _, err := h.customers.state(); err != nil {
			return "The customers could not be listed: " + printable(err.Error()) + "."
		}
	}
	return ""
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

// named returns the one customer that has text as its id or name, or nil.
func (r *roster) named(text string) (found *Customer) {
	if c := r.byID[text]; c != nil {
		return c
	}
	for _, e := range r.entries {
		if strings.EqualFold(e.name(), text) {
			if found != nil {
				return nil
			}
			found = e.Customer
		}
	}
	return found
}

// owner returns the customer that has a budget under the key, or nil.
func (r *roster) owner(key string) *Customer {
	for _, e := range r.entries {
		if slices.ContainsFunc(e.Budgets, func(b Budget) bool { return b.ID == key }) {
			return e.Customer
		}
	}
	return nil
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
