package weirhttp

import (
	"io"
	"net/http"
)

type (
	errorFlusher interface {
		http.Flusher
		FlushError() error
	}
	closeNotifier interface{ CloseNotify() <-chan bool } // deprecated, but Gin asserts it
)

// A flusher gives a wrapped writer the FlushError of the original. httpsnoop
// keeps that method only in versions that need a newer Go.
type flusher struct {
	http.ResponseWriter
	original errorFlusher
	flushing func()
}

func (f *flusher) Unwrap() http.ResponseWriter { return f.ResponseWriter }
func (f *flusher) Flush()                      { f.flushing(); f.original.Flush() }
func (f *flusher) FlushError() error           { f.flushing(); return f.original.FlushError() }

// withOptionalMethods returns f with exactly those of the writer that it wraps.
// A method set is fixed at compile time, hence a type for each combination.
func (f *flusher) withOptionalMethods() http.ResponseWriter {
	notifier, notifies := f.ResponseWriter.(closeNotifier)
	hijacker, hijacks := f.ResponseWriter.(http.Hijacker)
	readerFrom, reads := f.ResponseWriter.(io.ReaderFrom)
	pusher, pushes := f.ResponseWriter.(http.Pusher)
	switch [...]bool{notifies, hijacks, reads, pushes} {
	case [...]bool{true, false, false, false}:
		return struct {
			*flusher
			closeNotifier
		}{f, notifier}
	case [...]bool{false, true, false, false}:
		return struct {
			*flusher
			http.Hijacker
		}{f, hijacker}
	case [...]bool{true, true, false, false}:
		return struct {
			*flusher
			closeNotifier
			http.Hijacker
		}{f, notifier, hijacker}
	case [...]bool{false, false, true, false}:
		return struct {
			*flusher
			io.ReaderFrom
		}{f, readerFrom}
	case [...]bool{true, false, true, false}:
		return struct {
			*flusher
			closeNotifier
			io.ReaderFrom
		}{f, notifier, readerFrom}
	case [...]bool{false, true, true, false}:
		return struct {
			*flusher
			http.Hijacker
			io.ReaderFrom
		}{f, hijacker, readerFrom}
	case [...]bool{true, true, true, false}:
		return struct {
			*flusher
			closeNotifier
			http.Hijacker
			io.ReaderFrom
		}{f, notifier, hijacker, readerFrom}
	case [...]bool{false, false, false, true}:
		return struct {
			*flusher
			http.Pusher
		}{f, pusher}
	case [...]bool{true, false, false, true}:
		return struct {
			*flusher
			closeNotifier
			http.Pusher
		}{f, notifier, pusher}
	case [...]bool{false, true, false, true}:
		return struct {
			*flusher
			http.Hijacker
			http.Pusher
		}{f, hijacker, pusher}
	case [...]bool{true, true, false, true}:
		return struct {
			*flusher
			closeNotifier
			http.Hijacker
			http.Pusher
		}{f, notifier, hijacker, pusher}
	case [...]bool{false, false, true, true}:
		return struct {
			*flusher
			io.ReaderFrom
			http.Pusher
		}{f, readerFrom, pusher}
	case [...]bool{true, false, true, true}:
		return struct {
			*flusher
			closeNotifier
			io.ReaderFrom
			http.Pusher
		}{f, notifier, readerFrom, pusher}
	case [...]bool{false, true, true, true}:
		return struct {
			*flusher
			http.Hijacker
			io.ReaderFrom
			http.Pusher
		}{f, hijacker, readerFrom, pusher}
	case [...]bool{true, true, true, true}:
		return struct {
			*flusher
			closeNotifier
			http.Hijacker
			io.ReaderFrom
			http.Pusher
		}{f, notifier, hijacker, readerFrom, pusher}
	}
	return f
}
