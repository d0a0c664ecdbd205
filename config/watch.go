package weirconfig

import (
	"bytes"
	"context"
	"time"

	"github.com/weir/weir/config/internal/yamltree"
)

// pollEvery is also how long a writer may pause without its file being taken as finished.
const pollEvery = time.Second

// Watch reloads the file whenever it changes, until ctx ends; run it in a
// goroutine. It reads the path every second, so it follows renames and swapped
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

// A reading is the content of the file, or why there is none.
type reading struct {
	content, failure string
}

type watcher struct {
	last    *reading
	refused *reading // the last that was logged as unusable
}

func (w *watcher) poll(l *Limits) {
	l.mu.Lock()
	defer l.mu.Unlock()
	content, err := yamltree.ReadFile(l.path)
	now := reading{content: string(content)}
	if err != nil {
		now.failure = err.Error()
	}
	settled := w.last != nil && *w.last == now
	w.last = &now
	if !settled || w.refused != nil && *w.refused == now {
		return
	}
	w.refused = nil
	if err == nil {
		if bytes.Equal(content, l.content) {
			return
		}
		err = l.apply(content)
	}
	if err != nil {
		w.refused = &now
		l.code.log().Error("weir: the file cannot be used, so the running limits stay in force", "file", l.path, "error", err)
		return
	}
	l.code.log().Info("weir: the limits were reloaded", "file", l.path)
}
