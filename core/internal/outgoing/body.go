package outgoing

import (
	"io"
	"net/http"
)

// onClose returns a response's body, which may be nil, with a function to call after each Close.
func onClose(original io.ReadCloser, closed func()) io.ReadCloser {
	if original == nil {
		original = http.NoBody
	}
	body := &watchedBody{original, closed}
	if conn, ok := original.(io.Writer); ok { // after a 101, the body is the connection
		return struct {
			io.ReadCloser
			io.Writer
		}{body, conn}
	}
	return body
}

type watchedBody struct {
	io.ReadCloser
	closed func()
}

func (b *watchedBody) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}
