package weiradmin

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	weir "github.com/weir/weir/core"
)

// An answer is the reply to a script's POST.
type answer struct {
	Result *result `json:"result,omitempty"`
	Error  string  `json:"error,omitempty"`
}

// A result describes a client under one limiter, after a command.
type result struct {
	Action  string    `json:"action"`
	Limiter string    `json:"limiter"`
	Kind    Kind      `json:"kind"`
	Client  string    `json:"client"`
	Rate    string    `json:"rate"`
	Shared  bool      `json:"shared"`
	Shadow  bool      `json:"shadow"`
	Quota   *tightest `json:"quota,omitempty"`
	standing
	// OnRecord is whether the client had a count or a block before the command, or
	// nil if the store could not say.
	OnRecord *bool `json:"on_record,omitempty"`
	// Notes warn that the command may not have done what was meant.
	Notes []string `json:"notes,omitempty"`
}

// tightest is what a request would be told.
type tightest struct {
	Limited    bool  `json:"limited"`
	Limit      int   `json:"limit"`
	Remaining  int   `json:"remaining"`
	ResetAfter int64 `json:"reset_after"` // seconds, rounded up
	Unlimited  bool  `json:"unlimited,omitempty"`
}

func (h *handler) answerScript(w http.ResponseWriter, r *http.Request, operator string, cmd command) {
	b := h.named(r.Context(), cmd)
	var res *result
	if b.failed == nil {
		res, b.failed = h.run(r.Context(), operator, cmd, b)
	}
	if b.failed != nil {
		writeProblem(w, b.failed)
		return
	}
	writeJSON(w, http.StatusOK, answer{Result: res})
}

var mask = regexp.MustCompile(`^((header|key):)?#[0-9a-f]{12}$`)

const isAMask = "That is a mask, which cannot be turned back into a key. Enter the key itself."

// named returns the budget that a script names.
func (h *handler) named(ctx context.Context, cmd command) budget {
	var names []string
	for _, s := range h.scopes() {
		if names = append(names, s.Status.Name); s.Status.Name != cmd.Limiter {
			continue
		}
		var mistake string
		switch own, kind := s.keysOn(), cmp.Or(cmd.Kind, s.keysOn()); {
		case own == global && cmd.Action != actionLookup && cmd.ID != "" && cmd.ID != global:
			mistake = s.Status.Name + " has one budget for all clients, so this would change it for everyone. If you mean that, leave the id out."
		case own == global:
			return h.open(ctx, s, global, "")
		case kind != own && kind != IP && kind != Key && (kind != User || !s.hasUsers()):
			// Any limiter can fall back to an address, or be used by Key outside HTTP.
			mistake = fmt.Sprintf("%s has no clients of that kind: it limits by %s.", s.Status.Name, keyInWords(s.Status.Key))
		case cmd.ID == "":
			mistake = "The client's id is empty. Enter an address, a user id or a key."
		case kind.secret() && mask.MatchString(cmd.ID):
			mistake = isAMask
		case cmd.Kind == "" && s.Status.Key == "customer" && h.isPooled(ctx, s, cmd.ID):
			return h.open(ctx, s, User, cmd.ID)
		default:
			return h.open(ctx, s, kind, cmd.ID)
		}
		return budget{failed: &problem{status: http.StatusBadRequest, message: mistake}}
	}
	return budget{failed: problemf(http.StatusNotFound, "No limiter has that name; it may have been removed. The names are: %s.",
		cmp.Or(strings.Join(names, ", "), "none"))}
}

// isPooled reports whether id names a customer whose keys share a budget under s.
func (h *handler) isPooled(ctx context.Context, s scope, id string) bool {
	c := h.roster(ctx).byID[id]
	return c != nil && slices.ContainsFunc(c.under(s), func(b Budget) bool { return b.Kind == User })
}

func (h *handler) run(ctx context.Context, operator string, cmd command, b budget) (*result, *problem) {
	var c change
	before := b.read(ctx)
	after := before
	if cmd.Action != actionLookup {
		var failed *problem
		if c, failed = readChange(cmd); failed == nil {
			failed = c.apply(ctx, h.logFor(c, operator), b, before)
		}
		if failed != nil {
			return nil, failed
		}
		after = b.read(ctx)
	} else if b.Split() {
		return nil, outOfReach(b.Status, nil)
	}
	res := &result{
		Action: cmd.Action, Limiter: b.Status.Name, Kind: b.kind, Client: b.actor.String(), Rate: after.rate.String(),
		Shared: b.Status.Shared, Shadow: b.Status.Shadow, Quota: peek(ctx, b, after), Notes: notesOn(c, b, before),
	}
	if res.Quota != nil || after.UnknownKey {
		res.standing = after
	} else if cmd.Action == actionLookup {
		return nil, notAnswering
	}
	if onRecord := before.onRecord(); before.Answered() {
		res.OnRecord = &onRecord
	}
	return res, nil
}

var notAnswering = problemf(http.StatusServiceUnavailable,
	"The shared store or the rate lookup is not answering, so the client's quota is unknown. Try again in a moment.")

// peek returns nil if it would have to guess.
func peek(ctx context.Context, b budget, s standing) *tightest {
	if !s.Answered() {
		return nil
	}
	d, err := b.actor.Peek(ctx)
	if err != nil || d.Degraded {
		return nil
	}
	return &tightest{s.limited(), d.Limit, d.Remaining, wholeSeconds(d.ResetAfter), s.rate == weir.Unlimited()}
}

// notesOn says how c, which succeeded, may not have done what was meant.
func notesOn(c change, b budget, before standing) []string {
	switch {
	case before.UnknownKey:
		return []string{unknownKeyInWords(b, before)}
	case !before.Answered():
	case !before.onRecord():
		return []string{"Nothing was on record for this client. It may just be idle, but check the id, its kind and the limiter."}
	case c.action == actionUnblock && !before.Blocked():
		return []string{"This client was not blocked, so nothing has changed."}
	case c.isOutlasted(before):
		return []string{longerBlock}
	}
	return nil
}

const longerBlock = "This client already had a longer block, which stands. To shorten it, use Unblock first."

func (c change) isOutlasted(before standing) bool {
	return c.action == actionBlock && before.BlockedUntil.After(before.Time.Add(c.span))
}
