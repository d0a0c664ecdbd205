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
		if strings.EqualFold(name, s.name) {
			return false
		}
	}
	return true
}

func (s *search) addAll(form url.Values) {
	for name, values := range form {
		if strings.EqualFold(name, s.name) {
			s.values = append(s.values, values...)
		}
	}
}

// mentions reports whether a query, even a malformed one, has the name. It
// splits at semicolons too, as http.AllowQuerySemicolons does.
func mentions(query, name string) bool {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		escaped, _, _ := strings.Cut(pair, "=")
		if key, err := url.QueryUnescape(escaped); err == nil && strings.EqualFold(key, name) {
			return true
		}
	}
	return false
}
