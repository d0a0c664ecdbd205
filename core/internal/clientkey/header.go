package clientkey

import (
	"net/http"
	"strings"

	"github.com/weir/weir/core/internal/headervalue"
)

// apiKeyHeaders are where the SDKs of model servers send a key.
var apiKeyHeaders = [...]string{"Authorization", "X-Api-Key", "X-Goog-Api-Key"}

// APIKeySource returns the Source for API keys. customerOf may be nil.
func APIKeySource(customerOf func(key string) string) Source {
	return Source{Kind: Header, Reading: AnyAPIKey, Header: apiKeyHeaders[0], CustomerOf: customerOf}
}

// APIKey returns the key in r, or "" if there is none or two differ: the application might
// then believe another one than was charged. lazy may be nil.
func APIKey(r *http.Request, lazy HeaderLoader) (key string) {
	for i, name := range apiKeyHeaders {
		if lazy != nil && r.Header[name] == nil {
			lazy.LoadHeader(r, name)
		}
		for _, value := range r.Header[name] {
			if i == 0 {
				value = headervalue.Bearer(value)
			}
			if key == "" {
				key = value
			} else if value != "" && value != key {
				return ""
			}
		}
	}
	return key
}

// ReadHeader returns the key that a Header source finds in r, or "" if known, which may be
// nil, rejects it. If r's strings are borrowed, the key is a copy.
func (s *Source) ReadHeader(r *http.Request, lazy HeaderLoader, borrowed bool, known func(string) bool) string {
	var value string
	if s.Reading == AnyAPIKey {
		value = APIKey(r, lazy)
	} else if values := r.Header[s.Header]; len(values) > 0 {
		value = values[0]
	} else if s.Header == "Host" {
		value = r.Host // net/http moves it out of Header
	}
	if borrowed {
		value = strings.Clone(value)
	}
	key := s.headerKey(value)
	if known != nil && (key == "" || !s.Knows(known, key, value)) {
		return s.knownUnderAlias(known, r, lazy)
	}
	return key
}

// SetKey makes k the budget of a key that s has read: its customer's, or else its own.
func (s *Source) SetKey(k *Key, text string) {
	if s.CustomerOf != nil {
		if customer := s.CustomerOf(text); customer != "" {
			k.SetText(User, customer)
			return
		}
	}
	k.SetText(s.Kind, text)
}

// KindOfID returns the kind of client that an id names. Where keys have customers, what
// is not a key is a customer's name.
func (s *Source) KindOfID(id string, known func(string) bool) Kind {
	if s.CustomerOf != nil && s.CustomerOf(id) == "" && (known == nil || !known(id)) {
		return User
	} else if s.Kind == Everyone {
		return Custom // any will do
	}
	return s.Kind
}

// TakesBearer reports whether s reads the token of "Authorization: Bearer".
func (s *Source) TakesBearer() bool { return s.Reading == BearerToken || s.Reading == AnyAPIKey }
