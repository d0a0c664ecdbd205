package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// decode takes the compression off a response that the proxy has to read. The upstream was
// asked for none, so one that is unknown here is its failure.
func decode(res *http.Response) error {
	d := &decoded{source: res.Body}
	switch encoding := strings.ToLower(strings.Join(res.Header["Content-Encoding"], ", ")); encoding {
	case "", "identity":
		return nil
	case "gzip", "x-gzip":
		d.open = func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case "deflate":
		d.open = func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }
	default:
		return fmt.Errorf("the response has the encoding %.40q, which was not asked for and cannot be read", encoding)
	}
	res.Body, res.ContentLength = d, -1
	res.Header.Del("Content-Encoding")
	res.Header.Del("Content-Length")
	return nil
}

// A decoded is a body without its compression. It opens at the first Read, since opening
// waits for the first bytes.
type decoded struct {
	source io.ReadCloser
	open   func(io.Reader) (io.Reader, error)
	plain  io.Reader
}

func (d *decoded) Read(p []byte) (int, error) {
	if d.plain == nil {
		plain, err := d.open(d.source)
		if err != nil {
			return 0, err
		}
		d.plain = plain
	}
	n, err := d.plain.Read(p)
	if err == io.EOF {
		_, _ = io.Copy(io.Discard, d.source) // to reach any trailer
	}
	return n, err
}

func (d *decoded) Close() error { return d.source.Close() }
