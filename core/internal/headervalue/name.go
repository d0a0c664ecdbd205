package headervalue

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
)

var token = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

// Name returns the canonical form of a header's name that was given to an option.
func Name(option, name string) (string, error) {
	if !token.MatchString(name) {
		return "", fmt.Errorf("%s(%q): not a header name", option, name)
	}
	return http.CanonicalHeaderKey(name), nil
}

// maxAliases covers a name of seven words.
const maxAliases = 63

// Aliases returns the other canonical names that CGI, WSGI, Rack and PHP take for name,
// since they cannot tell a hyphen from an underscore.
func Aliases(name string) []string {
	names := []string{name}
	for i := 0; i < len(name) && len(names) <= maxAliases; i++ {
		if other := map[byte]string{'-': "_", '_': "-"}[name[i]]; other != "" {
			for _, earlier := range slices.Clone(names) {
				names = append(names, http.CanonicalHeaderKey(earlier[:i]+other+earlier[i+1:]))
			}
		}
	}
	return names[1:]
}
