package response

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/core/driver"
	"github.com/weir/weir/core/internal/quota"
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
// and a calendar's its usual period; a Total has none. Places are listed only when q describes them.
func (list policyList) add(q *Quota, described bool) policyList {
	for i := range q.Rate.Plan.Rules {
		limit := q.Rate.Capacities[i]
		if i == q.Rule {
			limit += q.Granted
		}
		item := policy{q.policyName(i), ";q=" + integer(limit)}
		switch {
		case q.Rate.Plan.Rules[i].Kind == driver.Total:
		case i != q.Rate.Plan.Holder:
			item.parameters += ";w=" + strconv.FormatInt(Seconds(quota.Span(&q.Rate.Plan.Rules[i])), 10)
		case i == q.Rule:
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

// describeIETF lists the policies of all the quotas, and unless described is nil,
// gives the state of that one.
func describeIETF(h http.Header, described *Quota, quotas []Quota) {
	policies := readPolicies(h)
	for i := range quotas {
		if q := &quotas[i]; q.Styles&IETF != 0 {
			policies = policies.add(q, q == described)
		}
	}
	items := make([]string, len(policies))
	for i, item := range policies {
		items[i] = item.name + item.parameters
	}
	h[ietfPolicyHeader] = []string{strings.Join(items, ", ")}
	if q := described; q != nil {
		state := q.policyName(q.Rule) + ";r=" + integer(q.Remaining)
		if q.resets() {
			state += ";t=" + strconv.FormatInt(q.reset(IETF), 10)
		}
		h[ietfHeader] = []string{state}
	}
}

// policyName returns a structured-field string, which holds only printable ASCII.
func (q *Quota) policyName(rule int) string {
	name := append(make([]byte, 0, 32), '"')
	for _, c := range []byte(cmp.Or(q.Limiter, "default")) {
		switch {
		case c < ' ' || c > '~':
			name = fmt.Appendf(name, "%%%02x", c)
		case c == '"' || c == '\\':
			name = append(name, '\\', c)
		default:
			name = append(name, c)
		}
	}
	if len(q.Rate.Plan.Rules) > 1 {
		name = strconv.AppendInt(append(name, '-'), int64(rule+1), 10)
	}
	return string(append(name, '"'))
}

// readIETF returns the r and t that earlier middleware wrote.
func readIETF(h http.Header) (remaining, reset string) {
	state := h.Get(ietfHeader)
	parameters := state[strings.LastIndexByte(state, '"')+1:]
	remaining, reset, _ = strings.Cut(strings.TrimPrefix(parameters, ";r="), ";t=")
	return remaining, reset
}
