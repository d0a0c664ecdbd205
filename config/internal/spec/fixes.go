package spec

import (
	"maps"

	weir "github.com/weir/weir/core"
)

const declareProxies = "add trusted_proxies: N, counting the proxies in front from your own deployment and never from a request's " +
	"headers, which anyone can forge; with no proxy, add trusted_proxies: 0"

const listKeys = "list the keys in a keys_file; if they are checked before they get here, add without_findings: [keys-unchecked]"

// standaloneFixes has every finding that can arise with no program, and names no Go.
var standaloneFixes = map[string]string{
	"proxies-undeclared": declareProxies,
	"proxy-ignored": "if that peer is your proxy, add its range to trusted_networks or, if you have none, " + declareProxies +
		"; if it is not, add without_findings: [proxy-ignored]",
	"chain-short": "check that each proxy adds to the header, that trusted_proxies counts only those that do, and that nobody can " +
		"reach the server around them; give direct health checks a route with no limiters",
	"chain-junk":         "check that trusted_proxies is no higher than the number of your proxies, and that proxy_header names the header they write",
	"keys-unchecked":     listKeys,
	"calendar-unchecked": listKeys,
	"keys-evicted":       "raise max_keys, at 40 to 100 bytes a client; if clients can make keys up, add a keys_file",
	"meter-silent":       "have the upstream answer with the header Weir-Meter: UNIT=COST, in the unit that meter names",
	InMemoryCode:         "start weir serve with a -store other than memory, or with none",
}

const checkKeys = "add known_keys: true and have the program supply Code.KnownKeys, or " + listKeys

// programFixes leave in Go what only the program can mend.
var programFixes = func() map[string]string {
	fixes := maps.Clone(standaloneFixes)
	delete(fixes, "meter-silent")
	fixes["keys-unchecked"], fixes["calendar-unchecked"] = checkKeys, checkKeys
	fixes[InMemoryCode] = "have the program add weir.WithStore to Code.Defaults"
	return fixes
}()

// Fixes returns the option that words findings for f's author, who with standalone has no program.
func (f *File) Fixes(standalone bool) weir.Option {
	switch {
	case f.Node == nil && standalone:
		return weir.WithFixes(standaloneFixes)
	case f.Node == nil:
		return weir.WithFixes(programFixes)
	case !standalone:
		return weir.WithFixes(nil) // a node has no keys for these, so its program must act
	}
	fixes := map[string]string{}
	for code, fix := range standaloneFixes {
		fixes[code] = `a node has no key for this, so write the file with "limiters:", and there ` + fix
	}
	return weir.WithFixes(fixes)
}
