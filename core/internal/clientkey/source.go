package clientkey

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/weir/weir/core/internal/bodyfield"
	"github.com/weir/weir/core/internal/headervalue"
)

// A Reading says how a key's text is made of what a request holds. An id goes
// through the same one, so that a request and an Actor agree on the client.
type Reading uint8

// The readings.
const (
	Verbatim       Reading = iota
	CanonicalValue         // only of a Header key
	BearerToken            // only of a Header key
	AnyAPIKey              // only of a Header key
	BodyField              // only of a Custom key
)

// A Source is where a limiter finds its keys. The zero Source is the address.
type Source struct {
	Kind    Kind
	Reading Reading
	Header  string // canonical
	Field   string
	aliases []string // of Header
	// CustomerOf, unless nil, names the customer of a key, or returns "". A customer is a User.
	CustomerOf func(key string) string
}

// HeaderSource returns the Source for the header of a canonical name.
func HeaderSource(name string) Source {
	s := Source{Kind: Header, Header: name, aliases: headervalue.Aliases(name)}
	if headervalue.HasSpellings(name) {
		s.Reading = CanonicalValue
	}
	return s
}

// A HeaderLoader fetches a header that a request may have been made without.
type HeaderLoader interface {
	LoadHeader(r *http.Request, name string)
}

// knownUnderAlias returns a known key that r has under a name such as X_Api_Key, or "".
// No other value there is a key: to a Go program's authentication the header is absent,
// so nothing would have rejected one that is made up.
func (s *Source) knownUnderAlias(known func(string) bool, r *http.Request, lazy HeaderLoader) string {
	for _, alias := range s.aliases {
		if lazy != nil {
			lazy.LoadHeader(r, alias)
		}
		if values := r.Header[alias]; len(values) > 0 {
			if key := s.headerKey(values[0]); key != "" && s.Knows(known, key, values[0]) {
				return strings.Clone(key)
			}
		}
	}
	return ""
}

// headerKey returns the key in a header's value, or "".
func (s *Source) headerKey(value string) string {
	switch s.Reading {
	case BearerToken:
		return headervalue.Bearer(value)
	case CanonicalValue:
		return headervalue.Canonical(s.Header, value)
	}
	return value
}

// Knows asks known, unless it is nil, about the key that was read from value. A program's
// list may have another spelling than the canonical one, such as "token x".
func (s *Source) Knows(known func(string) bool, key, value string) bool {
	return known == nil || known(key) || s.Reading == CanonicalValue && key != value && known(value)
}

// KeyOfID returns the key for an id of the Source's own kind.
func (s *Source) KeyOfID(id string) string {
	if s.Reading == BodyField {
		return bodyfield.Fold(id)
	}
	return cmp.Or(s.headerKey(id), id) // a bearer's id is usually the bare token
}

// KeyOfActor is KeyOfID, but in the client of an outgoing call it keeps the space after the host.
func (s *Source) KeyOfActor(id string, outbound bool) string {
	if outbound && s.Reading == BodyField && strings.Contains(id, " ") {
		host, key, _ := strings.Cut(id, " ")
		return bodyfield.Fold(host) + " " + bodyfield.Fold(key)
	}
	return s.KeyOfID(id)
}

// Kinds has a bit for each Kind.
type Kinds uint8

// Has reports whether kind is in the set.
func (s Kinds) Has(kind Kind) bool { return s&(1<<(kind&7)) != 0 }

// PlainKinds returns the kinds whose ids need neither a reading nor a finding.
// Address, which has no text, is never among them.
func (s *Source) PlainKinds() Kinds {
	switch {
	case s.Kind == Everyone || s.Reading == BodyField:
		return 0
	case s.Kind == Address: // it may have no requests at all
		return 1<<User | 1<<Header | 1<<Custom
	case s.CustomerOf != nil:
		return 1<<Custom | 1<<User
	case s.Reading != Verbatim:
		return 1 << Custom // for jobs
	}
	return 1<<Custom | 1<<s.Kind
}

// Examine returns why a Reset or Block of an id of that kind would miss any client of s:
// it is of the wrong kind, or else for the reason given. outbound is as for KeyOfActor.
func (s *Source) Examine(kind Kind, id string, known func(string) bool, outbound bool) (wrongKind bool, reason string) {
	switch {
	case s.Kind == Everyone || kind == Custom && (s.Kind == Address || s.Kind != kind && outbound):
	case kind != s.Kind:
		return kind != User || s.CustomerOf == nil, ""
	case s.KeyOfID(id) == "":
		return false, "an empty id"
	case kind == Header && !s.Knows(known, s.KeyOfID(id), id):
		return false, "a value that WithKnownKeys rejects"
	}
	return false, ""
}

// Finder names the method of weir.Limiter that finds a client of the kind by id.
func (k Kind) Finder() string {
	return [...]string{Address: "IP", User: "User", Header: "Header", Custom: "Key", Everyone: "Key"}[k]
}

// String is weir.Status.Key.
func (s *Source) String() string {
	switch s.Reading {
	case BearerToken:
		return "bearer"
	case AnyAPIKey:
		if s.CustomerOf != nil {
			return "customer"
		}
		return "api_key"
	case BodyField:
		return "field:" + s.Field
	}
	return [...]string{Address: "ip", User: "user", Header: "header:" + s.Header, Custom: "custom", Everyone: "global"}[s.Kind]
}
