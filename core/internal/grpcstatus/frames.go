package grpcstatus

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// A frame is a byte of these flags, four bytes of length, and then its content.
const (
	compressed = 0x01
	connectEnd = 0x02
	webEnd     = 0x80

	prefixLength = 5
	// maxEnd is the longest last frame that is read. gRPC's own default for trailers is 8 KiB.
	maxEnd = 64 << 10
)

// frames is a body as it passes. It skips the messages, and keeps the frame that ends them.
type frames struct {
	response http.Header
	encoded  []byte // under gRPC-Web's text form, what has come of a group of four
	prefix   []byte // of the present frame
	left     int64  // of its content
	end      []byte // the content, if it is the last
	broken   bool
}

func (f *frames) Write(p []byte) (int, error) {
	if !hasType(f.response, webText) {
		f.take(p)
		return len(p), nil
	}
	// Any group may be padded, since each flush is encoded on its own.
	var plain [3]byte
	for _, c := range p {
		if f.encoded = append(f.encoded, c); len(f.encoded) == 4 {
			n, err := base64.StdEncoding.Decode(plain[:], f.encoded)
			f.encoded, f.broken = f.encoded[:0], f.broken || err != nil
			f.take(plain[:n])
		}
	}
	return len(p), nil
}

func (f *frames) isLast() bool {
	return len(f.prefix) == prefixLength && f.prefix[0]&(connectEnd|webEnd) != 0
}

func (f *frames) take(p []byte) {
	for len(p) > 0 && !f.broken {
		switch n := min(f.left, int64(len(p))); {
		case len(f.prefix) < prefixLength:
			if f.prefix, p = append(f.prefix, p[0]), p[1:]; len(f.prefix) == prefixLength {
				f.left = int64(binary.BigEndian.Uint32(f.prefix[1:]))
				f.broken = f.isLast() && f.left > maxEnd
			}
		case f.isLast():
			f.end, f.left = append(f.end, p[:n]...), f.left-n
			return
		default:
			if p, f.left = p[n:], f.left-n; f.left == 0 {
				f.prefix = f.prefix[:0]
			}
		}
	}
}

// status is 0 unless the last frame has come whole, and can be read.
func (f *frames) status() int {
	if f.broken || !f.isLast() || f.left > 0 {
		return 0
	}
	end := f.end
	if f.prefix[0]&compressed != 0 {
		unzipped, err := gzip.NewReader(bytes.NewReader(end))
		if err != nil {
			return 0
		}
		if end, err = io.ReadAll(io.LimitReader(unzipped, maxEnd)); err != nil {
			return 0
		}
	}
	if f.prefix[0]&webEnd == 0 {
		return ofConnectEnd(end)
	}
	for line := range strings.Lines(string(end)) {
		if name, value, _ := strings.Cut(line, ":"); strings.EqualFold(name, "Grpc-Status") {
			return ofNumber(value)
		}
	}
	return 0
}

func ofConnectEnd(content []byte) int {
	var end struct{ Error *struct{ Code string } }
	if json.Unmarshal(content, &end) != nil {
		return 0
	}
	if end.Error == nil {
		return http.StatusOK
	}
	for _, code := range codes[1:] {
		if code.name == end.Error.Code {
			return code.status
		}
	}
	return http.StatusInternalServerError
}
