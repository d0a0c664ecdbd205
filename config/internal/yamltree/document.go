// Package yamltree reads a YAML document as a tree of text that knows its
// lines. It follows aliases and merge keys, within a bound.
package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFile = 1 << 20
	// maxExpanded is more than any file spends that repeats nothing.
	maxExpanded = 4 << 20
	// nodeCost is what a value spends besides its text.
	nodeCost = 4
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
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return Value{}, errors.New("the file is empty")
		case errors.Is(err, io.EOF):
			return new(Document).value(root), nil
		case err != nil:
			return Value{}, syntaxError(data, err)
		case doc.Content[0].ShortTag() == "!!null": // templates leave a stray ---
		case root != nil:
			return Value{}, &Error{doc.Line, "a second document begins here; a file holds only one"}
		default:
			root = doc.Content[0]
		}
	}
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

var (
	yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	tabIndent   = regexp.MustCompile(`(?m)^ *\t\s*[^\s#]`)
)

// syntaxError adds the usual cause to the library's account.
func syntaxError(data []byte, err error) error {
	m := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	message := "not valid YAML: " + Clip(m[2])
	switch tab := tabIndent.FindIndex(data); {
	case strings.Contains(message, "UTF-") || strings.Contains(message, "control characters"):
		return errors.New(message + "; save the file as UTF-8 text")
	case tab != nil:
		return &Error{1 + bytes.Count(data[:tab[0]], []byte("\n")), "not valid YAML: a tab indents this line; use spaces"}
	case strings.Contains(message, "unknown anchor"):
		return errors.New(message)
	case strings.Contains(message, "mapping values are not allowed"):
		message += `; check the indentation, and quote a value that holds ": "`
	}
	return &Error{max(line, 1), message}
}

// Clip shortens text from a file to fit in a message.
func Clip(text string) string {
	const most = 200
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
