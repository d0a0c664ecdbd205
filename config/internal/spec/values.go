package spec

import (
	"errors"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

func flag(on, off weir.Option) reader {
	return func(v yamltree.Value) (Setting, error) {
		switch _, err := v.Text(); {
		case err != nil:
			return Setting{}, err
		case v.Is("true", "yes", "on"):
			return Setting{Text: "true", option: on}, nil
		case v.Is("false", "no", "off"):
			return Setting{Text: "false", option: off}, nil
		}
		return Setting{}, v.Errorf("%v is not true or false", v)
	}
}

func text(option func(string) weir.Option) reader {
	return func(v yamltree.Value) (Setting, error) {
		text, err := v.Text()
		if err != nil {
			return Setting{}, err
		}
		if err := checkName(text); err != nil {
			return Setting{}, v.Errorf("%v: %v", v, err)
		}
		return checked(v, text, option(text))
	}
}

func number(option func(int) weir.Option) reader {
	return func(v yamltree.Value) (Setting, error) {
		n, err := wholeNumber(v)
		if err != nil {
			return Setting{}, err
		}
		return checked(v, strconv.Itoa(n), option(n))
	}
}

func wholeNumber(v yamltree.Value) (int, error) {
	text, err := v.Text()
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if errors.Is(err, strconv.ErrRange) {
		return 0, v.Errorf("%v is too large", v)
	} else if err != nil {
		return 0, v.Errorf("%v is not a whole number in plain digits", v)
	}
	return n, nil
}

func duration(option func(time.Duration) weir.Option) reader {
	return func(v yamltree.Value) (Setting, error) {
		text, err := v.Text()
		if err != nil {
			return Setting{}, err
		}
		if d, err := weir.ParseDuration(text); err == nil {
			return checked(v, formatDuration(d), option(d))
		}
		if strings.Trim(text, "0123456789.") == "" && text != "" {
			return Setting{}, v.Errorf("%v has no unit; write %[2]sms, %[2]ss or %[2]sm", v, yamltree.Clip(text))
		}
		return Setting{}, v.Errorf("%v is not a duration such as 250ms, 30s, 15m, 1h30m or 7d%s", v, adviseUnit(text))
	}
}

// list reads a list that asks for nothing when it is empty.
func list(option func(...string) weir.Option) reader {
	return func(v yamltree.Value) (Setting, error) {
		var items []yamltree.Value
		texts, err := eachItem(v, func(item yamltree.Value, text string) (string, error) {
			items = append(items, item)
			return text, nil
		})
		if err != nil || len(texts) == 0 {
			return Setting{Text: "none"}, err
		}
		s, err := checked(v, joined(texts, ", "), option(texts...))
		if err != nil {
			// The first prefix that fails ends with the item to blame.
			i := sort.Search(len(texts)-1, func(i int) bool { return try(anyRate, option(texts[:i+1]...)) != nil })
			_, err = checked(items[i], "", option(texts[i]))
		}
		return s, err
	}
}

// eachItem returns what read makes of each item. The word none is an empty list.
func eachItem(v yamltree.Value, read func(item yamltree.Value, text string) (string, error)) (texts []string, err error) {
	if v.Is("none") {
		return nil, nil
	}
	items, err := v.List()
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		text, err := item.Text()
		if err == nil {
			text, err = read(item, text)
		}
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func joined(texts []string, separator string) string {
	if len(texts) == 0 {
		return "none"
	}
	return strings.Join(texts, separator)
}

func oneOf[T any](v yamltree.Value, choices map[string]T) (string, T, error) {
	text, err := v.Text()
	name := strings.ToLower(text)
	choice, ok := choices[name]
	if err == nil && !ok {
		err = v.Errorf("unknown value %v; %s", v, suggest(name, slices.Sorted(maps.Keys(choices))...))
	}
	return name, choice, err
}

// Silent keeps a limiter that is built only as a trial from logging its findings.
var Silent = weir.WithLogger(slog.New(slog.DiscardHandler))

var anyRate = weir.Window(1, time.Second)

// try lets the core judge a rate and an option, so that its rules stand in one place.
func try(rate weir.Rate, option weir.Option) error {
	_, err := weir.New(rate, weir.WithTrustedProxies(1), option, weir.WithProduction(false))
	return err
}

func checked(v yamltree.Value, text string, option weir.Option) (Setting, error) {
	if err := try(anyRate, option); err != nil {
		why := reason(err)
		if codes, ok := strings.CutPrefix(why, "the codes are "); ok {
			code, _ := v.Text() // already read once
			why = "unknown code; " + suggest(code, strings.Split(codes, ", ")...)
		}
		return Setting{}, v.Errorf("%v: %s", v, why)
	}
	return Setting{Text: text, option: option}, nil
}

// goCall is how the core's errors begin: with the Go call or rate at fault.
var goCall = regexp.MustCompile(`^weir: (?:\w+\((?:"(?:\\.|[^"\\])*"|[^)]*)\): |(?:rate )?"(?:\\.|[^"\\])*": (?:rate .*?: )?)?`)

// reason returns an error of the core without what only a Go programmer needs.
func reason(err error) string {
	why, _, _ := strings.Cut(goCall.ReplaceAllString(err.Error(), ""), "; a bare number is nanoseconds")
	if strings.HasPrefix(why, "the codes are ") {
		return why
	}
	return yamltree.Clip(why)
}
