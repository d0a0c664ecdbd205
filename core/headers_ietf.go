package weir

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const (
	ietfHeader       = "Ratelimit"
	ietfPolicyHeader = "Ratelimit-Policy"
)

// setIETF lists each joined rate as a policy, and gives the state of the one
// that d describes. A bucket's window is the time it takes to fill.
func setIETF(h http.Header, limiter string, d *Decision) {
	var policies []byte
	for i := range d.plan.rules {
		if i > 0 {
			policies = append(policies, ", "...)
		}
		rule := &d.plan.rules[i]
		policies = appendPolicyName(policies, limiter, d.plan, i)
		policies = strconv.AppendInt(append(policies, ";q="...), rule.Capacity, 10)
		policies = strconv.AppendInt(append(policies, ";w="...), wholeSeconds(rule.Span()), 10)
	}
	state := appendPolicyName(nil, limiter, d.plan, int(d.rule))
	state = strconv.AppendInt(append(state, ";r="...), int64(d.Remaining), 10)
	state = strconv.AppendInt(append(state, ";t="...), wholeSeconds(int64(d.ResetAfter)), 10)
	h[ietfPolicyHeader] = []string{string(policies)}
	h[ietfHeader] = []string{string(state)}
}

// appendPolicyName appends a structured-field string, which holds only printable ASCII.
func appendPolicyName(b []byte, limiter string, p *plan, rule int) []byte {
	b = append(b, '"')
	for _, c := range []byte(cmp.Or(limiter, "default")) {
		switch {
		case c < ' ' || c > '~':
			b = fmt.Appendf(b, "%%%02x", c)
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		default:
			b = append(b, c)
		}
	}
	if len(p.rules) > 1 {
		b = strconv.AppendInt(append(b, '-'), int64(rule+1), 10)
	}
	return append(b, '"')
}

// readIETF returns the r and t that an earlier setIETF wrote.
func readIETF(h http.Header) (remaining, reset string) {
	state := h.Get(ietfHeader)
	params := state[strings.LastIndexByte(state, '"')+1:]
	remaining, reset, _ = strings.Cut(strings.TrimPrefix(params, ";r="), ";t=")
	return remaining, reset
}
