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

// pattern matches the keys of one limiter, in any format version, and no others.
func (s *Store) pattern(limiter string) string {
	return escapeGlob(s.prefix) + "v[1-9]:" + url.QueryEscape(limiter) + ":" + strings.Repeat("[0-9a-f]", 32)
}
