// Package spec reads both forms of configuration file into descriptions of
// limiters. It needs nothing from the application, so the weir command can use it too.
package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/config/internal/route"
	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

const (
	maxLimiters = 1000
	maxName     = 200
)

// A File is a configuration that has been checked as far as it can be alone.
type File struct {
	Name     string
	Limiters []*Limiter
	// Table numbers the patterns as they stand in Routes. It may be nil if there are none.
	Routes []Route
	Table  *route.Table
	// Node is nil unless the file is a gateway's node.
	Node    *Node
	Serving Serving

	estimated map[string]bool // by limiter
}

// Parse reads either form. Its error is a [Problems].
func Parse(name string, data []byte) (*File, error) {
	p := parser{file: &File{Name: name}}
	if root, err := yamltree.Parse(data); err != nil {
		p.fail(0, "", err)
	} else {
		p.root(root)
	}
	if p.problems != nil {
		slices.SortStableFunc(p.problems, func(a, b Problem) int { return a.Line - b.Line })
		return nil, p.problems
	}
	return p.file, nil
}

// Limiter returns the limiter of that name, or nil.
func (f *File) Limiter(name string) *Limiter {
	for _, l := range f.Limiters {
		if l.Name == name {
			return l
		}
	}
	return nil
}

// Names returns the names of the limiters.
func (f *File) Names() (names []string) {
	for _, l := range f.Limiters {
		names = append(names, l.Name)
	}
	return names
}

// Findings returns what was ignored in a node, or may have been misread in other files.
func (f *File) Findings() []weir.Finding {
	if f.Node == nil {
		return append(f.monthFindings(), f.unroutedFindings()...)
	}
	return slices.Clone(f.Node.Findings)
}

type parser struct {
	file     *File
	problems Problems
}

func (p *parser) root(root yamltree.Value) {
	entries, err := root.Entries()
	if err != nil {
		p.fail(root.Line, "the top of the file", err)
		return
	}
	if isNode(entries) {
		p.node(entries)
		return
	}
	var defaults map[string]Setting
	var defaultsSize int
	var limiters, routes *yamltree.Entry
	for _, e := range p.unique("", entries) {
		switch {
		case e.Key == "limiters":
			limiters = &e
		case (e.Key == "defaults" || e.Key == "routes") && e.Value.IsEmpty(): // all commented out
		case e.Key == "routes":
			routes = &e
		case e.Key == "defaults":
			before := root.Spent()
			defaults = p.settings("defaults", e)
			defaultsSize = root.Spent() - before
		case slices.Contains(servingKeys, e.Key):
			p.serving(e)
		case strings.HasPrefix(e.Key, "x-"): // a place for anchors
		case strings.Contains(e.Key, "/"):
			p.failf(e.Line, "", "%s belongs under routes; check the indentation", quote(e.Key))
		case readers[e.Key] != nil:
			p.failf(e.Line, "", "%s belongs under defaults or under a limiter; check the indentation", e.Key)
		default:
			p.failf(e.Line, "", "unknown key %s; %s", quote(e.Key), suggest(e.Key, append([]string{"defaults", "limiters", "routes", "type", "config"}, servingKeys...)...))
		}
	}
	if limiters != nil {
		p.limiters(*limiters, defaults, defaultsSize)
	} else if p.problems == nil {
		p.failf(root.Line, "", `the file has neither "limiters:" nor "type: rate-limit"`)
	}
	if routes != nil && p.file.Limiters != nil {
		p.routes(*routes)
	}
}

func (p *parser) limiters(parent yamltree.Entry, defaults map[string]Setting, defaultsSize int) {
	entries, err := parent.Value.Entries()
	if err == nil {
		err = parent.Value.Spend(defaultsSize * min(len(entries), maxLimiters))
	}
	if err == nil && (len(entries) == 0 || len(entries) > maxLimiters) {
		err = fmt.Errorf("want from 1 to %d limiters, found %d", maxLimiters, len(entries))
	}
	if err != nil {
		p.fail(parent.Line, "limiters", err)
		return
	}
	defaultsAreSound := p.problems == nil
	for _, e := range p.unique("limiters", entries) {
		before, where := len(p.problems), "limiter "+quote(e.Key)
		if err := checkName(e.Key); err != nil {
			p.fail(e.Line, where, err)
		}
		l := &Limiter{Name: e.Key, Line: e.Line, settings: map[string]Setting{}}
		maps.Copy(l.settings, defaults)
		maps.Copy(l.settings, p.settings(where, e))
		maps.DeleteFunc(l.settings, func(_ string, s Setting) bool { return s.Text == unset })
		// A setting that could not be read would be reported again as missing.
		if defaultsAreSound && len(p.problems) == before {
			if err := l.check(); err != nil {
				p.fail(e.Line, where, err)
			}
		}
		if l.KeysOnModel() {
			p.file.Serving.note("key: model", l.settings["key"].Line)
		}
		p.file.Limiters = append(p.file.Limiters, l)
	}
}

func (p *parser) settings(where string, parent yamltree.Entry) map[string]Setting {
	if !parent.Value.IsMapping() {
		p.failf(parent.Line, where, "want settings such as {rate: 5/min}, found %v", parent.Value)
		return nil
	}
	entries, err := parent.Value.Entries()
	if err != nil {
		p.fail(parent.Line, where, err)
	}
	settings := map[string]Setting{}
	for _, e := range p.unique(where, entries) {
		if p.full() {
			break
		}
		read := readers[e.Key]
		if read == nil {
			p.failf(e.Line, where, "unknown key %s; %s", quote(e.Key), adviseKey(e, Keys()))
			continue
		}
		s := Setting{Text: unset}
		if !e.Value.Is(unset) {
			if s, err = read(e.Value); err != nil {
				p.fail(e.Line, where+": "+e.Key, err)
				continue
			}
		}
		s.Key, s.Line, s.inherited = e.Key, e.Line, where == "defaults"
		settings[e.Key] = s
	}
	return settings
}

// unique reports the entries that repeat a key, and returns the rest.
func (p *parser) unique(where string, entries []yamltree.Entry) []yamltree.Entry {
	return slices.DeleteFunc(entries, func(e yamltree.Entry) bool {
		if e.Repeats != 0 {
			p.fail(e.Line, where, duplicate(e))
		}
		return e.Repeats != 0
	})
}

func duplicate(e yamltree.Entry) error {
	return &yamltree.Error{Line: e.Line, Message: fmt.Sprintf("duplicate key %s, first given on line %d", quote(e.Key), e.Repeats)}
}

// checkName keeps out what would garble a log, a terminal or a header.
func checkName(name string) error {
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, isUnprintable) {
		return fmt.Errorf("a name must be from 1 to %d bytes of printable text", maxName)
	}
	return nil
}

func isUnprintable(r rune) bool { return !unicode.IsPrint(r) }
