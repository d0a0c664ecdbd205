package weiradmin

import (
	"context"
	"net/http"
	"strings"

	weir "github.com/weir/weir/core"
)

// A Kind says what a client is known by.
type Kind string

// The kinds of client, one for each way that a [weir.Limiter] finds an Actor by id.
const (
	IP     Kind = "ip"
	User   Kind = "user"
	Header Kind = "header"
	Key    Kind = "key"
)

// global is the key of a limiter whose clients all share one budget.
const global = "global"

func (k Kind) secret() bool { return k == Header || k == Key }

// A Client is what an operator has named, under one limiter; see [WithLookup].
type Client struct {
	Limiter string
	Kind    Kind
	// ID is as typed, less the spaces around it, or a [Customer]'s. Of a Header or Key,
	// it may be a secret.
	ID string
	// Rate is the client's plan. The zero Rate means the one from
	// [weir.WithRateLookup], else the limiter's own.
	Rate weir.Rate
}

// A scope is a limiter with its settings at one moment.
type scope struct {
	limiter *weir.Limiter
	Status  *weir.Status
}

// scopes avoids [weir.Registry.Get], after which a limiter could not be removed.
func (h *handler) scopes() (all []scope) {
	for _, l := range h.limits.Limiters() {
		status := l.Status()
		all = append(all, scope{l, &status})
	}
	return all
}

// keysOn returns the kind of the limiter's own clients.
func (s scope) keysOn() Kind {
	switch kind, _, _ := strings.Cut(s.Status.Key, ":"); kind {
	case "bearer", "api_key", "customer":
		return Header
	case "custom", "field":
		return Key
	default:
		return Kind(kind)
	}
}

// Split reports whether a client has many budgets under the limiter, which no id reaches.
func (s scope) Split() bool { return s.Status.PerRoute || s.Status.Combined }

// hasUsers reports whether the limiter's clients have ids. A key's customer is a user.
func (s scope) hasUsers() bool { return s.Status.Key == "user" || s.Status.Key == "customer" }

// A budget is one client under one limiter. It has an actor, or else has failed.
type budget struct {
	scope
	kind   Kind
	actor  weir.Actor
	failed *problem
	// Key tells the budgets of one customer's keys apart, and is no secret.
	Key string
	// hidden marks a user id that may be a key, typed by mistake.
	hidden bool
}

// open finds a client on its plan. It asks no store.
func (h *handler) open(ctx context.Context, s scope, kind Kind, id string) budget {
	b, c := budget{scope: s, kind: kind}, Client{Limiter: s.Status.Name, Kind: kind, ID: id}
	if kind != global {
		b.failed = h.complete(ctx, &c)
	}
	if b.failed == nil {
		b.kind = c.Kind
		b.actor, b.failed = actorOf(s.limiter, c)
	}
	if b.failed == nil && c.Rate != (weir.Rate{}) {
		if _, err := c.Rate.MarshalText(); err != nil {
			b.failed = &problem{http.StatusInternalServerError, "The client's plan is not a valid rate. Ask a developer to check what WithLookup returns.", err}
		}
		b.actor = b.actor.At(c.Rate)
	}
	return b
}

// label names the client in the log.
func (b budget) label() string {
	if b.hidden {
		return b.limiter.Key(b.actor.String()).String()
	}
	return showLabel(b.actor.String())
}

// complete applies the function given to WithLookup.
func (h *handler) complete(ctx context.Context, c *Client) *problem {
	if h.lookup == nil {
		return nil
	}
	typed := *c
	err := h.lookup(ctx, c)
	if err == nil {
		return nil
	}
	// The page tries an entry as each kind, so a user's id may be a key. A short one would match by chance.
	const shortestKey = 6
	reason := err.Error()
	if typed.Kind.secret() || len(typed.ID) >= shortestKey {
		reason = redact(redact(reason, typed.ID), c.ID)
	}
	return problemf(http.StatusUnprocessableEntity, "The client could not be looked up: %s.", printable(reason))
}

func redact(text, secret string) string {
	if secret == "" {
		return text
	}
	return strings.ReplaceAll(text, secret, "…")
}

func actorOf(l *weir.Limiter, c Client) (weir.Actor, *problem) {
	switch c.Kind {
	case User:
		return l.User(c.ID), nil
	case Header:
		return l.Header(c.ID), nil
	case Key, global:
		return l.Key(c.ID), nil
	}
	return addressActor(l, c.ID)
}
