package weiradmin

import (
	"strconv"
	"strings"
)

// A label is how the core names a client, such as user:42 or ip:203.0.113.9. A user's
// id is the client's own text, so it is shown only through showID.

const userPrefix = string(User) + ":"

func showLabel(label string) string {
	if id, isUser := strings.CutPrefix(label, userPrefix); isUser {
		return userPrefix + showID(id)
	}
	return label
}

// showID quotes an id that would not read as what it is.
func showID(id string) string {
	if id != printable(id) || id != strings.TrimSpace(id) || strings.HasPrefix(id, `"`) {
		return strconv.Quote(id)
	}
	return id
}

// A link is a client as the page lists it. It has no URL if the label is masked or was cut short.
type link struct{ Text, URL string }

func linkTo(limiter, label string) link {
	switch kind, id, _ := strings.Cut(label, ":"); {
	case label == global:
		return link{"everyone", reference{toEveryone, limiter}.url()}
	case Kind(kind) == IP && id == "none":
		return link{label, reference{toAddress, label}.url()}
	case Kind(kind) == IP:
		return link{id, reference{toAddress, id}.url()}
	case Kind(kind) != User:
		return link{Text: label}
	case strings.HasSuffix(id, "…"):
		return link{Text: showID(id)}
	default:
		return link{showID(id), reference{toUser, id}.url()}
	}
}

// printable escapes what could command a terminal, reorder a line or go unseen.
func printable(text string) string {
	return unescapeQuotes.Replace(strings.TrimSuffix(strconv.Quote(text)[1:], `"`))
}

var unescapeQuotes = strings.NewReplacer(`\\`, `\`, `\"`, `"`)
