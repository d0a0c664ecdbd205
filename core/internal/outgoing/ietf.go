package outgoing

import (
	"iter"
	"net/http"
	"strings"
	"time"
)

// ofIETF returns the longest t among the items of RateLimit whose r is 0. It leaves out
// limits on requests in flight, where the response itself has just made room.
func ofIETF(h http.Header) (pause time.Duration) {
	if len(h["Ratelimit"]) == 0 {
		return 0
	}
	inFlight := map[string]bool{}
	for name, parameters := range items(h["Ratelimit-Policy"]) {
		if parameter(parameters, "qu") == `"concurrent-requests"` {
			inFlight[name] = true
		}
	}
	for name, parameters := range items(h["Ratelimit"]) {
		if t, ok := number(parameter(parameters, "t")); ok && isZero(parameter(parameters, "r")) && !inFlight[name] {
			pause = max(pause, seconds(t))
		}
	}
	return max(pause, ofDraft7(h["Ratelimit"]))
}

// ofDraft7 reads the older form, a dictionary such as "limit=100, remaining=0, reset=30".
func ofDraft7(lines []string) time.Duration {
	members := map[string]string{}
	for member := range items(lines) {
		key, value := cut(member, '=')
		members[key] = value
	}
	if reset, ok := number(members["reset"]); ok && isZero(members["remaining"]) {
		return seconds(reset)
	}
	return 0
}

// items yields the name and the parameters of each item in a structured-field list.
func items(lines []string) iter.Seq2[string, string] {
	return func(yield func(name, parameters string) bool) {
		for _, rest := range lines {
			for rest != "" {
				var item string
				if item, rest = cut(rest, ','); !yield(cut(item, ';')) {
					return
				}
			}
		}
	}
}

func parameter(parameters, key string) (value string) {
	for parameters != "" {
		var one string
		one, parameters = cut(parameters, ';')
		if name, text := cut(one, '='); name == key {
			value = text // the last one counts
		}
	}
	return value
}

// cut splits text at the first separator outside quotes, and trims both parts.
func cut(text string, separator byte) (before, after string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case c == separator && !quoted:
			return strings.TrimSpace(text[:i]), strings.TrimSpace(text[i+1:])
		}
	}
	return strings.TrimSpace(text), ""
}
