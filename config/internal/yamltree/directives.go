package yamltree

import (
	"bytes"
	"errors"
	"regexp"
)

// tagDirective matches wherever it stands, since YAML has five kinds of line break.
var tagDirective = regexp.MustCompile(`%TAG[\t -~]*`)

// checkDirectives bounds what the library spends before there is a tree to
// count. For each tag, it searches the %TAG directives and copies a prefix.
func checkDirectives(data []byte) error {
	data = bytes.ReplaceAll(data, []byte{0}, nil) // the library reads UTF-16 too
	size := len(data) - len(tagDirective.ReplaceAll(data, nil))
	if size > 0 && bytes.Count(data, []byte("!")) > maxExpanded/size {
		return errors.New("%TAG directives expand the file past the limit of 4 MiB")
	}
	return nil
}
