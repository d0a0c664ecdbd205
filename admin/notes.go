package weiradmin

import (
	"fmt"

	weir "github.com/weir/weir/core"
)

// notes say how cmd, which succeeded, may not have done what was meant.
func (t *target) notes(cmd command) (notes []string) {
	span, _ := weir.ParseDuration(cmd.For) // that of a block has been checked
	switch before := t.before; {
	case before.Quota == nil:
	case !before.onRecord:
		notes = append(notes, t.nothingOnRecord(cmd.Action))
	case cmd.Action == actionUnblock && !before.blocked():
		notes = append(notes, "This client was not blocked, so nothing has changed. To clear its counts, use Reset.")
	case cmd.Action == actionBlock && before.BlockedUntil.After(before.Time.Add(span)):
		notes = append(notes, "This client already had a longer block, which stands. To shorten it, use Unblock first.")
	}
	if t.doubt != "" {
		notes = append(notes, t.doubt)
	}
	return notes
}

func (t *target) nothingOnRecord(action string) string {
	if t.kind == global {
		return "Nothing was on record for this limiter."
	}
	note := "Nothing was on record for this client. It may just be idle, but check the id and the limiter."
	if !counts(t.before.rate) {
		note = "Nothing was on record for this client. Its rate keeps no counts, so only a block would show."
	}
	if t.kind != kindOf(t.status) {
		note += fmt.Sprintf(" %s limits by %s, so check “Known by” too.", t.status.Name, keyInWords(t.status.Key))
	}
	if action == actionBlock {
		note += " It is blocked all the same: use Unblock if that was a mistake."
	}
	return note
}

// verb heads the outcome of an action on the page.
func (t *target) verb(action string) string {
	switch {
	case action == actionReset:
		return "Reset"
	case action == actionBlock:
		return "Blocked"
	case action == actionUnblock && (t.before.blocked() || t.before.Quota == nil):
		return "Unblocked"
	}
	return ""
}
