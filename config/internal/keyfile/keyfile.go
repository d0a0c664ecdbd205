// Package keyfile reads a file of API keys, each with an optional plan, customer and billing date.
//
// No error quotes the file: any word of a bad line may be a secret.
package keyfile

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

const (
	maxLines = 1_000_000
	maxLine  = 16 << 10
	// maxMistakes is about a screenful.
	maxMistakes = 20
)

// Suspended is the plan that stops one key, and leaves its customer's other keys alone.
const Suspended = "suspended"

// Keys are the content of one file. They never change. A key is found by its digest, so
// the time that a lookup takes tells nothing about it.
type Keys struct {
	entries   []entry // in the order of the file
	byDigest  map[digest]int32
	customers map[string]*entry // the first key that is not suspended, or else the first
	heading   []digest          // of the comments before the first key

	// HasSuspended and HasDates report whether any line has that plan, or a from=.
	HasSuspended, HasDates bool
	// Size is the file's length, and EndsLine reports whether its last line is complete.
	Size     int64
	EndsLine bool
}

type digest = [sha256.Size]byte

// Terms are what a line says of its key, the plan Suspended aside. Each may be "".
type Terms struct {
	Plan, Customer string
	From           string // a local date and time, as in 2026-01-15T00:00:00
}

// A Key is one of those listed.
type Key struct {
	Terms
	Suspended bool
	Text      string // the secret, or "" if only its digest is listed
	digest    digest
}

type entry struct {
	Key
	hasPlan bool // some line of the key does not suspend it
	line    int32
}

// A Mistake is a line that cannot be used. Line is 0 if it concerns the whole file.
type Mistake struct {
	Line int
	Err  error
}

// Len returns the number of keys.
func (k *Keys) Len() int { return len(k.entries) }

// Find returns a key's line, if it has one.
func (k *Keys) Find(key string) (Key, bool) { return k.find(digestOf(key)) }

func (k *Keys) find(d digest) (Key, bool) {
	i, known := k.byDigest[d]
	if !known {
		return Key{}, false
	}
	return k.entries[i].Key, true
}

// Customer returns a key that has the terms of the customer of that name. It is suspended
// only if all of theirs are.
func (k *Keys) Customer(name string) (Key, bool) {
	if c := k.customers[name]; c != nil {
		return c.Key, true
	}
	return Key{}, false
}

// StopsBefore reports whether k could be other, cut off before its first key.
func (k *Keys) StopsBefore(other *Keys) bool {
	return k.Len() == 0 && other.Len() > 0 && slices.Equal(k.heading, other.heading[:min(len(k.heading), len(other.heading))])
}

func digestOf(key string) digest { return sha256.Sum256([]byte(key)) }

// Read reads a file. checkPlan is asked about each plan but Suspended.
func Read(r io.Reader, checkPlan func(string) error) (*Keys, []Mistake) {
	k := &Keys{byDigest: map[digest]int32{}, customers: map[string]*entry{}}
	b := builder{Keys: k, checkPlan: checkPlan}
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
	if mistakes == nil {
		mistakes = b.finish()
	}
	if mistakes != nil {
		return nil, mistakes
	}
	return k, nil
}

// All returns the keys in the order of the file. They must not be changed.
func (k *Keys) All() iter.Seq[*Key] {
	return func(yield func(*Key) bool) {
		for i := range k.entries {
			if !yield(&k.entries[i].Key) {
				return
			}
		}
	}
}

// FindTyped is Find for an operator, who may also give the key's [Key.Digest]. The result
// has its Text if either the file or the operator gave that.
func (k *Keys) FindTyped(text string) (Key, bool) {
	if d, plain, err := parseKey(text); err == nil && plain == "" {
		return k.find(d)
	}
	key, known := k.Find(text)
	key.Text = text
	return key, known
}

// Digest returns the key as sha256:HEX.
func (k Key) Digest() string { return digestPrefix + hex.EncodeToString(k.digest[:]) }

// Compare orders keys by customer, and after those the keys that have none by digest.
func (k *Key) Compare(other *Key) int {
	switch {
	case k.Customer == "" && other.Customer == "":
		return bytes.Compare(k.digest[:], other.digest[:])
	case k.Customer == "" || other.Customer == "":
		return len(other.Customer) - len(k.Customer)
	}
	return strings.Compare(k.Customer, other.Customer)
}
