package spec

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

// nodeType is the type of a gateway's node, and the name of its limiter.
const nodeType = "rate-limit"

const (
	defaultPerSecond = 100
	maxCount         = 1e9
	// maxFindings keeps a file of junk from filling the log.
	maxFindings = 100
)

var (
	nodeKeys = []string{"requests_per_second", "burst", "key_from"}

	legacyFixes = map[string]string{
		"limit":    "write requests_per_second: limit divided by window_s, which may be a fraction, and burst: limit",
		"window_s": "write requests_per_second: limit divided by window_s, which may be a fraction",
		"strategy": "remove it: the node is always a token bucket, set by requests_per_second and burst",
		"key_by":   `write key_from: "header:NAME", or leave key_from out to key on the address`,
	}
)

// A Node is a gateway's rate-limit node.
type Node struct {
	Limiter  *Limiter
	Findings []weir.Finding
	// Unusable has the keys whose values gave way to their defaults.
	Unusable []yamltree.Entry
	// Bare reports that the node has no settings at all.
	Bare bool
}

func isNode(top []yamltree.Entry) bool {
	has := func(key string) bool {
		return slices.ContainsFunc(top, func(e yamltree.Entry) bool { return e.Key == key })
	}
	return !has("limiters") && (has("type") || has("config"))
}

func (p *parser) node(top []yamltree.Entry) {
	n := new(Node)
	var config []yamltree.Entry
	for _, e := range top {
		n.noteRepeat(e)
		switch {
		case e.Key == "type":
			if !e.Value.Is(nodeType) {
				p.failf(e.Line, "type", "found %v; did you mean %q?", e.Value, nodeType)
			}
		case e.Key == "config":
			var err error
			if config, err = e.Value.Entries(); err != nil && !e.Value.IsEmpty() {
				n.unusable(e, "every key takes its default", "put requests_per_second, burst and key_from under it, as plain keys and values")
			}
		case slices.Contains(nodeKeys, e.Key) || legacyFixes[e.Key] != "":
			n.note(e, "unknown-key", e.Key+" is outside config, so it is ignored", "indent it under config")
		case Nearest(e.Key, []string{"config"}) != "":
			n.note(e, "unknown-key", quote(e.Key)+" is not a key of the node, so it is ignored", `did you mean "config"?`)
		default: // the gateway's own, such as id
		}
	}
	n.build(config)
	p.file.Node, p.file.Limiters = n, []*Limiter{n.Limiter}
}

// NewNode builds a node from the entries of its config.
func NewNode(config []yamltree.Entry) *Node {
	n := new(Node)
	n.build(config)
	return n
}

func (n *Node) build(config []yamltree.Entry) {
	given := map[string]yamltree.Entry{}
	for _, e := range config {
		n.noteRepeat(e)
		switch {
		case slices.Contains(nodeKeys, e.Key):
			given[e.Key] = e
		case legacyFixes[e.Key] != "":
			n.note(e, "legacy-key", e.Key+" is a legacy key, so it is ignored", legacyFixes[e.Key])
		case len(n.Findings) < maxFindings:
			n.note(e, "unknown-key", quote(e.Key)+" is not a key of the node, so it is ignored", adviseKey(e, nodeKeys))
		}
	}
	rate := n.rate(given)
	n.Bare = len(config) == 0
	n.Limiter = &Limiter{
		Name: nodeType,
		settings: map[string]Setting{
			"rate": {Key: "rate", Text: rate.String(), rate: rate},
			"key":  n.key(given),
		},
		fixed: []weir.Option{weir.WithHeaders(), weir.WithResponder(refuse)},
	}
}

func (n *Node) rate(given map[string]yamltree.Entry) weir.Rate {
	perSecond := float64(defaultPerSecond)
	if e, ok := given["requests_per_second"]; ok {
		if f := amount(e.Value); f > 0 && f*(366*day).Seconds() >= 1 {
			perSecond = f
		} else {
			n.unusable(e, fmt.Sprintf("the default of %d applies", defaultPerSecond), "write a number above 0 and up to 1000000000, such as 10 or 0.5")
		}
	}
	refill, per := wholeRefill(perSecond)
	// Part of a token admits nobody, and a bucket must hold at least one.
	burst := max(1, int(perSecond))
	if e, ok := given["burst"]; ok {
		if b := int(amount(e.Value)); b >= 1 && try(weir.Bucket(refill, per, b), weir.ByIP()) == nil {
			burst = b
		} else {
			n.unusable(e, fmt.Sprintf("the default of %d applies", burst), "write a number from 1 to 1000000000 that refills within 100 years")
		}
	}
	return weir.Bucket(refill, per, burst)
}

// amount returns a number from 0 to maxCount, quoted or not, and 0 for anything else.
func amount(v yamltree.Value) float64 {
	text, _ := v.Text() // "" is no number either
	if f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64); err == nil && f >= 0 && f <= maxCount {
		return f
	}
	return 0
}

// wholeRefill writes a rate as a whole number in a period, a familiar one if it can.
func wholeRefill(perSecond float64) (int, time.Duration) {
	for _, per := range []time.Duration{time.Second, time.Minute, time.Hour, day} {
		exact := perSecond * per.Seconds()
		if whole := math.Round(exact); whole <= maxCount && math.Abs(exact-whole) < exact*1e-9 {
			return int(whole), per
		}
	}
	refill := math.Ceil(perSecond)
	return int(refill), min(time.Duration(refill/perSecond*float64(time.Second)), 366*day)
}

func (n *Node) key(given map[string]yamltree.Entry) Setting {
	if e, ok := given["key_from"]; ok && !e.Value.Is("ip", "address", "client_ip", "remote_addr") {
		if part, err := readKeyPart(e.Value); err == nil && strings.HasPrefix(part.Text, "header:") {
			return Setting{Key: "key", Text: part.Text, parts: []KeyPart{part}}
		}
		n.unusable(e, "clients are keyed on their address", `write "header:NAME" in quotes, or ip for the address`)
	}
	return Setting{Key: "key", Text: "ip", parts: []KeyPart{{"ip", weir.ByIP()}}}
}

func refuse(w http.ResponseWriter, _ weir.Request, _ weir.Decision) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After", "1")
	w.Header().Del("X-Should-Retry")
	_, _ = io.WriteString(w, `{"error":"rate_limited","message":"Too many requests"}`) // the core buffers it
}

func (n *Node) unusable(e yamltree.Entry, outcome, fix string) {
	n.Unusable = append(n.Unusable, e)
	n.note(e, "unusable-value", fmt.Sprintf("%s cannot use %v, so %s", e.Key, e.Value, outcome), fix)
}

func (n *Node) noteRepeat(e yamltree.Entry) {
	if e.Repeats != 0 {
		n.note(e, "duplicate-key", fmt.Sprintf("%s is also on line %d, and the last one counts", quote(e.Key), e.Repeats), "keep one")
	}
}

func (n *Node) note(e yamltree.Entry, code, message, fix string) {
	if e.Line != 0 {
		message = fmt.Sprintf("line %d: %s", e.Line, message)
	}
	if len(n.Findings) < maxFindings {
		n.Findings = append(n.Findings, weir.Finding{Code: code, Limiter: nodeType, Message: message, Fix: fix})
	}
}
