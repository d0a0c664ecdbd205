package doctor

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A buildSite is a line of the program that builds limiters inside a handler.
// That is sound if it keeps them, as one for each tenant, so it is reported only
// when many have made one decision and none a second.
type buildSite struct {
	usedOnce atomic.Int64
	reused   atomic.Bool
}

// buildSites has a *buildSite for each "file:line", so the program's size bounds it.
var buildSites sync.Map

// WatchBuilder is called by a helper of a limiter's constructor. If a handler is running
// that, it returns a function to call for each decision, and else nil.
func (d *Doctor) WatchBuilder() (decided func()) {
	line, inHandler := builder()
	if !inHandler {
		return nil
	}
	entry, _ := buildSites.LoadOrStore(line, new(buildSite))
	site := entry.(*buildSite)
	if site.reused.Load() || site.usedOnce.Load() >= patience {
		return nil
	}
	var used atomic.Bool
	return func() {
		switch {
		case site.reused.Load():
		case used.Swap(true):
			site.reused.Store(true)
		case site.usedOnce.Add(1) == patience:
			d.Note(builtPerRequest, line)
		}
	}
}

// builder returns the line that asked for a limiter, if a handler is running it.
func builder() (line string, inHandler bool) {
	var callers [128]uintptr
	const ours = 4 // Callers, builder, WatchBuilder and its caller
	frames := runtime.CallersFrames(callers[:runtime.Callers(ours, callers[:])])
	var asker runtime.Frame
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); asker.Function == "" && !isConstructor(frame.Function) {
			asker = frame
		}
		if strings.HasSuffix(frame.Function, ".ServeHTTP") {
			return fmt.Sprintf("%s:%d", asker.File, asker.Line), true
		}
	}
	return "", false
}

var modulePrefix = strings.TrimSuffix(reflect.TypeFor[Doctor]().PkgPath(), "core/internal/doctor")

func isConstructor(function string) bool {
	return strings.HasPrefix(function, modulePrefix) &&
		slices.Contains([]string{".New", ".MustNew", ".Throttle", ".Register", ".MustRegister"}, path.Ext(function))
}
