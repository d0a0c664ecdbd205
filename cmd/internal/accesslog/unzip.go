package accesslog

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
)

const gzipMagic = "\x1f\x8b\x08"

// An unzipper reads plain text and gzip in any sequence, as "cat access.log*" gives them.
type unzipper struct {
	raw    *bufio.Reader
	zip    gzip.Reader
	zipped bool
	// inLine keeps bytes that a client got into a plain line from passing for gzip.
	inLine bool
}

func newUnzipper(r io.Reader) *unzipper { return &unzipper{raw: bufio.NewReaderSize(r, 64<<10)} }

func (u *unzipper) Read(p []byte) (int, error) {
	for {
		if !u.zipped {
			next, err := u.raw.Peek(len(gzipMagic))
			if len(next) == 0 {
				return 0, err
			} else if u.inLine || string(next) != gzipMagic {
				return u.readPlain(p)
			}
			if err := u.zip.Reset(u.raw); err != nil {
				return 0, err
			}
			u.zip.Multistream(false)
		}
		n, err := u.zip.Read(p)
		if u.zipped = !errors.Is(err, io.EOF); u.zipped {
			return n, err
		} else if n > 0 {
			return n, nil
		}
	}
}

// readPlain takes at least one byte that is buffered, and stops where gzip may begin.
func (u *unzipper) readPlain(p []byte) (int, error) {
	text, _ := u.raw.Peek(u.raw.Buffered())
	if text = text[:min(len(text), len(p))]; len(text) == 0 {
		return 0, nil
	}
	if i := bytes.IndexByte(text[1:], gzipMagic[0]); i >= 0 {
		text = text[:i+1]
	}
	u.inLine = text[len(text)-1] != '\n'
	return u.raw.Discard(copy(p, text))
}
