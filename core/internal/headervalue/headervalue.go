// Package headervalue gives one spelling to a header's value where its grammar
// allows many, so that a client gains no budget by choosing another.
package headervalue

// Canonical returns the one spelling of value in the header of that canonical
// name. The usual spelling, which stored keys already have, is returned as it
// is and with no allocation. So is a value that the grammar does not explain.
func Canonical(name, value string) string {
	if respell := speller(name); respell != nil {
		return respell(value)
	}
	return value
}

// HasSpellings reports whether [Canonical] changes any value of the header.
func HasSpellings(name string) bool { return speller(name) != nil }

func speller(name string) func(value string) string {
	switch name {
	case "Authorization", "Proxy-Authorization":
		return credentials
	case "Host", "X-Forwarded-Host":
		return Host
	case "Origin":
		return origin
	}
	return nil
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
