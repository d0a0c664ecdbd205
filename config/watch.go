package weirconfig

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/weir/weir/config/internal/spec"
	"github.com/weir/weir/config/internal/yamltree"
)

// pollEvery is also how long a writer may pause without its file being taken as finished.
const pollEvery = time.Second

// Watch reloads the file whenever it or a keys file changes, until ctx ends; run it
// in a goroutine. It reads the path every second, so it follows renames and swapped
// links, and acts once two readings agree. It logs each reload, and each
// version of the file that it cannot use once.
func (l *Limits) Watch(ctx context.Context) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	var w watcher
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.poll(l)
		}
	}
}

// A reading is the content of the file, or why there is none, and the stamp of its keys files.
type reading struct {
	content, failure, stamp string
}

type watcher struct {
	last    *reading
	refused *reading // the last that was logged as unusable
	paths   []string // of the keys files that last names
}

func (w *watcher) poll(l *Limits) {
	l.mu.Lock()
	defer l.mu.Unlock()
	content, err := yamltree.ReadFile(l.path)
	now := reading{content: string(content)}
	if err != nil {
		now.failure = err.Error()
	}
	if w.last == nil || w.last.content != now.content {
		w.paths = nil
		if file, err := spec.Parse(l.path, content); err == nil {
			w.paths = file.KeysPaths()
		}
	}
	running := l.inForce.Load()
	stamps := stampsOf(slices.Concat(w.paths, running.KeysPaths()))
	now.stamp = fmt.Sprint(stamps)
	settled := w.last != nil && *w.last == now
	w.last = &now
	if !settled || w.refused != nil && *w.refused == now && l.ReloadError() != nil {
		return
	}
	w.refused = nil
	defer func() { l.refusal.Store(&err) }()
	if err == nil {
		if bytes.Equal(content, l.content) && maps.Equal(stamps, running.stamps) {
			return
		}
		err = l.apply(content)
	}
	if err != nil {
		w.refused = &now
		l.applyKeys()
		l.code.log().Error("weir: the file cannot be used, so the running limits stay in force", "file", l.path, "error", err)
		return
	}
	l.code.log().Info("weir: the limits were reloaded", "file", l.path)
}

// stampsOf returns a text for each file that changes when the file does. They can be too
// large to read every second, so it has only their beginning, size and time.
func stampsOf(paths []string) map[string]string {
	stamps := map[string]string{}
	for _, path := range paths {
		if stamps[path] != "" {
			continue
		}
		beginning, err := yamltree.ReadFile(path)
		stamps[path] = fmt.Sprintf("%x %v", sha256.Sum256(beginning), err)
		if info, err := os.Stat(path); err == nil && info.Size() > int64(len(beginning)) {
			stamps[path] += fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamps
}
