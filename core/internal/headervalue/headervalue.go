// Package headervalue gives one spelling to a header's value where its grammar
// allows many, so that a client gains no budget by choosing another.
package headervalue

import "slices"

// Canonical returns the one spelling of value in the header of that canonical
// name. The usual spelling, which stored keys already have, is returned as it
// is and with no allocation. So is a value that the grammar does not explain.
func Canonical(name, value string) string {
	switch name {
	case "Authorization", "Proxy-Authorization":
		return credentials(value)
	case "Host", "X-Forwarded-Host":
		return authority(value, "80", "443") // the header does not tell the scheme
	case "Origin":
		return origin(value)
	}
	return value
}

// HasSpellings reports whether [Canonical] changes any value of the header.
func HasSpellings(name string) bool {
	return slices.Contains([]string{"Authorization", "Proxy-Authorization", "Host", "X-Forwarded-Host", "Origin"}, name)
}

// spelled returns b as a string, which is original itself if they are equal.
func spelled(b []byte, original string) string {
	if string(b) == original {
		return original
	}
	return string(b)
}

// appendLower folds only ASCII, as HTTP does.
func appendLower(b []byte, s string) []byte {
	for _, c := range []byte(s) {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		b = append(b, c)
	}
	return b
}
