package bodyfield

import (
	"bytes"
	"io"
	"net/http"
)

// FindsGone runs findKey for a request, and reports whether it read a body that
// something else had consumed. The request must have a body.
//
// findKey gets a copy, since other goroutines may be using the original. Only if it touched
// the body, which they then may not, does that take over what it changed.
func FindsGone(original *http.Request, findKey func(*http.Request) (found bool)) bool {
	request := *original
	body := &watchedBody{ReadCloser: original.Body}
	request.Body = body
	found, replaced := findKey(&request), request.Body != io.ReadCloser(body)
	if !replaced && !body.touched {
		if !found {
			findKey(original) // it may know requests by their pointers
		}
		return false
	}
	if replaced {
		original.Body = request.Body
	}
	original.Form, original.PostForm, original.MultipartForm = request.Form, request.PostForm, request.MultipartForm
	// Decoded, a body may be shorter than its Content-Length.
	short := body.length < original.ContentLength && original.Header.Get("Content-Encoding") == ""
	return body.ended && (short || !body.hasContent)
}

// A watchedBody passes reads on unchanged, and notes what they found.
type watchedBody struct {
	io.ReadCloser
	length         int64
	touched, ended bool
	hasContent     bool // more than the line break that a JSON decoder leaves
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.length += int64(n)
	b.touched, b.ended = true, err != nil
	b.hasContent = b.hasContent || len(bytes.TrimSpace(p[:n])) > 0
	return n, err
}
