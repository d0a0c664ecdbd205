package weirredis

import (
	"encoding/hex"
	"net/url"
	"strings"

	weir "github.com/weir/weir/core"
)

var (
	// Braces would put every key in one cluster slot.
	escapePrefix = strings.NewReplacer("%", "%25", "{", "%7B", "}", "%7D").Replace
	escapeGlob   = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`).Replace
)

// key is where a client's value is kept. An escaped name has no colon, brace or
// glob character, so a key read from the right has only one meaning.
func (s *Store) key(k weir.StoreKey) string {
	var digest [2 * len(k.Client)]byte
	hex.Encode(digest[:], k.Client[:])
	return s.prefix + "v1:" + url.QueryEscape(k.Limiter) + ":" + string(digest[:])
}

// leasesKey is where the places of the client with the given key are kept. Its
// hash tag puts both on one server.
func (s *Store) leasesKey(key string) string { return s.prefix + "v2:{" + key + "}" }

// pattern matches at least the keys of one limiter, in any format version.
func (s *Store) pattern(limiter string) string {
	return escapeGlob(s.prefix) + "v[1-9]:*" + url.QueryEscape(limiter) + ":*"
}

// belongsTo reports whether a key that matches the limiter's pattern is its own.
func (s *Store) belongsTo(limiter, key string) bool {
	rest := key[len(s.prefix)+len("v1:"):]
	if tag, tagged := strings.CutPrefix(rest, "{"+s.prefix+"v1:"); tagged {
		rest = strings.TrimSuffix(tag, "}")
	}
	digest, named := strings.CutPrefix(rest, url.QueryEscape(limiter)+":")
	return named && len(digest) == 32 && strings.Trim(digest, "0123456789abcdef") == ""
}
