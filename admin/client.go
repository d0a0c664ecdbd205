package weiradmin

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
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
	// An entry such as user:ann is tried both with and without its prefix.
	ID string
	// Rate is the client's plan. The zero Rate means the one from
	// [weir.WithRateLookup], else the limiter's own.
	Rate weir.Rate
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
	id     string   // before WithLookup
	before standing // where it stood before the command
	doubt  string   // a note on how the entry was read, if another client may have been meant
}

var mask = regexp.MustCompile(`^((header|key):)?#[0-9a-f]{12}$`)

// limiterNamed avoids [weir.Registry.Get], after which the limiter could not be removed.
func (h *handler) limiterNamed(name string) (*weir.Limiter, *problem) {
	var names []string
	for _, l := range h.limits.Limiters() {
		if l.Name() == name {
			return l, nil
		}
		names = append(names, l.Name())
	}
	return nil, problemf(http.StatusNotFound, "No limiter has that name; it may have been removed. The names are: %s.",
		cmp.Or(strings.Join(names, ", "), "none"))
}

// find returns the client that cmd names.
func (h *handler) find(ctx context.Context, cmd command, fromPerson bool) (*target, *problem) {
	l, failed := h.limiterNamed(cmd.Limiter)
	if failed != nil {
		return nil, failed
	}
	status := l.Status()
	if status.Key == global {
		if cmd.Action != actionLookup && cmd.ID != "" && cmd.ID != global {
			return nil, problemf(http.StatusBadRequest,
				"%s has one budget for all clients, so this would change it for everyone. If you mean that, leave the client empty.", status.Name)
		}
		return &target{actor: l.Key(""), status: status, kind: global, before: h.read(ctx, l.Key(""))}, nil
	}
	typed := Client{Kind: cmp.Or(cmd.Kind, kindOf(status)), ID: cmd.ID}
	if failed := check(typed, status); failed != nil {
		return nil, failed
	}
	asID, failed := h.open(ctx, l, status, typed)
	label, isLabel := readLabel(cmd.ID)
	mayBeUser, mayBeAddress := label.Kind == User && typed.Kind == User, label.Kind == IP && cmd.Kind == "" && typed.Kind != IP
	if !isLabel || !mayBeUser && !mayBeAddress {
		return asID, failed
	}
	asLabel, _ := h.open(ctx, l, status, label)
	if t := choose(asID, asLabel, cmd.ID, fromPerson); t != nil {
		return t, nil
	}
	return nil, failed
}

// choose settles an entry such as user:ann, which may be an id or a label. Either
// reading is nil if it gave no client. The one with something on record wins. If
// that does not decide, a person has copied a label, and a script means the id.
func choose(asID, asLabel *target, entry string, fromPerson bool) *target {
	useLabel := fromPerson && asLabel != nil
	switch {
	case asID.onRecord() != asLabel.onRecord():
		useLabel = asLabel.onRecord()
	case !asID.onRecord() && asLabel != nil && spellsOut(entry):
		useLabel = true
	}
	t, other := asID, asLabel
	if useLabel {
		t, other = asLabel, asID
	}
	if t == nil || other == nil {
		return t
	}
	expected := useLabel == (fromPerson || spellsOut(entry))
	guessed := fromPerson && !t.onRecord() && !spellsOut(entry)
	switch {
	case expected && !guessed && !other.onRecord():
	case !useLabel:
		t.doubt = "The whole entry was read as the id. If it was a label, enter the id alone, and choose its kind under “Known by”."
	case t.kind == User:
		t.doubt = "“user:” was read as this page's label. If the id itself begins with it, write it twice."
	default:
		t.doubt = "“ip:” was read as this page's label. If the id itself begins with it, choose its kind under “Known by”."
	}
	return t
}

func (t *target) onRecord() bool { return t != nil && t.before.onRecord }

func check(c Client, status weir.Status) *problem {
	switch {
	// Any limiter can fall back to an address, or be used by Key outside HTTP.
	case c.Kind != kindOf(status) && c.Kind != IP && c.Kind != Key:
		return problemf(http.StatusBadRequest, "%s has no clients of that kind: it limits by %s. Change “Known by”, or choose another limiter.",
			status.Name, keyInWords(status.Key))
	case c.ID == "":
		return problemf(http.StatusBadRequest, "The client's id is empty. Enter an address, a user id or a key.")
	case c.Kind.secret() && mask.MatchString(c.ID):
		return problemf(http.StatusBadRequest, "That is a mask, which cannot be turned back into a key. Enter the key itself.")
	}
	return nil
}

// open finds c on its plan, and reads where it stands.
func (h *handler) open(ctx context.Context, l *weir.Limiter, status weir.Status, c Client) (*target, *problem) {
	t := &target{status: status, id: c.ID}
	c.Limiter = status.Name
	failed := h.complete(ctx, &c)
	if failed != nil {
		return nil, failed
	}
	if t.actor, failed = actorOf(l, c); failed != nil {
		return nil, failed
	}
	if c.Rate != (weir.Rate{}) {
		if _, err := weir.ParseRate(c.Rate.String()); err != nil {
			return nil, &problem{http.StatusInternalServerError, "The client's plan is not a valid rate. Ask a developer to check what WithLookup returns.", err}
		}
		t.actor = t.actor.At(c.Rate)
	}
	t.kind, t.before = c.Kind, h.read(ctx, t.actor)
	return t, nil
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
	case Key:
		return l.Key(c.ID), nil
	}
	return addressActor(l, c.ID)
}
