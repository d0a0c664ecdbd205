package negotiate

import "strings"

// A mediaRange is one element of an Accept header.
type mediaRange struct {
	major, sub string
	params     string // those before q, unparsed
	q          int16  // in thousandths
}

func parseRange(element string) (m mediaRange, ok bool) {
	name, params := cutUnquoted(element, ';')
	m.major, m.sub, ok = strings.Cut(strings.TrimSpace(name), "/")
	if !ok || m.major == "*" && m.sub != "*" {
		return m, false
	}
	m.params, m.q = params, 1000
	for rest := params; rest != ""; {
		key, value, after := cutParam(rest)
		if key == "q" || key == "Q" {
			m.params = params[:len(params)-len(rest)]
			m.q, ok = parseQ(value)
			break
		}
		rest = after
	}
	return m, ok
}

// parseQ reads a weight from 0 to 1. It also takes ".2", which Java sends.
func parseQ(s string) (q int16, ok bool) {
	whole, fraction, _ := strings.Cut(s, ".")
	switch {
	case whole == "1":
		q = 1000
	case whole == "0", whole == "" && fraction != "":
	default:
		return 0, false
	}
	unit := int16(100)
	for _, digit := range []byte(fraction) {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		q += int16(digit-'0') * unit
		unit /= 10
	}
	return q, q <= 1000
}

// specificity is 0 if m does not match o, and higher the more of o it names.
func (m *mediaRange) specificity(o *offer) int16 {
	// Above any count of parameters that fits in an Accept header.
	const step = maxAccept
	var n int16
	switch {
	case m.major == "*":
		n = step
	case !strings.EqualFold(m.major, o.major):
		return 0
	case m.sub == "*":
		n = 2 * step
	case strings.EqualFold(m.sub, o.sub):
		n = 3 * step
	default:
		return 0
	}
	for rest := m.params; rest != ""; {
		var key, value string
		if key, value, rest = cutParam(rest); key == "" {
			continue
		}
		if !o.has(key, value) {
			return 0
		}
		n++
	}
	return n
}

func (o *offer) has(key, value string) bool {
	for k, v := range o.params {
		if strings.EqualFold(k, key) {
			return strings.EqualFold(v, value)
		}
	}
	return false
}

func cutParam(params string) (key, value, rest string) {
	param, rest := cutUnquoted(params, ';')
	key, value, _ = strings.Cut(param, "=")
	return strings.TrimSpace(key), strings.Trim(value, "\" \t"), rest
}

// cutUnquoted cuts s at the first sep outside a quoted string.
func cutUnquoted(s string, sep byte) (before, after string) {
	quoted := false
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && c == sep:
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}
