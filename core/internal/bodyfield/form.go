package bodyfield

import (
	"io"
	"mime/multipart"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const formType = "application/x-www-form-urlencoded"

func (s *search) form(text string) bool {
	values, err := url.ParseQuery(text)
	s.addAll(values)
	return err == nil
}

// nameParameter finds what a lax parser may take for a part's name, even inside a file's.
var nameParameter = regexp.MustCompile(`(?i)\bname\s*[*=]`)

// multipart takes only a body whose every part has one plain name. Other parsers find
// names in the parts that mime/multipart passes over, and in what lies outside them all.
func (s *search) multipart(text, boundary string) bool {
	reader := multipart.NewReader(strings.NewReader(text), boundary)
	for parts := 0; ; parts++ {
		part, err := reader.NextPart()
		if err != nil {
			return err == io.EOF && strings.Count(strings.ToLower(text), "content-disposition") == parts //nolint:errorlint // a wrapped one means that it was cut short
		}
		name := part.FormName()
		if name == "" || len(nameParameter.FindAllStringIndex(part.Header.Get("Content-Disposition"), 2)) != 1 {
			return false
		}
		if resembles(name, s.name) {
			value, err := io.ReadAll(part)
			if err != nil || part.FileName() != "" {
				return false
			}
			s.addAll(url.Values{name: {string(value)}})
		}
	}
}

func (s *search) addAll(form url.Values) {
	for name, values := range form {
		if strings.EqualFold(name, s.name) {
			s.values = append(s.values, values...)
		} else if resembles(name, s.name) {
			s.respelled = true
		}
	}
}

// resembles reports whether a form's binder may take key for name. Fiber's reads both
// "user[]" and "us[]er" as "user", and "a[b]" as "a.b". PHP and Rack drop spaces before a
// name. PHP also cuts it at a NUL, and reads "a.b", "a b" and "a[b" as "a_b".
func resembles(key, name string) bool {
	key, _, _ = strings.Cut(key, "\x00")
	return equalUnder(withoutMark, withoutIndex(key), withoutIndex(name)) || equalUnder(asPHP, strings.TrimLeft(key, " "), name)
}

// equalUnder compares a and b in any letter case, as strings.Map would respell them.
func equalUnder(respell func(rune) rune, a, b string) bool {
	next := func(text *string) rune {
		for *text != "" {
			r, size := utf8.DecodeRuneInString(*text)
			if *text, r = (*text)[size:], respell(r); r >= 0 {
				return unicode.ToLower(unicode.ToUpper(r))
			}
		}
		return -1
	}
	for {
		if x, y := next(&a), next(&b); x != y || x < 0 {
			return x == y
		}
	}
}

// withoutIndex makes "user" of "user[0]". Given a list of one account, many logins look it up.
func withoutIndex(name string) string {
	if rest, closed := strings.CutSuffix(name, "]"); closed {
		if rest, opened := strings.CutSuffix(strings.TrimRight(rest, "0123456789"), "["); opened {
			return rest
		}
	}
	return name
}

func withoutMark(r rune) rune {
	if r <= ' ' || r == '[' || r == ']' || r == '.' || r == '\'' || r == '\\' {
		return -1
	}
	return r
}

func asPHP(r rune) rune {
	if r == ' ' || r == '.' || r == '[' {
		return '_'
	}
	return r
}

// mentions reports whether a query, even a malformed one, has the name. It
// splits at semicolons too, as http.AllowQuerySemicolons does.
func mentions(query, name string) bool {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		escaped, _, _ := strings.Cut(pair, "=")
		escaped, _, _ = strings.Cut(escaped, "%00") // what follows need not be valid
		if key, err := url.QueryUnescape(escaped); err == nil && resembles(key, name) {
			return true
		}
	}
	return false
}
