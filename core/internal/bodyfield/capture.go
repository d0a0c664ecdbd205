package bodyfield

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

// maxBody is far more than a login needs, and little to hold for each request.
const maxBody = 64 << 10

var errNotKept = errors.New("weir: the request's body was not kept, so it cannot be read again")

// A snapshot is a body as the first Read found it. It never changes.
type snapshot struct {
	text string     // all that was still unread
	form url.Values // what earlier middleware had parsed, or nil
}

// A copied is what GetBody returns once there is a snapshot. GetBody is where
// that is kept because it outlasts a handler that wraps Body, and unlike a value
// in the context it does not pass to a new request with another body.
type copied struct {
	io.ReadCloser
	snapshot snapshot
}

// capture reports false if the body cannot be seen whole.
func capture(r *http.Request) (snapshot, bool) {
	if r.ContentLength > maxBody {
		return snapshot{}, false
	}
	if r.GetBody != nil {
		body, err := r.GetBody()
		if err != nil {
			return snapshot{}, false
		}
		defer body.Close()
		if earlier, ok := body.(copied); ok {
			return earlier.snapshot, true
		}
	}
	s, ok := take(r)
	if ok {
		r.GetBody = func() (io.ReadCloser, error) { return copied{io.NopCloser(strings.NewReader(s.text)), s}, nil }
	} else if r.GetBody == nil {
		r.GetBody = func() (io.ReadCloser, error) { return nil, errNotKept }
	}
	return s, ok
}

// take reads the body and puts it back.
func take(r *http.Request) (s snapshot, ok bool) {
	if len(r.PostForm) > 0 {
		s.form = maps.Clone(r.PostForm)
	}
	if r.Body == nil || r.Body == http.NoBody {
		return s, true
	}
	text, err := ReadAhead(r, maxBody+1)
	s.text = text

	// Whatever took the missing bytes may hand them to the handler.
	missing := int64(len(text)) < r.ContentLength || text == "" && r.ContentLength < 0
	return s, len(text) <= maxBody && err == nil && (s.form != nil || !missing)
}

// ReadAhead reads up to limit bytes of r's body, and puts them back with any error.
func ReadAhead(r *http.Request, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r.Body, limit))
	text, rest := string(data), io.Reader(r.Body)
	if err != nil {
		rest = failed{err}
	}
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(text), rest), r.Body}
	return text, err
}

// A failed reader repeats an error that its source may report only once.
type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }
