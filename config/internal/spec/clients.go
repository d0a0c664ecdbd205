package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

const maxKeyParts = 8

// A KeyPart is the value of "key", or one member of it if it is a list.
type KeyPart struct {
	Text string
	// Option is nil for customer, model and custom:NAME, which need more than the YAML.
	Option weir.Option
}

// plainKeys are the kinds of key that take no name.
var plainKeys = []KeyPart{
	{"ip", weir.ByIP()}, {"user", weir.ByUser()}, {"bearer", weir.ByBearer()}, {"api_key", weir.ByAPIKey(nil)},
	{"customer", nil}, {"model", nil}, {"global", weir.Global()},
}

func readKey(v yamltree.Value) (s Setting, err error) {
	items := []yamltree.Value{v}
	if _, err := v.Text(); err != nil { // a name may have a comma, so only brackets make a list
		if items, _ = v.List(); len(items) == 0 {
			return s, err
		}
	}
	if len(items) > maxKeyParts {
		return s, v.Errorf("a list has at most %d keys, not %d", maxKeyParts, len(items))
	}
	var texts []string
	for i, item := range items {
		part, err := readKeyPart(item)
		switch {
		case err != nil:
			return s, err
		case slices.Contains(texts, part.Text):
			return s, item.Errorf("%v is in the list twice", item)
		case part.Text == "global" && len(items) > 1:
			return s, item.Errorf("global is one budget for all, so it cannot be in a list")
		case part.Text == "customer" && i > 0:
			return s, item.Errorf("customer gives the plan, so it goes first in the list")
		}
		s.parts, texts = append(s.parts, part), append(texts, part.Text)
	}
	if s.Text = strings.Join(texts, ", "); len(texts) > 1 {
		s.Text = "[" + s.Text + "]"
	}
	return s, nil
}

func readKeyPart(v yamltree.Value) (KeyPart, error) {
	text, err := v.Text()
	if err != nil {
		return KeyPart{}, err
	}
	kind, name, hasName := strings.Cut(text, ":")
	kind, name = strings.ToLower(strings.TrimSpace(kind)), strings.TrimSpace(name)
	var s Setting
	switch i := slices.IndexFunc(plainKeys, func(p KeyPart) bool { return p.Text == kind }); {
	case i >= 0 && !hasName:
		return plainKeys[i], nil
	case kind == "field" && checkName(name) == nil:
		s, err = checked(v, "field:"+name, weir.ByField(name))
	case kind == "header" && name != "":
		s, err = checked(v, "header:"+strings.ToLower(name), weir.ByHeader(name))
	case kind == "custom" && checkName(name) == nil:
		s.Text = "custom:" + name
	default:
		err = v.Errorf("%v is not a kind of key; %s", v, adviseKind(kind, name))
	}
	return KeyPart{s.Text, s.option}, err
}

func adviseKind(kind, name string) string {
	var plain []string
	for _, p := range plainKeys {
		plain = append(plain, p.Text)
	}
	switch best := Nearest(kind, append([]string{"header", "field", "custom"}, plain...)); {
	case strings.Contains(kind, ","):
		return "put a list in brackets, as in [customer, model]"
	case slices.Contains(plain, best):
		return fmt.Sprintf("did you mean %q?", best)
	case best != "" && best != kind && name != "":
		return "did you mean " + quote(best+":"+name) + "?"
	}
	return "want " + strings.Join(plain, ", ") + `, "header:NAME", "field:NAME" or "custom:NAME"`
}

// KeyParts returns the members of l's key, or none if it gives none.
func (l *Limiter) KeyParts() []KeyPart { return l.settings["key"].parts }

// KeyOptions returns the options of l's key. supply gives those that its parts lack.
func (l *Limiter) KeyOptions(supply func(part string) weir.Option) (opts []weir.Option) {
	for i, part := range l.KeyParts() {
		option := part.Option
		if option == nil {
			option = supply(part.Text)
		}
		if i > 0 {
			option = weir.AndBy(option)
		}
		opts = append(opts, option)
	}
	return opts
}

// FirstKey returns the part of l's key that names the client and gives the plan, or "".
func (l *Limiter) FirstKey() string {
	if parts := l.KeyParts(); parts != nil {
		return parts[0].Text
	}
	return ""
}

// hasKey reports whether a part of l's key is of that kind, such as "user" or "field:".
func (l *Limiter) hasKey(kind string) bool {
	return slices.ContainsFunc(l.KeyParts(), func(p KeyPart) bool {
		return p.Text == kind || strings.HasSuffix(kind, ":") && strings.HasPrefix(p.Text, kind)
	})
}

// KeysOnModel reports whether the request's model is a part of l's key.
func (l *Limiter) KeysOnModel() bool { return l.hasKey("model") }

// HasHeaderKey reports whether l's clients are the values of a header, or their customers.
func (l *Limiter) HasHeaderKey() bool {
	key := l.FirstKey()
	return key == "bearer" || key == "api_key" || key == "customer" || strings.HasPrefix(key, "header:")
}

// checkKey settles, or reports, what l's other settings and its key need of each other.
func (l *Limiter) checkKey() error {
	const headerKey = `key: api_key, customer, bearer or "header:NAME"`
	key, fail := l.settings["key"], func(s Setting, message string) error { return &yamltree.Error{Line: s.Line, Message: message} }
	// Among the defaults, these are for whichever limiters have such a key.
	if s := l.settings["known_keys"]; s.Text == "true" && !s.inherited && !l.HasHeaderKey() {
		return fail(s, "known_keys checks header values, so it needs "+headerKey)
	}
	if s, ok := l.settings["keys_file"]; ok && !l.HasHeaderKey() {
		if delete(l.settings, s.Key); !s.inherited {
			return fail(s, "keys_file lists header values, so it needs "+headerKey+", alone or first in a list")
		}
	}
	if s, ok := l.settings["anonymous"]; ok && slices.Contains([]string{"", "ip", "global"}, l.FirstKey()) {
		if delete(l.settings, s.Key); !s.inherited {
			return fail(s, "anonymous is for requests that lack a user or a key, so it needs a limiter that keys on one")
		}
	}
	switch may, _ := l.KnownKeys(); {
	case l.FirstKey() == "customer" && l.settings["keys_file"].Text == "":
		return fail(key, "key: customer needs a keys_file that names each key's customer")
	case l.FirstKey() == "customer" && !may:
		return fail(l.settings["known_keys"], "key: customer serves the keys that are listed, so it cannot have known_keys: false")
	case len(key.parts) > 1 && l.Quotas() != nil:
		return fail(key, fmt.Sprintf("key: %s is for throttles only; give the quota %v a limiter of its own", key.Text, l.Quotas()[0].Rate))
	}
	return nil
}
