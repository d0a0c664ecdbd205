package weiradmin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	weir "github.com/weir/weir/core"
)

// A profile is one client under all its limiters.
type profile struct {
	Name, KnownAs, Plan string
	URL                 string
	Owner               *link  // the customer whose key it is, or nil
	Cards               []card // those with a quota first
	// Shared has the Global limiters that are refusing everyone.
	Shared []card
	// Unseen has the limiters that may refuse the client, but not by this id.
	Unseen []scope

	customer *Customer // or nil
}

// A card is a budget that has been read.
type card struct {
	budget
	standing
}

func readCard(ctx context.Context, b budget) card { return card{b, b.read(ctx)} }

func (h *handler) profile(r *http.Request, ref reference) (*profile, *problem) {
	ctx, p := r.Context(), &profile{URL: ref.url(), Name: showID(ref.id)}
	if ref.to == toCustomer || ref.to == toUser {
		p.customer = h.roster(ctx).byID[ref.id]
	}
	switch c := p.customer; {
	case c != nil:
		if p.Name, p.KnownAs, p.Plan = printable(c.name()), "Customer", printable(c.Plan); c.id() != c.name() {
			p.KnownAs += " " + showID(c.id())
		}
		p.Cards = h.cardsOfCustomer(ctx, c)
		h.survey.note(c, p.Cards, h.now())
	case ref.to == toUser:
		p.KnownAs, p.Cards = "User", h.cardsOfCustomer(ctx, &Customer{ID: ref.id})
	case ref.to == toAddress:
		p.KnownAs, p.Cards = "Address", h.cardsOfAddress(ctx, ref.id)
	case ref.to == toEveryone:
		p.Name, p.KnownAs = "Everyone", "A change here reaches all clients"
		p.Cards = slices.DeleteFunc(h.cardsOf(ctx, "", global), func(c card) bool { return c.Status.Name != ref.id })
	case ref.to == toEntry:
		entry, failed := unseal(r, ref.id)
		if failed != nil {
			return nil, failed
		}
		p.Name, p.KnownAs, p.Cards = "The key that you entered", "It may be a secret, so it is not shown", h.cardsOfEntry(ctx, entry)
		if slices.ContainsFunc(p.Cards, func(c card) bool { return c.kind != Header }) {
			p.Name = "The id or key that you entered"
		}
		if p.customer = ownerOf(h.roster(ctx), entry, p.Cards); p.customer != nil {
			p.Name, p.Plan = "The key that you entered", printable(p.customer.Plan)
			p.Owner = &link{printable(p.customer.name()), p.customer.reference().url()}
		}
	case h.unlisted() != "":
		return nil, problemf(http.StatusServiceUnavailable, "%s", h.unlisted())
	default:
		return nil, problemf(http.StatusNotFound, "There is no such customer. It may have been removed or renamed.")
	}
	slices.SortStableFunc(p.Cards, func(a, b card) int { return cmp.Compare(min(len(b.Quotas()), 1), min(len(a.Quotas()), 1)) })
	if ref.to != toEveryone {
		p.Shared = slices.DeleteFunc(h.cardsOf(ctx, "", global), func(c card) bool { return !c.Refusing() })
		p.Unseen = slices.DeleteFunc(h.scopes(), func(s scope) bool {
			return s.keysOn() == global || s.Status.Shadow || slices.ContainsFunc(p.Cards, func(c card) bool { return c.limiter == s.limiter })
		})
	}
	return p, nil
}

// cardsOf reads id under each limiter that keys on one of the kinds.
func (h *handler) cardsOf(ctx context.Context, id string, kinds ...Kind) (cards []card) {
	for _, s := range h.scopes() {
		if !s.Split() && slices.Contains(kinds, s.keysOn()) {
			cards = append(cards, readCard(ctx, h.open(ctx, s, s.keysOn(), id)))
		}
	}
	return cards
}

func (h *handler) cardsOfCustomer(ctx context.Context, c *Customer) (cards []card) {
	for _, b := range h.budgetsOf(ctx, h.scopes(), c) {
		cards = append(cards, readCard(ctx, b))
	}
	return cards
}

// cardsOfAddress has every limiter that serves a request with no user or key, and any
// whose key function has made a key of the address.
func (h *handler) cardsOfAddress(ctx context.Context, address string) (cards []card) {
	for _, s := range h.scopes() {
		if s.Split() || s.keysOn() == global {
			continue
		}
		if c := readCard(ctx, h.open(ctx, s, IP, address)); s.keysOn() == IP || !c.Denied() {
			cards = append(cards, c)
		}
	}
	return append(cards, slices.DeleteFunc(h.cardsOf(ctx, address, User, Header, Key), func(c card) bool { return !c.onRecord() })...)
}

