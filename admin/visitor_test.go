package weiradmin_test

import (
	htmltext "html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// A visitor keeps cookies, follows redirects and sends the page's forms, as a browser does.
type visitor struct {
	site    http.Handler
	cookies map[string]string
	url     string // the query of the page that is open
	page    string
	seen    strings.Builder // every header and body
}

func (s *site) visit() *visitor {
	v := &visitor{site: s, cookies: map[string]string{}}
	v.open("")
	return v
}

func (v *visitor) send(method, query, form string, header ...string) *httptest.ResponseRecorder {
	var cookies []string
	for name, value := range v.cookies {
		cookies = append(cookies, name+"="+value)
	}
	w := send(v.site, method, "/"+query, form, append(append(header, html...), "Cookie", strings.Join(cookies, "; "))...)
	for _, c := range w.Result().Cookies() {
		v.cookies[c.Name] = c.Value
	}
	_ = w.Header().Write(&v.seen)
	v.seen.Write(w.Body.Bytes())
	return w
}

func (v *visitor) open(query string) *httptest.ResponseRecorder {
	w := v.send(http.MethodGet, query, "")
	v.url, v.page = query, w.Body.String()
	return w
}

var (
	forms        = regexp.MustCompile(`(?s)<form .*?</form>`)
	hiddenFields = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)
)

// form returns what the first button for an action would send, with the given fields filled in.
func (v *visitor) form(t *testing.T, action string, fields ...string) string {
	t.Helper()
	for _, form := range forms.FindAllString(v.page, -1) {
		if !strings.Contains(form, `name="action" value="`+action+`"`) {
			continue
		}
		values := url.Values{"action": {action}}
		for _, field := range hiddenFields.FindAllStringSubmatch(form, -1) {
			values.Set(field[1], htmltext.UnescapeString(field[2]))
		}
		for i := 0; i < len(fields); i += 2 {
			values.Set(fields[i], fields[i+1])
		}
		return values.Encode()
	}
	t.Fatalf("no button for %s in %s", action, v.page)
	return ""
}

// submit sends a form, and follows the redirect that must answer it.
func (v *visitor) submit(t *testing.T, form string) *httptest.ResponseRecorder {
	t.Helper()
	w := v.send(http.MethodPost, v.url, form)
	want(t, w, http.StatusSeeOther)
	return v.open(w.Header().Get("Location"))
}

func (v *visitor) press(t *testing.T, action string, fields ...string) *httptest.ResponseRecorder {
	t.Helper()
	return v.submit(t, v.form(t, action, fields...))
}

func (v *visitor) find(t *testing.T, entry string) *httptest.ResponseRecorder {
	t.Helper()
	return v.press(t, "lookup", "id", entry)
}
