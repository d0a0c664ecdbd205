package yamltree

import (
	"bytes"
	"regexp"
	"sort"
	"strconv"
	"strings"
)

// maxSearched bounds the file that is parsed a dozen times to find a mistake's line.
const maxSearched = 128 << 10

var (
	yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	tabIndent   = regexp.MustCompile(`^ *\t`)
	// noBreakSpace comes with text copied from a web page, and YAML takes it for a letter.
	noBreakSpace = regexp.MustCompile(`(?m)^(?: *|[^#\n]*:)\x{a0}`)
)

// syntaxError adds the line and the usual cause to the library's account.
func syntaxError(data []byte, err error) error {
	m := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1])
	message, text := Clip(m[2]), []byte(nil)
	if len(data) <= maxSearched {
		line, text = blame(data, err)
	}
	switch {
	case strings.Contains(message, "UTF-") || strings.Contains(message, "control characters"):
		message += "; save the file as UTF-8 text"
	case tabIndent.Match(text):
		message = "a tab indents this line; use spaces"
	case bytes.HasPrefix(text, []byte("```")):
		message = "remove the Markdown code fence"
	case strings.Contains(message, "mapping values are not allowed"):
		message += `; check the indentation, and quote a value that holds ": "`
	case strings.Contains(message, "did not find expected key"):
		message += "; check the indentation"
	}
	return &Error{line, "not valid YAML: " + message}
}

// blame returns the line with which data begins to fail with err. The library
// names no line, or that of the enclosing block, which may be far above.
func blame(data []byte, err error) (line int, text []byte) {
	starts := []int{0}
	for text := range bytes.Lines(data) {
		starts = append(starts, starts[len(starts)-1]+len(text))
	}
	line = 1 + sort.Search(len(starts)-2, func(i int) bool {
		_, partErr := decode(data[:starts[i+1]])
		return partErr != nil && partErr.Error() == err.Error()
	})
	return line, data[starts[line-1]:starts[line]]
}