// cardsOfEntry reads what may be a key or a user id. Once it is on record as a header's
// value, it is not taken for an idle user.
func (h *handler) cardsOfEntry(ctx context.Context, entry string) []card {
	cards := h.cardsOf(ctx, entry, User, Header, Key)
	isKey := slices.ContainsFunc(cards, func(c card) bool { return c.kind == Header && c.counted() })
	for i := range cards {
		cards[i].hidden = cards[i].kind == User
	}
	return slices.DeleteFunc(cards, func(c card) bool { return isKey && c.kind == User && !c.onRecord() })
}

// ownerOf returns the customer whose key an entry is, or nil. cards are the entry's.
func ownerOf(customers *roster, entry string, cards []card) *Customer {
	for _, c := range cards {
		if c.kind == Header && c.Changeable() {
			if id, isPooled := strings.CutPrefix(c.actor.String(), userPrefix); isPooled {
				return customers.byID[id]
			}
		}
	}
	return customers.owner(entry)
}

// Handle is the card's id in a form, the same on every replica.
func (c card) Handle() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", c.Status.Name, c.kind, c.Key))
	return fmt.Sprintf("%x", sum[:8])
}

func (b budget) Title() string {
	if b.Key != "" {
		return b.Status.Name + ", key " + b.Key
	}
	return b.Status.Name
}

// ByAddress reports whether the card is for requests that lacked the limiter's own key.
func (c card) ByAddress() bool { return c.kind == IP && c.keysOn() != IP }

func (c card) Changeable() bool { return c.failed == nil && !c.UnknownKey }

func (c card) Refusing() bool { return c.limited() && !c.Status.Shadow }

func (c card) WouldRefuse() bool { return c.limited() && c.Status.Shadow }

// Trouble says why the card has no figures, or is "".
func (c card) Trouble() string {
	switch {
	case c.failed != nil:
		return c.failed.message
	case c.UnknownKey:
		return unknownKeyInWords(c.budget, c.standing)
	case !c.Answered():
		return notAnswering.message
	}
	return ""
}

func unknownKeyInWords(b budget, s standing) string {
	switch {
	case b.Status.Shadow:
		return "This key is unknown, but a shadow limiter lets its requests through."
	case s.rate == weir.Deny():
		return "This key is unknown, so its requests get 401."
	}
	return fmt.Sprintf("This key is unknown, so its requests are limited by address, at %v, "+
		"unless something else refuses such keys, as WEIR_UPSTREAM_KEY does. To see or block them, find the address.", s.rate)
}

// Reasons say why the card refuses, and what would help.
func (c card) Reasons() (reasons []string) {
	add := func(format string, args ...any) { reasons = append(reasons, fmt.Sprintf(format, args...)) }
	if c.UnknownKey {
		add("the key is unknown, so its requests get 401.")
	} else if c.Denied() {
		add("it is suspended, or its plan denies every request.")
	}
	if c.Blocked() {
		add("blocked until %s, which is in %s.", moment(c.BlockedUntil), c.Until(c.BlockedUntil))
	}
	for _, n := range c.Rates {
		switch {
		case !n.Refuses():
		case n.InFlight:
			add("all %s places for requests in progress are taken.", number(n.Limit))
		case !n.Quota:
			add("it has reached %s. More in %s.", n.Rate, c.Until(n.ResetAt))
		case n.PeriodStart.IsZero():
			add("its credit is used up. Only a grant adds more.")
		default:
			add("its quota is used up until %s. A grant adds more.", date(n.PeriodEnd()))
		}
	}
	return reasons
}

// Until is by the clock that the figures were read by.
func (s standing) Until(t time.Time) string { return waitInWords(wholeSeconds(t.Sub(s.Time))) }

// Refusals returns the cards that would refuse the client's next request. They leave out
// a key that has been withdrawn, if the customer has another.
func (p *profile) Refusals() []card {
	return slices.DeleteFunc(slices.Concat(p.Cards, p.Shared), func(c card) bool {
		return !c.Refusing() || c.Key != "" && c.Denied() && p.has(func(other card) bool { return other.limiter == c.limiter && !other.Denied() })
	})
}

func (p *profile) has(is func(card) bool) bool { return slices.ContainsFunc(p.Cards, is) }

func (p *profile) Changeable() bool { return p.has(card.Changeable) }
func (p *profile) Blocked() bool    { return p.has(card.Blocked) }
func (p *profile) Throttled() bool  { return p.has(card.throttled) }
func (p *profile) UnknownKey() bool { return p.has(func(c card) bool { return c.UnknownKey }) }
func (p *profile) Unanswered() bool {
	return p.has(func(c card) bool { return !c.Answered() && !c.UnknownKey })
}

// Recognized reports whether there is a sign that the client exists.
func (p *profile) Recognized() bool { return p.customer != nil || p.has(card.onRecord) }
