package weir

import (
	"cmp"

	"github.com/weir/weir/core/internal/bodyfield"
	"github.com/weir/weir/core/internal/clientkey"
	"github.com/weir/weir/core/internal/headervalue"
)

// A reading says how a key's text is made of what a request holds. An id goes
// through the same one, so that a request and an Actor agree on the client.
type reading uint8

const (
	verbatim       reading = iota
	canonicalValue         // only of a Header key
	bearerToken            // only of a Header key
	bodyField              // only of a Custom key
)

// headerKey returns the key in a header's value, or "". The reading must not be verbatim.
func (s *settings) headerKey(value string) string {
	if s.reading == bearerToken {
		return headervalue.Bearer(value)
	}
	return headervalue.Canonical(s.header, value)
}

// knows asks knownKey about the key that was read from value. A program's list
// may have another spelling than the canonical one, such as "token x".
func (s *settings) knows(key, value string) bool {
	return s.knownKey(key) || s.reading == canonicalValue && key != value && s.knownKey(value)
}

// keyOfID returns the key for an id of the limiter's own kind.
func (s *settings) keyOfID(id string) string {
	switch s.reading {
	case verbatim:
		return id
	case bodyField:
		return bodyfield.Fold(id)
	}
	return cmp.Or(s.headerKey(id), id) // a bearer's id is usually the bare token
}

// A kindSet has a bit for each kind of key.
type kindSet uint8

func (s kindSet) has(kind clientkey.Kind) bool { return s&(1<<(kind&7)) != 0 }

// plainKinds returns the kinds whose ids need neither a reading nor a finding.
// Address, which has no text, is never among them.
func (s *settings) plainKinds() kindSet {
	switch {
	case s.kind == clientkey.Everyone || s.reading == bodyField:
		return 0
	case s.kind == clientkey.Address: // it may have no requests at all
		return 1<<clientkey.User | 1<<clientkey.Header | 1<<clientkey.Custom
	case s.reading != verbatim:
		return 1 << clientkey.Custom // for jobs
	}
	return 1<<clientkey.Custom | 1<<s.kind
}

// keyName is Status.Key.
func (s *settings) keyName() string {
	switch {
	case s.reading == bearerToken:
		return "bearer"
	case s.reading == bodyField:
		return "field:" + s.field
	case s.kind == clientkey.User:
		return "user"
	case s.kind == clientkey.Header:
		return "header:" + s.header
	case s.kind == clientkey.Custom:
		return "custom"
	case s.kind == clientkey.Everyone:
		return "global"
	}
	return "ip"
}
