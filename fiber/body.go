package weirfiber

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/valyala/fasthttp"
)

// setBody gives r a body that reads source's from its start, and takes nothing from
// the handler. It costs nothing unless it is read.
func setBody(r *http.Request, source *fasthttp.Request) {
	r.Body = http.NoBody
	switch length := source.Header.ContentLength(); {
	case length > 0, length == chunked:
		r.ContentLength, r.Body = int64(length), &body{request: r, source: source}
	case source.IsBodyStream() || len(source.Body()) > 0: // middleware has set it
		r.ContentLength, r.Body = -1, &body{request: r, source: source}
	}
}

// chunked is fasthttp's length for a body that is still arriving in chunks.
const chunked = -1

type body struct {
	request *http.Request
	source  *fasthttp.Request
	reader  io.Reader // nil until the first Read
}

func (b *body) Read(p []byte) (int, error) {
	if b.reader == nil {
		b.reader = b.open()
	}
	return b.reader.Read(p)
}

func (*body) Close() error { return nil }

func (b *body) open() io.Reader {
	if !b.source.IsBodyStream() {
		// The length may differ: fasthttp parses a multipart form as it arrives, and writes it anew.
		whole := b.source.Body()
		b.request.ContentLength = int64(len(whole))
		return bytes.NewReader(whole)
	}
	stream, ok := b.source.BodyStream().(*keptStream)
	if !ok {
		stream = &keptStream{source: b.source.BodyStream()}
		b.source.SetBodyStream(stream, b.source.Header.ContentLength())
	}
	return &preview{stream: stream}
}

// A keptStream takes the place of a body that is streamed, under StreamRequestBody. It
// keeps what previews have read, and the handler reads that before the rest.
type keptStream struct {
	source io.Reader
	kept   []byte // the start of the body
	err    error  // what source returned after that, if anything
	read   int    // by the handler
}

func (s *keptStream) Read(p []byte) (n int, err error) {
	switch {
	case s.read < len(s.kept):
		n = copy(p, s.kept[s.read:])
	case s.err != nil:
		err = s.err
	default:
		n, err = s.source.Read(p)
	}
	s.read += n
	return n, err
}

var errBodyGone = errors.New("weirfiber: the handler has read the streamed body")

// A preview reads a keptStream from its start.
type preview struct {
	stream *keptStream
	read   int
}

func (v *preview) Read(p []byte) (n int, err error) {
	switch s := v.stream; {
	case v.read < len(s.kept):
		n = copy(p, s.kept[v.read:])
	case s.err != nil:
		err = s.err
	case s.read > len(s.kept):
		err = errBodyGone
	default:
		n, err = s.source.Read(p)
		s.kept, s.err = append(s.kept, p[:n]...), err
	}
	v.read += n
	return n, err
}
