package spec

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

// unset, as any key's value, drops what the defaults gave.
const unset = "unset"

// A reader turns a value into a Setting, short of its Key and Line.
type reader func(yamltree.Value) (Setting, error)

var keys = []struct {
	name string
	read reader
}{
	{"rate", readRate},
	{"plans", readPlans},
	{"key", readKey},
	{"anonymous", readAnonymous},
	{"known_keys", flag(nil, nil)},
	{"keys_file", readKeysFile},
	{"user_key", text(func(key string) weir.Option { return weir.WithUserKey(key) })},
	{"per_route", flag(weir.WithPerRoute(), nil)},
	{"trusted_proxies", number(weir.WithTrustedProxies)},
	{"trusted_networks", readNetworks},
	{"proxy_header", text(weir.WithProxyHeader)},
	{"ipv6_prefix", number(weir.WithIPv6Prefix)},
	{"exempt", list(weir.WithExempt)},
	{"count_only", readCountOnly},
	{"meter", text(weir.WithMeter)},
	{"block_for", readBlockFor},
	{"queue", readQueue},
	{"shadow", flag(weir.WithShadow(), nil)},
	{"headers", readHeaders},
	{"error_handler_body", flag(weir.WithErrorHandlerBody(), nil)},
	{"failure", readFailure},
	{"store_timeout", duration(weir.WithStoreTimeout)},
	{"max_keys", number(weir.WithMaxKeys)},
	{"production", flag(weir.WithProduction(true), weir.WithProduction(false))},
	{"without_findings", list(weir.WithoutFindings)},
}

var readers = func() map[string]reader {
	m := map[string]reader{}
	for _, k := range keys {
		m[k.name] = k.read
	}
	return m
}()

// Keys returns the keys of a limiter.
func Keys() (names []string) {
	for _, k := range keys {
		names = append(names, k.name)
	}
	return names
}

func readRate(v yamltree.Value) (Setting, error) {
	text, err := v.Text()
	if err != nil {
		return Setting{}, err
	}
	rate, err := weir.ParseRate(text)
	if err != nil {
		return Setting{}, v.Errorf("%v: %s%s", v, reason(err), adviseUnit(text))
	}
	return Setting{Text: rate.String(), rate: rate, months: mayMeanMonths(v, text)}, nil
}

func readPlans(v yamltree.Value) (Setting, error) {
	entries, err := v.Entries()
	if err != nil {
		return Setting{}, err
	}
	plans := Plans{}
	var months []yamltree.Value
	for _, e := range entries {
		if e.Repeats != 0 {
			return Setting{}, duplicate(e)
		}
		if err := checkName(e.Key); err != nil {
			return Setting{}, e.Value.Errorf("%s: %v", quote(e.Key), err)
		}
		if _, err := weir.ParseRate(e.Key); err == nil && e.Value.IsEmpty() && strings.ContainsAny(e.Key, "0123456789") {
			return Setting{}, e.Value.Errorf("%s has no plan; %s", quote(e.Key), adviseKey(e, nil))
		}
		s, err := readRate(e.Value)
		if err != nil {
			return Setting{}, err
		}
		plans[e.Key], months = unique.Make(s.rate), append(months, s.months...)
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(plans)) {
		parts = append(parts, name+": "+plans.Rate(name).String())
	}
	return Setting{Text: joined(parts, "; "), plans: plans, months: months}, nil
}

func readAnonymous(v yamltree.Value) (Setting, error) {
	s, err := readRate(v)
	s.option = weir.WithAnonymous(s.rate)
	return s, err
}

func readCountOnly(v yamltree.Value) (Setting, error) {
	var counts [600]bool
	texts, err := eachItem(v, func(item yamltree.Value, text string) (string, error) {
		text = strings.ToLower(text)
		digits, span := text, 1
		if class, ok := strings.CutSuffix(text, "xx"); ok {
			digits, span = class+"00", 100
		}
		first, err := strconv.Atoi(digits)
		if err != nil || len(digits) != 3 || first < 100 || first >= len(counts) {
			return "", item.Errorf("%v is not a status such as 401, nor a class such as 4xx", item)
		}
		for i := range span {
			counts[first+i] = true
		}
		return text, nil
	})
	s := Setting{Text: joined(texts, ", ")}
	if len(texts) > 0 {
		s.option = weir.WithCountOnly(func(status int) bool { return status >= 0 && status < len(counts) && counts[status] })
	}
	return s, err
}

func readNetworks(v yamltree.Value) (Setting, error) {
	s, err := list(weir.WithTrustedNetworks)(v)
	for text := range strings.SplitSeq(s.Text, ", ") {
		if network, err := netip.ParsePrefix(text); err == nil {
			s.networks = append(s.networks, network)
		} else if addr, err := netip.ParseAddr(text); err == nil {
			s.networks = append(s.networks, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		}
	}
	return s, err
}

func readBlockFor(v yamltree.Value) (Setting, error) {
	text, _ := v.Text() // duration reports any error
	if d, err := weir.ParseDuration(text); err == nil && d == 0 || v.Is("none") {
		return Setting{Text: "none"}, nil
	}
	return duration(weir.WithBlockFor)(v)
}

var headerStyles = map[string]weir.HeaderStyle{"x-ratelimit": weir.XRateLimit, "ietf-draft-10": weir.IETFDraft10}

func readHeaders(v yamltree.Value) (Setting, error) {
	var styles []weir.HeaderStyle
	texts, err := eachItem(v, func(item yamltree.Value, _ string) (string, error) {
		name, style, err := oneOf(item, headerStyles)
		styles = append(styles, style)
		return name, err
	})
	return Setting{Text: joined(texts, ", "), option: weir.WithHeaders(styles...)}, err
}

var failurePolicies = map[string]weir.FailurePolicy{"local": weir.FailLocal, "open": weir.FailOpen, "closed": weir.FailClosed}

func readFailure(v yamltree.Value) (Setting, error) {
	name, policy, err := oneOf(v, failurePolicies)
	return Setting{Text: name, option: weir.WithFailure(policy)}, err
}
