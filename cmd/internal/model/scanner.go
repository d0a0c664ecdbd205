package model

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// lenient leaves it to the model's server to judge what changes no cost.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// A scanner reads JSON and measures the text in it. After its first error it reads nothing
// more, so a walk need check err only at its end.
type scanner struct {
	jsontext.Decoder
	clipper clipper // unused for JSON that is all in memory
	err     error
}

// kind returns that of the next token, or 0 if there is none.
func (s *scanner) kind() jsontext.Kind {
	if s.err != nil {
		return 0
	}
	kind := s.PeekKind()
	if kind == 0 {
		_, s.err = s.ReadToken()
	}
	return kind
}

// step reads one token.
func (s *scanner) step() {
	if s.err == nil {
		_, s.err = s.ReadToken()
	}
}

func (s *scanner) skip() {
	if s.err == nil {
		s.err = s.SkipValue()
	}
}

// more reports whether the object or array has another member, and if not reads its end.
func (s *scanner) more() bool {
	kind := s.kind()
	if kind == '}' || kind == ']' {
		s.step()
		return false
	}
	return kind != 0
}

// scalar returns a string or number as it is written. The next read overwrites it.
func (s *scanner) scalar() (raw []byte) {
	if s.clipper.dropped = 0; s.err == nil {
		raw, s.err = s.ReadValue()
	}
	return raw
}

// word returns a short string, such as a member's name. The next read overwrites it.
func (s *scanner) word() []byte { return unquote(s.scalar()) }

func unquote(raw []byte) []byte {
	if len(raw) < len(`""`) {
		return nil
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, raw) // bad UTF-8 is replaced
	return text
}

// count reads a number of tokens. One below 0 means that there is none.
func (s *scanner) count() (n int64, ok bool) {
	f, _ := strconv.ParseFloat(string(s.scalar()), 64) // one out of range is infinite
	return int64(max(min(f, maxCount), 0)), s.err == nil && f >= 0
}

// text reads a string, and returns its decoded length.
func (s *scanner) text() (size int64) {
	var e escape
	raw := s.scalar()
	for _, c := range raw {
		size += e.decodes(c)
	}
	return max(size-int64(len(`""`)), 0) + s.clipper.dropped
}

// allText reads any value, and returns the length of its strings, names and numbers.
func (s *scanner) allText() (size int64) {
	for depth := s.StackDepth(); ; {
		switch s.kind() {
		case '"':
			size += s.text()
		case '0':
			size += int64(len(s.scalar()))
		default:
			s.step()
		}
		if s.err != nil || s.StackDepth() <= depth {
			return size
		}
	}
}

// An escape is how far a string has got in a sequence such as \n or \u00e9.
type escape struct {
	left int8 // its bytes still to come, or -1 after the backslash
	code rune
}

// decodes takes the string's next byte, and returns how many decoded bytes it completes.
func (e *escape) decodes(c byte) int64 {
	if e.left == 0 && c != '\\' {
		return 1
	}
	return e.advance(c)
}

func (e *escape) advance(c byte) int64 {
	switch {
	case e.left == 0:
		e.left = -1
		return 0
	case e.left < 0 && c == 'u':
		*e = escape{left: 4}
		return 0
	case e.left < 0:
		e.left = 0
		return 1
	}
	e.code = e.code<<4 | rune(c&0xf+c>>6*9) // a hexadecimal digit, in either case
	if e.left--; e.left > 0 {
		return 0
	}
	if size := utf8.RuneLen(e.code); size > 0 {
		return int64(size)
	}
	return 2 // half of a surrogate pair
}

// A source gives its bytes without copying them.
type source interface {
	// peek waits for some bytes. It returns none only at the end.
	peek() []byte
	advance(n int)
}

const (
	// clipAt is how much of a string the decoder sees: more than any name that matters.
	clipAt = 256
	// maxToken bounds the decoder's buffer, which beyond this only an endless number fills.
	maxToken = 16 << 10
)

var errEndless = errors.New("a number has no end")

// A clipper shortens long strings and runs of spaces, which the decoder would hold whole.
// A Read ends where a string is clipped, so the rest is dropped only once the decoder is
// at that very string.
type clipper struct {
	source   source
	inString bool
	escape   escape
	length   int   // of the string or the run of spaces so far
	dropped  int64 // decoded bytes, since the scanner last cleared it
}

func (c *clipper) Read(p []byte) (n int, err error) {
	if len(p) > maxToken {
		return 0, errEndless
	}
	for n == 0 {
		in := c.source.peek()
		if len(in) == 0 {
			return 0, io.EOF
		}
		var used int
		if c.inString && c.length >= clipAt && c.escape.left == 0 || c.length < 0 {
			used = c.drop(in)
		} else if line := shortLine(in[:min(len(in), len(p))]); line != nil && !c.inString {
			used, n = len(line), copy(p, line)
		} else {
			used, n = c.pass(p, in[:min(len(in), len(p))])
		}
		c.source.advance(used)
	}
	return n, nil
}

// shortLine returns in's first line, if that ends an object and is too short to need clipping.
// No string goes on past a line, so it can pass unexamined, as most events do.
func shortLine(in []byte) []byte {
	line := in[:bytes.IndexByte(in[:min(len(in), 4*clipAt)], '\n')+1]
	if !bytes.HasSuffix(line, []byte("}\n")) && !bytes.HasSuffix(line, []byte("}\r\n")) {
		return nil
	}
	return line
}

// pass copies in to out, up to where a string is to be clipped.
func (c *clipper) pass(out, in []byte) (used, n int) {
	for i, b := range in {
		switch {
		case !c.inString && b <= ' ':
			if c.length++; c.length > 1 {
				continue
			}
		case !c.inString:
			c.inString, c.length = b == '"', 0
		case c.escape.left == 0 && b == '"':
			c.inString, c.length = false, 0
		case c.escape.left == 0 && c.length >= clipAt:
			return i, n
		default:
			c.escape.decodes(b)
			c.length++
		}
		out[n] = b
		n++
	}
	return len(in), n
}

// drop counts the rest of a string, short of its closing quote. Meanwhile length is below 0.
func (c *clipper) drop(in []byte) (used int) {
	c.length = -1
	for i, b := range in {
		if b == '"' && c.escape.left == 0 {
			c.length = 0
			return i
		}
		c.dropped += c.escape.decodes(b)
	}
	return len(in)
}
