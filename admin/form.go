package weiradmin

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	// longRun matches what is long enough to be an API key.
	longRun = regexp.MustCompile(`[\w+/=~-]{13,}`)
	// fewWords matches such a run if a person is likelier to have made it up.
	fewWords = regexp.MustCompile(`^[a-z-]{1,20}$`)
)

// looksLikeKey is a guess, for a field in which no key belongs.
func looksLikeKey(text string) bool {
	return slices.ContainsFunc(longRun.FindAllString(text, -1), func(run string) bool { return !fewWords.MatchString(run) })
}

// refill returns what of cmd stays in the form: all but a secret, which may have
// been pasted into any field. t is nil if no client was found.
func (h *handler) refill(cmd command, t *target) (form command) {
	if cmd.Action == actionLookup {
		form.Action = actionLookup
	}
	if !looksLikeKey(cmd.For) {
		form.For = printable(cmd.For)
	}
	l, failed := h.limiterNamed(cmd.Limiter)
	if failed != nil {
		return form
	}
	switch form.Limiter = cmd.Limiter; cmd.Kind {
	case IP, User, Header, Key:
		form.Kind = cmd.Kind
	}

	own := kindOf(l.Status())
	kind, id := cmp.Or(cmd.Kind, own), cmd.ID
	if t != nil {
		kind = t.kind
	}
	switch {
	case kind.secret():
	case t != nil && kind == User:
		form.ID = userEntry(t.id) // it finds the same client even after a reset
	case t != nil, kind == User && own == User:
		form.ID = printable(id)
	case !looksLikeKey(id) && (!own.secret() || kind == IP && strings.ContainsAny(id, ".:")):
		form.ID = printable(id)
	}
	if t != nil && kind == IP && own != IP {
		form.Kind = IP
	}
	return form
}
