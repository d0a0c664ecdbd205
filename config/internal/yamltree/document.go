// Package yamltree reads a YAML document as a tree of text that knows its
// lines. It follows aliases and merge keys, within a bound.
package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFile = 1 << 20
	// maxExpanded is more than any file spends that repeats nothing.
	maxExpanded = 4 << 20
	// nodeCost is what a value spends besides its text.
	nodeCost = 4
	// repeatCost is what a repeated key spends besides: merging drops other keys
	// that it has seen, but keeps each of these to be reported.
	repeatCost = 64
)

// ReadFile returns the content of a file, or as much as shows Parse that it is too large.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFile+1))
}

// A Document counts how much of it has been read, since aliases can make a
// small file stand for a vast one.
type Document struct {
	spent int
}

// Parse returns the root of the one document in data.
func Parse(data []byte) (Value, error) {
	if len(data) > maxFile {
		return Value{}, errors.New("the file is over the limit of 1 MiB")
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if at := noBreakSpace.FindIndex(data); at != nil {
		return Value{}, &Error{1 + bytes.Count(data[:at[0]], []byte("\n")), "a no-break space (U+00A0) stands where YAML needs a plain one"}
	}
	if err := checkDirectives(data); err != nil {
		return Value{}, err
	}
	docs, err := decode(data)
	switch {
	case err != nil:
		return Value{}, syntaxError(data, err)
	case len(docs) == 0:
		return Value{}, errors.New("the file is empty")
	case len(docs) > 1:
		return Value{}, &Error{docs[1].Line, "a second document begins here; a file holds only one"}
	}
	return new(Document).value(docs[0].Content[0]), nil
}

// decode returns the first two documents that hold anything: templates leave a stray ---.
func decode(data []byte) (docs []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for len(docs) < 2 {
		doc := new(yaml.Node)
		if err := decoder.Decode(doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if doc.Content[0].ShortTag() != "!!null" {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

// Spent returns how much has been read so far.
func (d *Document) Spent() int { return d.spent }

// Spend counts n more as read, and fails once that is too much.
func (d *Document) Spend(n int) error {
	if d.spent += n; d.spent > maxExpanded {
		return errors.New("aliases or defaults expand the file past the limit of 4 MiB")
	}
	return nil
}

// An Error is a mistake at a line, counted from 1.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Clip shortens text from a file to fit in a message.
func Clip(text string) string {
	const most = 200
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
