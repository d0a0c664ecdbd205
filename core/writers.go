package weir

import "net/http"

// A recorder holds what a responder writes.
type recorder struct {
	header http.Header
	status int
	body   []byte
}

func (r *recorder) Header() http.Header { return r.header }

func (r *recorder) WriteHeader(status int) {
	if r.status == 0 && r.body == nil && status >= http.StatusOK {
		r.status = status
	}
}

func (r *recorder) Write(p []byte) (int, error) {
	r.body = append(r.body, p...)
	return len(p), nil
}

// sealed is the writer behind Refusal.Sealed.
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
