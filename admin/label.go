package weiradmin

import (
	"strconv"
	"strings"
)

// A label is how the core names a client, such as user:42 or ip:203.0.113.9. A user's
// id is the client's own text, so a label is shown only through showLabel, and
// readLabel takes back what that shows.

const userPrefix = string(User) + ":"

// showLabel quotes an id that would not read, or paste, as what it is.
func showLabel(label string) string {
	if id, isUser := strings.CutPrefix(label, userPrefix); isUser && needsQuotes(id) {
		return userPrefix + strconv.Quote(id)
	}
	return label
}

func needsQuotes(id string) bool {
	return id != printable(id) || id != strings.TrimSpace(id) || strings.HasPrefix(id, `"`)
}

// readLabel returns the user or the address that text would be the label of.
func readLabel(text string) (c Client, ok bool) {
	kind, id, _ := strings.Cut(text, ":")
	if Kind(kind) == User && strings.HasPrefix(id, `"`) {
		id, _ = strconv.Unquote(id) // empty if it is malformed
	}
	return Client{Kind: Kind(kind), ID: id}, id != "" && !Kind(kind).secret()
}

// spellsOut reports whether entry is a label that was written so as to be no id.
func spellsOut(entry string) bool {
	return strings.HasPrefix(entry, userPrefix+userPrefix) || strings.HasPrefix(entry, userPrefix+`"`)
}

// userEntry returns what to put in the form for a user: the id, unless that could
// be taken for another.
func userEntry(id string) string {
	if _, isLabel := readLabel(id); isLabel || needsQuotes(id) {
		return showLabel(userPrefix + id)
	}
	return id
}

// named returns the entry that finds a label's client, or nil if the label is
// masked, was cut short or needs quotes.
func named(label string) *Client {
	if label == global {
		return &Client{Kind: global}
	}
	c, ok := readLabel(label)
	if !ok || label != showLabel(label) || strings.HasSuffix(label, "…") {
		return nil
	}
	if c.Kind == User {
		c.ID = userEntry(c.ID)
	}
	return &c
}

// printable escapes what could command a terminal, reorder a line or go unseen.
func printable(text string) string {
	return unescapeQuotes.Replace(strings.TrimSuffix(strconv.Quote(text)[1:], `"`))
}

var unescapeQuotes = strings.NewReplacer(`\\`, `\`, `\"`, `"`)
