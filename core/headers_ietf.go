package weir

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	ietfHeader       = "Ratelimit"
	ietfPolicyHeader = "Ratelimit-Policy"

	// maxInteger is the largest in a structured field, and one short of a Calendar's.
	maxInteger = 1e15 - 1
)

func integer(n int) string { return strconv.FormatInt(min(int64(n), maxInteger), 10) }

// A policyList is the items of RateLimit-Policy. It has every limiter that the
// request has met, whichever is the tightest, and no name twice.
type policyList []policy

type policy struct{ name, parameters string }

var policyItem = regexp.MustCompile(`("(?:[^"\\]|\\.)*")(;[^,]*)`)

// readPolicies returns those of earlier middleware.
func readPolicies(h http.Header) (list policyList) {
	for _, line := range h[ietfPolicyHeader] {
		for _, item := range policyItem.FindAllStringSubmatch(line, -1) {
			list = append(list, policy{item[1], item[2]})
		}
	}
	return list
}

// add lists each of a limiter's joined rates. Where a name is taken, it goes to
// the limiter that RateLimit describes. A bucket's window is the time it takes to fill,
// and a calendar's its usual period. Places are listed only when d describes them.
func (list policyList) add(limiter string, d *Decision, described bool) policyList {
	for i := range d.rate.plan.Rules {
		item := policy{policyName(limiter, d.rate, i), ";q=" + integer(d.rate.capacities[i])}
		switch {
		case i != d.rate.plan.Holder:
			item.parameters += ";w=" + strconv.FormatInt(wholeSeconds(d.rate.plan.Rules[i].Span()), 10)
		case i == int(d.rule):
			item.parameters += `;qu="concurrent-requests"`
		default:
			continue
		}
		if taken := slices.IndexFunc(list, func(other policy) bool { return other.name == item.name }); taken < 0 {
			list = append(list, item)
		} else if described {
			list[taken] = item
		}
	}
	return list
}

func (list policyList) write(h http.Header) {
	var text strings.Builder
	for i, item := range list {
		if i > 0 {
			text.WriteString(", ")
		}
		text.WriteString(item.name + item.parameters)
	}
	h[ietfPolicyHeader] = []string{text.String()}
}

// policyName returns a structured-field string, which holds only printable ASCII.
func policyName(limiter string, rate *preparedRate, rule int) string {
	name := append(make([]byte, 0, 32), '"')
	for _, c := range []byte(cmp.Or(limiter, "default")) {
		switch {
		case c < ' ' || c > '~':
			name = fmt.Appendf(name, "%%%02x", c)
		case c == '"' || c == '\\':
			name = append(name, '\\', c)
		default:
			name = append(name, c)
		}
	}
	if len(rate.plan.Rules) > 1 {
		name = strconv.AppendInt(append(name, '-'), int64(rule+1), 10)
	}
	return string(append(name, '"'))
}

func writeIETF(h http.Header, limiter string, d *Decision) {
	h[ietfHeader] = []string{policyName(limiter, d.rate, int(d.rule)) +
		";r=" + integer(d.Remaining) + ";t=" + strconv.FormatInt(wholeSeconds(int64(d.ResetAfter)), 10)}
}

// readIETF returns the r and t that earlier middleware wrote.
func readIETF(h http.Header) (remaining, reset string) {
	state := h.Get(ietfHeader)
	parameters := state[strings.LastIndexByte(state, '"')+1:]
	remaining, reset, _ = strings.Cut(strings.TrimPrefix(parameters, ";r="), ";t=")
	return remaining, reset
}
