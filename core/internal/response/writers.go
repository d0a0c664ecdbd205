package response

import "net/http"

// A Recorder holds what a responder writes, to learn its length and whether it sets a status.
type Recorder struct {
	header http.Header
	status int
	begun  bool
	body   []byte
}

// NewRecorder returns one that has the given status unless it is given another.
func NewRecorder(h http.Header, status int) *Recorder { return &Recorder{header: h, status: status} }

// Header implements [http.ResponseWriter].
func (r *Recorder) Header() http.Header { return r.header }

// WriteHeader implements [http.ResponseWriter].
func (r *Recorder) WriteHeader(status int) {
	if !r.begun && r.body == nil && status >= http.StatusOK {
		r.status, r.begun = status, true
	}
}

func (r *Recorder) Write(p []byte) (int, error) {
	r.body = append(r.body, p...)
	return len(p), nil
}

// Seal returns a writer that drops what it is given, in place of w.
func Seal(w http.ResponseWriter) http.ResponseWriter { return &sealed{w: w} }

type sealed struct {
	w      http.ResponseWriter
	header http.Header
}

// Header returns a copy, for loggers to read; w may not have sent its own yet.
func (s *sealed) Header() http.Header {
	if s.header == nil {
		s.header = s.w.Header().Clone()
	}
	return s.header
}

func (*sealed) WriteHeader(int)             {}
func (*sealed) Write(p []byte) (int, error) { return len(p), nil }
func (*sealed) Flush()                      {}
