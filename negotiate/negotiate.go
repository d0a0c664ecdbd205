// Package negotiate chooses the format of a response from the request's Accept header.
//
// List the formats that you can produce once, with your favourite first. Then ask
// which one each request prefers:
//
//	formats := negotiate.Offer("application/json", "text/csv")
//
//	mediaType, acceptable := formats.Pick(r)
//
// Pick always returns one of your formats. If the client accepts none of them,
// acceptable is false, and you can either send that format anyway or answer 406.
//
// The choice follows RFC 9110. An Accept header lists ranges of media types, such as
// "text/csv" or "text/*", and each may have a weight from q=0 to q=1. Each of your
// formats takes the weight of the most specific range that matches it. The format
// with the highest weight wins, and a weight of 0 rules a format out. Malformed ranges
// are ignored.
package negotiate

import (
	"fmt"
	"math/rand"
	"mime"
	"net/http"
	"strings"
	"sync/atomic"
)

const (
	// maxAccept bounds the work a client can ask for. Browsers send under 200 bytes.
	maxAccept = 4096
	// maxOffers lets Pick keep its scores on the stack.
	maxOffers = 16
)

// Offers is a list of the formats that a server can produce, most preferred
// first. It is safe for concurrent use.
type Offers struct {
	list   []offer
	recent [64]atomic.Pointer[memo] // by the header's length
}

type offer struct {
	text       string
	major, sub string
	params     map[string]string
}

// Offer returns the Offers for 1 to 16 media types, such as "application/json"
// or "text/html; charset=utf-8". It panics if one is malformed or a wildcard.
func Offer(mediaTypes ...string) *Offers {
	if n := len(mediaTypes); n < 1 || n > maxOffers {
		panic(fmt.Sprintf("negotiate: %d offers; give 1 to %d", n, maxOffers))
	}
	o := new(Offers)
	for _, text := range mediaTypes {
		name, params, err := mime.ParseMediaType(text)
		major, sub, ok := strings.Cut(name, "/")
		if err != nil || !ok || major == "*" || sub == "*" {
			panic(fmt.Sprintf("negotiate: offer %q is not a media type such as \"text/html\"", text))
		}
		o.list = append(o.list, offer{text, major, sub, params})
	}
	return o
}

// Pick returns the offer that the client prefers, spelled as it was given to
// [Offer]. The earlier offer wins a tie.
//
// If the client accepts none, acceptable is false and Pick still returns one,
// avoiding those excluded with q=0, so the caller may send it or answer 406.
// An Accept header that is missing, empty or over 4,096 bytes accepts anything.
func (o *Offers) Pick(r *http.Request) (mediaType string, acceptable bool) {
	lines := r.Header["Accept"]
	if acceptsAnything(lines) {
		return o.list[0].text, true
	}
	if len(lines) > 1 {
		return o.pick(lines)
	}
	// Clients send few distinct headers. Replacing a memo only now and then keeps
	// a client that varies its own from causing an allocation each time.
	slot := &o.recent[len(lines[0])%len(o.recent)]
	m := slot.Load()
	if m != nil && m.accept == lines[0] {
		return m.mediaType, m.acceptable
	}
	mediaType, acceptable = o.pick(lines)
	if m == nil || rand.Intn(64) == 0 {
		slot.Store(&memo{strings.Clone(lines[0]), mediaType, acceptable})
	}
	return mediaType, acceptable
}

// A memo is the pick for one Accept header.
type memo struct {
	accept, mediaType string
	acceptable        bool
}

func (o *Offers) pick(lines []string) (mediaType string, acceptable bool) {
	var scores [maxOffers]score
	for _, line := range lines {
		for line != "" {
			var element string
			element, line = cutUnquoted(line, ',')
			if m, ok := parseRange(element); ok {
				for i := range o.list {
					scores[i].consider(m.specificity(&o.list[i]), m.q)
				}
			}
		}
	}
	best := 0
	for i := range o.list {
		if scores[i].rank() > scores[best].rank() {
			best = i
		}
	}
	return o.list[best].text, scores[best].q > 0
}

func acceptsAnything(lines []string) bool {
	size := 0
	for _, line := range lines {
		if size += len(line) + 1; size > maxAccept+1 {
			return true
		}
	}
	return size == len(lines) || len(lines) == 1 && lines[0] == "*/*"
}

// A score is the q of the most specific range seen so far for one offer.
type score struct {
	specificity, q int16
}

func (s *score) consider(specificity, q int16) {
	if specificity > s.specificity || specificity > 0 && specificity == s.specificity && q > s.q {
		*s = score{specificity, q}
	}
}

// rank puts an offer that the client excluded below one that it did not mention.
func (s score) rank() int16 {
	if s.specificity > 0 && s.q == 0 {
		return -1
	}
	return s.q
}

// FromTerminal reports whether the User-Agent is that of curl, Wget or HTTPie.
// They accept anything, but a person reads what they print.
func FromTerminal(r *http.Request) bool {
	agents := r.Header["User-Agent"]
	if len(agents) == 0 {
		return false
	}
	agent := agents[0]
	for _, name := range [...]string{"curl", "wget", "httpie"} {
		n := len(name)
		if (len(agent) == n || len(agent) > n && agent[n] == '/') && strings.EqualFold(agent[:n], name) {
			return true
		}
	}
	return false
}
