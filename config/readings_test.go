package weirconfig_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

const notes = `defaults: {rate: 1000000/h}
limiters: {all: {}, script: {}, feed: {}, xml: {}, edit: {}, delete: {}}
routes:
  "/": all
  "/robots.txt": []
  "/login.php": script
  "/v1.0": script
  "/feed": feed
  "/feed.xml": xml
  "PUT /notes/{id}": edit
  "DELETE /notes/{id}": delete
  "POST /hook": []
  "POST /same": edit
  "PUT /same": edit
`

func TestASuffixReachesOnlyTheRouteThatItFollows(t *testing.T) {
	s := startTill(t, notes, weirconfig.Code{})
	for path, want := range map[string]string{
		"/login.php/x/y/z/z/z": "all script", "/login.php.json": "all script", "/v1.0.json": "all script", "/v1.0/x": "all",
		"/feed.json": "all feed", "/feed.xml": "xml", "/feed/x.json": "all", "/feed.json/x": "all", "/robots.txt": "",
	} {
		equal(t, "what "+path+" pays", s.charges("GET "+path, ""), want)
	}
	if !slices.Contains(s.Gate().Limiters(), s.limiter("delete")) {
		t.Error("the gate does not list a route's limiter")
	}
}

func sending(line string, body io.Reader, header ...string) weir.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, target, body)
	for _, line := range header {
		name, value, _ := strings.Cut(line, ": ")
		r.Header.Add(name, value)
	}
	return weir.NewRequest(r, nil)
}

const formType = "Content-Type: application/x-www-form-urlencoded"

func (s *till) chargesOf(r weir.Request) string {
	s.charged = nil
	s.Gate().Check(http.Header{}, r)
	slices.Sort(s.charged)
	return strings.Join(s.charged, " ")
}

func TestARequestPaysForTheMethodThatItNames(t *testing.T) {
	const part = "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\ndelete\r\n--b--\r\n"
	s := startTill(t, notes, weirconfig.Code{})
	for _, c := range []struct{ line, header, body, want string }{
		{"POST /notes/3", "X-HTTP-Method-Override: DELETE", "", "all delete"},
		{"POST /notes/3", "X-HTTP-Method: delete", "", "all delete"},
		{"POST /notes/3", "X_Method_Override: put, DELETE", "", "all delete edit"},
		{"POST /hook", "X-HTTP-Method-Override: LOCK", "", "all"},
		{"GET /notes/3", "X-HTTP-Method-Override: DELETE", "", "all"},
		{"POST /notes/3?_method=DELETE", formType, "a=1", "all delete"},
		{"POST /notes/3?a=1&+.method=%44elete", formType, "", "all delete"},
		{"POST /notes/3?method=DELETE&pay_method=DELETE", formType, "method=DELETE", "all"},
		{"POST /notes/3", formType, "a=1&_method=put", "all edit"},
		{"POST /notes/3", "Content-Type: multipart/form-data; boundary=b", part, "all delete"},
		{"POST /notes/3", formType, "_method=put&.method=delete", "all delete edit"},
		{"POST /notes/3", "Accept: */*", "_method=delete", "all delete edit"},
		{"POST /notes/3", formType, strings.Repeat("a", 70<<10) + "&_method=delete", "all delete edit"},
		{"POST /notes/3", "Content-Type: application/json", strings.Repeat(" ", 70<<10), "all"},
		{"POST /hook", formType, strings.Repeat("a", 70<<10), ""},
		{"OPTIONS /notes/3", "Access-Control-Request-Method: PUT", "", "all edit"},
	} {
		r := sending(c.line, strings.NewReader(c.body), c.header)
		equal(t, "what "+c.line+" pays with "+c.header+" and "+c.body[:min(len(c.body), 30)], s.chargesOf(r), c.want)
		body, err := io.ReadAll(r.Body)
		check(t, err)
		equal(t, "the handler has the whole body", string(body) == c.body, true)
	}
	unreadable := sending("POST /same", iotest.ErrReader(io.ErrClosedPipe), formType)
	body := unreadable.Body
	equal(t, "what a form pays where no method costs more", s.chargesOf(unreadable), "edit")
	equal(t, "its body is untouched", unreadable.Body == body, true)
}

func TestOnlySoManyFormsAreReadAtOnce(t *testing.T) {
	s := start(t, notes, weirconfig.Code{})
	var stalled sync.WaitGroup
	defer stalled.Wait()
	for range 256 {
		body, sender := io.Pipe()
		defer sender.Close()
		stalled.Add(1)
		go func() {
			defer stalled.Done()
			s.Gate().Check(http.Header{}, sending("POST /notes/3", body, formType))
		}()
		_, _ = io.WriteString(sender, "a") // returns once it is being read
	}
	body := strings.NewReader("a=1")
	s.Gate().Check(http.Header{}, sending("POST /notes/3", body, formType))
	equal(t, "unread bytes", body.Len(), 3)
	equal(t, "clients of the route for DELETE", s.limiter("delete").Status().Keys, 1)
}
