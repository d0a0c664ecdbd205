// Package keyfile reads a file of API keys, each with an optional plan.
//
// No error quotes the file: any word of a bad line may be a secret.
package keyfile

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const (
	maxLines = 1_000_000
	maxLine  = 16 << 10
	// maxMistakes is about a screenful.
	maxMistakes = 20
)

// Keys are the content of one file. They never change, and hold only digests, so
// the time that a lookup takes tells nothing about a key.
type Keys struct {
	entries map[digest]entry
	plans   []string // the first is "", for none
	heading []digest // of the comments before the first key

	// Size is the file's length, and EndsLine reports whether its last line is complete.
	Size     int64
	EndsLine bool
}

// A digest is half of a SHA-256, which is still too much to guess.
type digest [16]byte

type entry struct{ plan, line int32 }

// A Mistake is a line that cannot be used. Line is 0 if it concerns the whole file.
type Mistake struct {
	Line int
	Err  error
}

// Len returns the number of keys.
func (k *Keys) Len() int { return len(k.entries) }

// Find returns the key's plan, which may be "", and whether the key is known.
func (k *Keys) Find(key string) (plan string, known bool) {
	e, known := k.entries[digestOf(key)]
	return k.plans[e.plan], known
}

// StopsBefore reports whether k could be other, cut off before its first key.
func (k *Keys) StopsBefore(other *Keys) bool {
	return k.Len() == 0 && other.Len() > 0 && slices.Equal(k.heading, other.heading[:min(len(k.heading), len(other.heading))])
}

func digestOf(key string) digest {
	sum := sha256.Sum256([]byte(key))
	return digest(sum[:len(digest{})])
}

// Read reads a file. checkPlan is asked about each plan's name until it accepts it.
func Read(r io.Reader, checkPlan func(string) error) (*Keys, []Mistake) {
	k := &Keys{entries: map[digest]entry{}, plans: []string{""}}
	b := builder{Keys: k, numbers: map[string]int32{"": 0}, checkPlan: checkPlan}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, maxLine), maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n, line, err := bufio.ScanLines(data, atEOF)
		if n > 0 {
			k.Size, k.EndsLine = k.Size+int64(n), data[n-1] == '\n'
		}
		return n, line, err
	})
	var mistakes []Mistake
	number := 1
	for ; len(mistakes) < maxMistakes && lines.Scan(); number++ {
		// Files that were joined have a byte-order mark on later lines too.
		line := strings.TrimPrefix(lines.Text(), "\ufeff")
		if strings.Contains(line, "\x00") {
			return nil, []Mistake{{number, errors.New("the file is not UTF-8 text; if it is UTF-16, save it as UTF-8")}}
		} else if number > maxLines {
			return nil, []Mistake{{number, fmt.Errorf("the file is over the limit of %d lines", maxLines)}}
		} else if err := b.add(line, number); err != nil {
			mistakes = append(mistakes, Mistake{number, err})
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		mistakes = append(mistakes, Mistake{number, fmt.Errorf("the line is over the limit of %d KiB", maxLine>>10)})
	} else if err != nil {
		mistakes = append(mistakes, Mistake{0, err})
	}
	if mistakes != nil {
		return nil, mistakes
	}
	return k, nil
}

type builder struct {
	*Keys
	numbers   map[string]int32 // of the plans
	checkPlan func(string) error
}

func (b *builder) add(line string, number int) error {
	if line = strings.TrimSpace(line); strings.Contains(line, "\r") {
		return errors.New("lines end with a carriage return alone; save the file with LF or CRLF line ends")
	} else if line == "" || line[0] == '#' {
		if line != "" && b.Len() == 0 {
			b.heading = append(b.heading, digestOf(line))
		}
		return nil
	}
	key, plan := line, ""
	if i := strings.IndexFunc(line, unicode.IsSpace); i >= 0 {
		plan, _, _ = strings.Cut(line[i:], "#")
		key, plan = line[:i], strings.TrimSpace(plan)
	}
	d, err := parseKey(key)
	if err != nil {
		return err
	}
	if _, ok := b.numbers[plan]; !ok {
		if err := b.checkPlan(plan); err != nil {
			return err
		}
		plan = strings.Clone(plan) // or it would keep the key in memory
		b.numbers[plan], b.plans = int32(len(b.plans)), append(b.plans, plan)
	}
	if earlier, ok := b.entries[d]; !ok {
		b.entries[d] = entry{b.numbers[plan], int32(number)}
	} else if earlier.plan != b.numbers[plan] {
		return fmt.Errorf("the key is also on line %d, with another plan", earlier.line)
	}
	return nil
}

// parseKey refuses what is more likely a slip than a key, since the real key would
// then silently count as unknown.
func parseKey(key string) (digest, error) {
	const prefix, otherwise = "sha256:", "; a key that really has one can be given as sha256:HEX"
	if len(key) >= len(prefix) && strings.EqualFold(key[:len(prefix)], prefix) {
		sum, err := hex.DecodeString(key[len(prefix):])
		if err != nil || len(sum) != sha256.Size {
			return digest{}, errors.New("sha256: must be followed at once by 64 hexadecimal digits")
		}
		return digest(sum[:len(digest{})]), nil
	}
	switch {
	case strings.Contains(key, "#"):
		return digest{}, errors.New(`the key has a "#"; put a space before a comment` + otherwise)
	case strings.ContainsAny(key, ",;") || strings.HasSuffix(key, ":"):
		return digest{}, errors.New("the key has a comma, a semicolon or a final colon; put a space between a key and its plan" + otherwise)
	case strings.ContainsAny(key, `"'`):
		return digest{}, errors.New("the key has a quotation mark; write keys without them" + otherwise)
	case strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }):
		return digest{}, errors.New("the key has a character that is invisible or not ASCII" + otherwise)
	}
	return digestOf(key), nil
}
