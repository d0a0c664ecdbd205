package weiradmin

import (
	"context"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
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

func (k Kind) secret() bool { return k != IP && k != User }

// A Client is what an operator has named; see [WithLookup].
type Client struct {
	Limiter string
	Kind    Kind
	// ID is as typed, less the spaces around it. Of a Header or Key, it may be a secret.
	ID string
	// Rate is the client's plan. The zero Rate means the one from
	// [weir.WithRateLookup], else the limiter's own.
	Rate weir.Rate

	_ struct{}
}

// global is the key of a limiter whose clients all share one budget.
const global = "global"

// kindOf returns what a limiter keys on.
func kindOf(status weir.Status) Kind {
	switch kind, _, _ := strings.Cut(status.Key, ":"); kind {
	case "bearer":
		return Header
	case "custom", "field":
		return Key
	default:
		return Kind(kind)
	}
}

// A target is the client that a command names.
type target struct {
	actor  weir.Actor
	status weir.Status
	kind   Kind
	rate   weir.Rate // zero if it is for the limiter to say
}

// rateInForce returns the client's rate, of which part is known to be one.
func (t *target) rateInForce(ctx context.Context, part weir.Rate) (whole weir.Rate) {
	if t.rate != (weir.Rate{}) {
		return t.rate
	}
	if part == (weir.Rate{}) {
		return t.status.Rate
	}
	usage, err := t.actor.Usage(ctx)
	for _, u := range usage.Rates {
		whole = whole.And(u.Rate)
	}
	switch {
	case err == nil:
		return whole
	case slices.Contains(strings.Split(t.status.Rate.String(), ", "), part.String()): // the store has no Usage
		return t.status.Rate
	}
	return part
}

var mask = regexp.MustCompile(`^((header|key):)?#[0-9a-f]{12}$`)

func (h *handler) find(ctx context.Context, cmd command) (*target, *problem) {
	l, err := h.limits.Get(cmd.Limiter)
	if err != nil {
		var names []string
		for _, l := range h.limits.Limiters() {
			names = append(names, l.Name())
		}
		return nil, problemf(http.StatusNotFound, "No limiter has that name. The names are %q.", names)
	}
	status := l.Status()
	c := Client{Limiter: status.Name, Kind: cmd.Kind, ID: cmd.ID}
	if c.Kind == "" {
		c.Kind = kindOf(status)
	}
	if status.Key == global { // whoever is named, and with no plan
		return &target{actor: l.Key(""), status: status, kind: global, rate: status.Rate}, nil
	}
	switch {
	// Any limiter can fall back to an address, or be used by Key outside HTTP.
	case c.Kind != kindOf(status) && c.Kind != IP && c.Kind != Key:
		return nil, problemf(http.StatusBadRequest, "%s has no clients of that kind: it limits by %s.", status.Name, keyInWords(status.Key))
	case c.ID == "":
		return nil, problemf(http.StatusBadRequest, "The client's id is empty.")
	case c.Kind.secret() && mask.MatchString(c.ID):
		return nil, problemf(http.StatusBadRequest, "That is a mask, which cannot be turned back into a key. Enter the key itself.")
	}
	if failed := h.complete(ctx, &c); failed != nil {
		return nil, failed
	}
	actor, failed := actorOf(l, c)
	if failed != nil {
		return nil, failed
	}
	if c.Rate == (weir.Rate{}) {
		return &target{actor: actor, status: status, kind: c.Kind}, nil
	}
	if _, err := weir.ParseRate(c.Rate.String()); err != nil {
		return nil, problemf(http.StatusInternalServerError, "The client's plan is not a valid rate: %v.", err)
	}
	return &target{actor: actor.At(c.Rate), status: status, kind: c.Kind, rate: c.Rate}, nil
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
	reason := err.Error()
	if typed.Kind.secret() {
		reason = redact(redact(reason, typed.ID), c.ID)
	}
	return problemf(http.StatusUnprocessableEntity, "The client could not be looked up: %s.", reason)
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
	case Key:
		return l.Key(c.ID), nil
	}
	return addressActor(l, c.ID)
}

// addressActor takes an address as a log or the page itself spells it.
func addressActor(l *weir.Limiter, text string) (weir.Actor, *problem) {
	text = strings.TrimPrefix(text, "ip:")
	if text == "none" {
		return l.IP(netip.Addr{}), nil
	}
	if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return l.IP(addr), nil
	}
	if socket, err := netip.ParseAddrPort(text); err == nil {
		return l.IP(socket.Addr()), nil
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return weir.Actor{}, problemf(http.StatusBadRequest, "That is not an address, such as 203.0.113.9 or 2001:db8::1.")
	}
	actor := l.IP(network.Addr())
	if !network.IsSingleIP() && actor.String() != "ip:"+network.Masked().String() {
		return weir.Actor{}, problemf(http.StatusBadRequest, "That network is not one client of this limiter. Enter one address.")
	}
	return actor, nil
}
