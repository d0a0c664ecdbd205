package spec

import (
	"fmt"
	"maps"
	"time"

	"github.com/weir/weir/config/internal/yamltree"
	weir "github.com/weir/weir/core"
)

// HasQueue reports whether l keeps requests waiting in line.
func (l *Limiter) HasQueue() bool { return l.settings["queue"].option != nil }

// WithoutQueue returns a copy of l that refuses at once.
func (l *Limiter) WithoutQueue() *Limiter {
	without := *l
	without.settings = maps.Clone(l.settings)
	delete(without.settings, "queue")
	return &without
}

func readQueue(v yamltree.Value) (Setting, error) {
	const example = "write queue: {size: 100, wait: 5s}"
	if v.Is("none", "false", "0") {
		return Setting{Text: "none"}, nil
	}
	if !v.IsMapping() {
		return Setting{}, v.Errorf("%v is not a size and a wait; %s", v, example)
	}
	entries, err := v.Entries()
	if err != nil || len(entries) == 0 {
		return Setting{Text: "none"}, err
	}
	var size int
	var wait time.Duration
	for _, e := range entries {
		switch { // each is judged alone, so that an error has its line
		case e.Repeats != 0:
			err = duplicate(e)
		case e.Key == "size":
			_, err = number(func(n int) weir.Option { size = n; return weir.WithQueue(n, time.Second) })(e.Value)
		case e.Key == "wait":
			_, err = duration(func(d time.Duration) weir.Option { wait = d; return weir.WithQueue(1, d) })(e.Value)
		default:
			err = &yamltree.Error{Line: e.Line, Message: fmt.Sprintf("unknown key %s; %s", quote(e.Key), adviseKey(e, []string{"size", "wait"}))}
		}
		if err != nil {
			return Setting{}, err
		}
	}
	if size == 0 || wait == 0 {
		return Setting{}, v.Errorf("it needs both a size and a wait; %s", example)
	}
	return Setting{Text: fmt.Sprintf("%d for %s", size, formatDuration(wait)), option: weir.WithQueue(size, wait)}, nil
}
