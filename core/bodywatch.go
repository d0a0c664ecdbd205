package weir

import (
	"bytes"
	"io"
)

// findsBodyGone runs findKey for r, and reports whether it read a body that
// something else had consumed. r must have a body.
//
// findKey gets a copy, since other goroutines may be using r. Only if it touched
// the body, which they then may not, does r take over what it changed.
func findsBodyGone(r Request, findKey func(Request) (found bool)) bool {
	original, request := r.Request, *r.Request
	body := &watchedBody{ReadCloser: original.Body}
	request.Body, r.Request = body, &request
	found, replaced := findKey(r), request.Body != io.ReadCloser(body)
	if !replaced && !body.touched {
		if r.Request = original; !found {
			findKey(r) // it may know requests by their pointers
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
