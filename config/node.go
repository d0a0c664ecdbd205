package weirconfig

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/config/internal/spec"
	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

// NodeName is the name of the limiter that a gateway's node gives.
const NodeName = "rate-limit"

// NewNode returns the limiter for a gateway's rate-limit node, given what its
// "config" decodes to. No config makes it fail: an unusable value takes its
// default and any other key is ignored, each with a finding for the caller to log.
//
// The options add what a node has no key for, such as [weir.WithTrustedProxies],
// or a [weir.WithName] for each node on one store. It panics if one is wrong.
func NewNode(config map[string]any, opts ...weir.Option) (*weir.Limiter, []weir.Finding) {
	var entries []yamltree.Entry
	for _, key := range slices.Sorted(maps.Keys(config)) {
		entries = append(entries, yamltree.Entry{Key: key, Value: yamltree.Scalar(fmt.Sprint(config[key]))})
	}
	node := spec.NewNode(entries)
	limiter := weir.MustNew(node.Limiter.Rate(), slices.Concat([]weir.Option{weir.WithName(NodeName)}, opts, node.Limiter.Options(), node.Limiter.KeyOptions(nil))...)
	for i := range node.Findings {
		node.Findings[i].Limiter = limiter.Name()
	}
	return limiter, node.Findings
}
