package bodyfield

import (
	"mime/multipart"
	"net/url"
	"strings"
)

const formType = "application/x-www-form-urlencoded"

func (s *search) form(text string) bool {
	values, err := url.ParseQuery(text)
	s.addAll(values)
	return err == nil
}

func (s *search) multipart(text, boundary string) bool {
	// With room for the whole body, no part goes to a temporary file.
	form, err := multipart.NewReader(strings.NewReader(text), boundary).ReadForm(maxBody)
	if err != nil {
		return false
	}
	s.addAll(form.Value)
	for name := range form.File {
		if resembles(name, s.name) {
			return false
		}
	}
	return true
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

var withoutNesting = strings.NewReplacer("[", "", "]", "", ".", "")

// resembles reports whether a form's binder may take key for name. Fiber's reads both
// "user[]" and "us[]er" as "user", and "a[b]" as "a.b".
func resembles(key, name string) bool {
	return strings.EqualFold(withoutNesting.Replace(key), withoutNesting.Replace(name))
}

// mentions reports whether a query, even a malformed one, has the name. It
// splits at semicolons too, as http.AllowQuerySemicolons does.
func mentions(query, name string) bool {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		escaped, _, _ := strings.Cut(pair, "=")
		if key, err := url.QueryUnescape(escaped); err == nil && resembles(key, name) {
			return true
		}
	}
	return false
}
