// Package bodyfield reads one field of a request's body before its handler does.
//
// It cannot know how the handler will read the body. encoding/json ignores the
// Content-Type, folds the case of names, keeps the last of two and may stop
// before trailing data. FormValue keeps the first, and looks in the query too.
// A router's binding picks a parser by the Content-Type, XML and YAML among
// them. PHP and Rack respell names, and take a body with no type for a form.
// So a field has a value only if none of those could read another.
package bodyfield

import (
	"mime"
	"net/http"
	"strings"
	"unicode"
)

// A Result says what a request holds of a field.
type Result uint8

const (
	// Absent means that no handler would read more than blanks.
	Absent Result = iota
	// Found means that a handler would read this value, or none.
	Found
	// Ambiguous means that a handler might read any value.
	Ambiguous
)

// Read returns the field of that name, in any letter case, as [Fold] spells it.
// The value is "" unless it is Found.
//
// The first call reads up to 64 KiB and replaces r.Body and r.GetBody, so
// nothing else may be using r. The handler still gets the whole body, with any
// error. Later calls, on r or on a copy made since, give the same answer
// whatever has been read meanwhile.
func Read(r *http.Request, name string) (string, Result) {
	if mentions(r.URL.RawQuery, name) {
		return "", Ambiguous
	}
	return ReadBody(r, name)
}

// ReadBody is [Read], whatever is in the query.
func ReadBody(r *http.Request, name string) (string, Result) {
	if isEncoded(r.Header) || losesType(r.Header) {
		return "", Ambiguous
	}
	body, ok := capture(r)
	if !ok {
		return "", Ambiguous
	}
	s := search{name: name}
	if !s.body(body, r.Header["Content-Type"]) || len(s.values) > 1 || s.respelled {
		return "", Ambiguous
	}
	if len(s.values) == 1 {
		if value := Fold(s.values[0]); value != "" {
			return value, Found
		}
	}
	return "", Absent
}

// Fold puts value in lower case and drops all that does not show, such as spaces, as
// some logins do with an account.
func Fold(value string) string {
	if !strings.ContainsFunc(value, isInvisible) {
		return strings.ToLower(value)
	}
	return strings.ToLower(strings.Join(strings.FieldsFunc(value, isInvisible), ""))
}

func isInvisible(r rune) bool {
	return r <= ' ' || r > '~' && unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf)
}

// losesType reports whether a proxy would remove the Content-Type on the way to the handler.
func losesType(h http.Header) bool {
	for _, line := range h["Connection"] {
		for name := range strings.SplitSeq(line, ",") {
			if strings.EqualFold(strings.TrimSpace(name), "Content-Type") {
				return true
			}
		}
	}
	return false
}

func isEncoded(h http.Header) bool {
	for _, encoding := range h["Content-Encoding"] {
		if encoding != "" && !strings.EqualFold(encoding, "identity") {
			return true
		}
	}
	return false
}

// A search gathers every value of one field. Its methods report false for a
// body that may hold a value which they cannot see.
type search struct {
	name      string
	values    []string
	respelled bool // the body has a name that only some binders take for this one
}

func (s *search) body(body snapshot, contentTypes []string) bool {
	s.addAll(body.form)
	if body.text == "" {
		return true
	}
	mediaType, boundary, ok := parseContentType(contentTypes)
	switch {
	case !ok:
		return false
	case looksLikeJSON(body.text) && (mediaType == formType || mediaType == ""): // the first is as curl -d sends it
		return !mentions(body.text, s.name) && s.json(body.text)
	case looksLikeJSON(body.text):
		return mayLabelJSON(mediaType) && s.json(body.text)
	case body.form != nil:
		return true // what is left was put back, or follows the last part
	case mediaType == formType:
		return s.form(body.text)
	}
	return mediaType == "multipart/form-data" && s.multipart(body.text, boundary)
}

// parseContentType reports false for a header that parsers may take differently.
func parseContentType(lines []string) (mediaType, boundary string, ok bool) {
	if len(lines) != 1 || lines[0] == "" {
		return "", "", len(lines) <= 1
	}
	mediaType, parameters, err := mime.ParseMediaType(lines[0])
	switch strings.ToLower(parameters["charset"]) {
	case "", "utf-8", "utf8", "us-ascii", "iso-8859-1":
		return mediaType, parameters["boundary"], err == nil
	}
	return "", "", false
}
