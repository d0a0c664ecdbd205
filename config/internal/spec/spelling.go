package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/yamltree"
)

// otherNames are what people write from habit, too far from the key for a typo.
var otherNames = map[string]string{
	"limit": "rate", "burst": "rate", "every": "rate", "per": "rate", "window": "rate", "requests_per_second": "rate",
	"by": "key", "key_by": "key", "key_from": "key", "dry_run": "shadow", "allowlist": "exempt", "whitelist": "exempt",
	"rps": "requests_per_second", "rate": "requests_per_second",
}

// adviseKey says what to write in place of an unknown key.
func adviseKey(e yamltree.Entry, keys []string) string {
	if e.Value.IsEmpty() && e.Key != "" {
		if key, _, ok := strings.Cut(e.Key, ":"); ok && slices.Contains(keys, key) {
			return "put a space after the colon"
		}
		if '0' <= e.Key[0] && e.Key[0] <= '9' {
			return "inside { }, a comma ends a value: quote a value that has one, or put a list in [ ]"
		}
	}
	if key := otherNames[e.Key]; slices.Contains(keys, key) {
		return fmt.Sprintf("did you mean %q?", key)
	}
	return suggest(e.Key, keys...)
}

// suggest names the valid word nearest to word, or all of them if none is near.
func suggest(word string, valid ...string) string {
	if best := Nearest(word, valid); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "want one of " + strings.Join(valid, ", ")
}

// Nearest returns the valid word that word most likely misspells, or "".
func Nearest(word string, valid []string) (best string) {
	if len(word) > maxName {
		return ""
	}
	word = strings.ToLower(word)
	least := maxName
	for _, v := range valid {
		lower := strings.ToLower(v)
		d := distance(word, lower)
		related := len(word) >= 3 && (strings.Contains(lower, word) || strings.HasPrefix(word, lower))
		if d < least && (related || d <= max(1, len(v)/3)) {
			best, least = v, d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = 1 + min(old[j], old[j+1], row[j])
			if a[i] == b[j] {
				row[j+1] = old[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
