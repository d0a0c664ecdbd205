package yamltree

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxMergeDepth also ends a mapping that merges itself.
const maxMergeDepth = 16

// A Value is a scalar, a list or a mapping.
type Value struct {
	*Document
	Line int
	node *yaml.Node
}

// An Entry is a key of a mapping with its value. Line is the key's.
type Entry struct {
	Key   string
	Line  int
	Value Value
	// Repeats is the line on which the same mapping first has this key, or 0.
	Repeats int
}

func (d *Document) value(n *yaml.Node) Value {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return Value{d, n.Line, n}
}

// Scalar returns a Value that holds text and comes from no file.
func Scalar(text string) Value {
	return new(Document).value(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text})
}

// Errorf returns an Error at v's line.
func (v Value) Errorf(format string, args ...any) error {
	return &Error{v.Line, fmt.Sprintf(format, args...)}
}

// IsEmpty reports whether v is null, as after a key with nothing behind it.
func (v Value) IsEmpty() bool { return v.node.Kind == yaml.ScalarNode && v.node.ShortTag() == "!!null" }

// Is reports whether v is one of the words, in any letter case.
func (v Value) Is(words ...string) bool {
	return v.node.Kind == yaml.ScalarNode && slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(v.node.Value, word) })
}

// String describes v for a message.
func (v Value) String() string {
	switch {
	case v.node.Kind == yaml.MappingNode:
		return "a mapping"
	case v.node.Kind == yaml.SequenceNode:
		return "a list"
	case v.IsEmpty():
		return "nothing"
	}
	return fmt.Sprintf("%q", Clip(v.node.Value))
}

// Text returns a scalar as it was typed, so that quotes make no difference and
// 010 is not octal.
func (v Value) Text() (string, error) {
	if v.node.Kind != yaml.ScalarNode || v.IsEmpty() {
		return "", v.Errorf("want one value, found %v", v)
	}
	if tag := v.node.ShortTag(); !strings.HasPrefix(tag, "!!") {
		return "", v.Errorf("the tag %q is not supported", Clip(tag))
	}
	return strings.TrimSpace(v.node.Value), v.Spend(nodeCost + len(v.node.Value))
}

// List returns the items of a list, or of a scalar that has commas between them.
func (v Value) List() ([]Value, error) {
	var items []Value
	if v.node.Kind == yaml.SequenceNode {
		for _, n := range v.node.Content {
			items = append(items, v.value(n))
		}
		return items, v.Spend(len(items))
	}
	if v.node.Kind != yaml.ScalarNode || v.IsEmpty() {
		return nil, v.Errorf("want a list, found %v", v)
	}
	text, err := v.Text()
	if err == nil {
		err = v.Spend(nodeCost * strings.Count(text, ","))
	}
	if err != nil {
		return nil, err
	}
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, v.value(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.TrimSpace(item), Line: v.Line}))
	}
	return items, nil
}

// IsMapping reports whether v has keys and values.
func (v Value) IsMapping() bool { return v.node.Kind == yaml.MappingNode }

// Entries returns a mapping's own entries in order, then those that its merge keys add.
func (v Value) Entries() ([]Entry, error) { return v.entries(0) }

func (v Value) entries(depth int) ([]Entry, error) {
	if !v.IsMapping() {
		return nil, v.Errorf("want keys and values, found %v", v)
	}
	if depth > maxMergeDepth {
		return nil, v.Errorf("merge keys form a loop or nest over %d deep", maxMergeDepth)
	}
	if err := v.Spend(nodeCost); err != nil {
		return nil, err
	}
	var entries []Entry
	var merged []Value
	lines := map[string]int{}
	for i := 0; i < len(v.node.Content); i += 2 {
		key, value := v.value(v.node.Content[i]), v.value(v.node.Content[i+1])
		if key.node.Kind != yaml.ScalarNode {
			return nil, key.Errorf("want a name for a key, found %v", key)
		}
		name, cost := strings.TrimSpace(key.node.Value), nodeCost+len(key.node.Value)
		if lines[name] != 0 {
			cost += repeatCost
		}
		if err := v.Spend(cost); err != nil {
			return nil, err
		}
		switch {
		case key.node.ShortTag() != "!!merge" || lines[name] != 0:
			entries = append(entries, Entry{name, key.Line, value, lines[name]})
		case value.node.Kind == yaml.SequenceNode:
			var err error
			if merged, err = value.List(); err != nil {
				return nil, err
			}
		default:
			merged = []Value{value}
		}
		if lines[name] == 0 {
			lines[name] = key.Line
		}
	}
	for _, source := range merged {
		more, err := source.entries(depth + 1)
		if err != nil {
			return nil, err
		}
		for _, e := range more {
			if lines[e.Key] == 0 || e.Repeats != 0 && lines[e.Key] == e.Repeats {
				entries = append(entries, e)
				if e.Repeats == 0 {
					lines[e.Key] = e.Line
				}
			}
		}
	}
	return entries, nil
}
