package model

import (
	"cmp"
	"io"
	"math/big"
	"net/http"
	"regexp"
	"strings"

	weirconfig "github.com/weir/weir/config"
)

// A Call is one request to a model. Until [Call.Read] it knows only what the path tells.
type Call struct {
	// Model is "" if the request names none.
	Model string
	// Price is the model's. Whoever has the prices sets it.
	Price weirconfig.Price
	// Streams reports that the answer comes as it is written.
	Streams bool

	dialect   *dialect
	text      int64 // bytes of input
	maxOutput int64 // 0 if the request sets none
	body      *heldBody
	askUsage  *patch // nil unless the response would have no usage
}

// maxName is far above the length of any model's name.
const maxName = 256

// Recognise returns the call that a request makes, or nil if it is to no model. paths are
// all that a server might take its path to be, unescaped, and nil if those are too many.
func Recognise(paths []string) (*Call, *Refusal) {
	if paths == nil {
		return nil, badRequest("The path can be read in too many ways.")
	}
	var call *Call
	for _, path := range paths {
		path = strings.ToLower(strings.ToUpper(strings.TrimRight(path, "/")))
		switch other := cmp.Or(callAt(path), callAt(formatSuffix.ReplaceAllString(path, ""))); {
		case other == nil:
		case call != nil && *call != *other:
			return nil, badRequest("The path can be read in more than one way.")
		case len(other.Model) > maxName:
			return nil, badRequest("The model's name is too long.")
		default:
			call = other
		}
	}
	return call, nil
}

// formatSuffix is what some routers take for a format, as in /completions.json.
var formatSuffix = regexp.MustCompile(`\.[^/:]*$`)

func callAt(path string) *Call {
	for _, d := range dialects {
		for _, ending := range d.endings {
			if strings.HasSuffix(path, ending) {
				c := &Call{dialect: d, Streams: d.streams || ending == geminiStream}
				if found := modelInPath.FindStringSubmatch(path); found != nil {
					c.Model = found[1] + found[2]
				}
				return c
			}
		}
	}
	return nil
}

// IsRead reports whether [Call.Read] has succeeded.
func (c *Call) IsRead() bool { return c.body != nil }

// Send gives r the body that was read. If the call is metered, a stream
// that would have no usage is made to ask for it.
func (c *Call) Send(r *http.Request, metered bool) {
	if !metered {
		c.askUsage = nil
	}
	body, size := c.body.open(c.askUsage)
	r.Body, r.ContentLength, r.TransferEncoding, r.Trailer = io.NopCloser(body), size, nil, nil
}

// Usage is a number of tokens. Cached is a part of Input.
type Usage struct{ Input, Cached, Output int64 }

// usualOutput is the estimate for a request that sets no maximum.
const usualOutput = 1024

// maxCount keeps sums of counts far from overflow. No request comes near it.
const maxCount = 1e15

// guess returns the tokens in so many bytes of text.
func guess(bytes int64) int64 { return (bytes + 3) / 4 }

// Estimate returns what the call may cost. It must have been read.
func (c *Call) Estimate() Usage {
	return Usage{Input: guess(c.text), Output: cmp.Or(c.maxOutput, usualOutput)}
}

// EstimateUnread is the estimate for a body of which only the length is known, if that.
func EstimateUnread(length int64) Usage {
	return Usage{Input: guess(min(max(length, 0), maxBody)), Output: usualOutput}
}

// Unanswered returns what the call costs if it is cut off before any response.
func (c *Call) Unanswered() Usage { return Usage{Input: guess(c.text)} }

// In returns u in tokens, input_tokens, output_tokens or price.
func (u Usage) In(unit string, price weirconfig.Price) int {
	switch unit {
	case "input_tokens":
		return int(u.Input)
	case "output_tokens":
		return int(u.Output)
	case "price":
		return u.costAt(price)
	}
	return int(u.Input + u.Output)
}

func (u Usage) costAt(price weirconfig.Price) int {
	const million = 1_000_000
	sum := big.NewInt(million - 1) // to round up
	for _, part := range [...][2]int64{{u.Input - u.Cached, price.Input}, {u.Cached, price.Cached}, {u.Output, price.Output}} {
		tokens := big.NewInt(part[0])
		sum.Add(sum, tokens.Mul(tokens, big.NewInt(part[1])))
	}
	if sum.Div(sum, big.NewInt(million)); !sum.IsInt64() {
		return maxCount
	}
	return int(min(sum.Int64(), maxCount))
}
