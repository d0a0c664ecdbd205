package suite

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"
	echov5 "github.com/labstack/echo/v5"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirhttp "github.com/weir/weir/nethttp"
)

type login struct {
	User string `json:"user" form:"user" query:"user" xml:"user" yaml:"user" toml:"user"`
}

// readers ignore errors, as a careless handler does.
func readers() map[string]func(*http.Request, *login) {
	ginEngine, echo4, echo5 := gin.New(), echo.New(), echov5.New()
	ginContext := func(r *http.Request) *gin.Context {
		c := gin.CreateTestContextOnly(httptest.NewRecorder(), ginEngine)
		c.Request = r
		return c
	}
	return map[string]func(*http.Request, *login){
		"json.Decoder": func(r *http.Request, l *login) { _ = json.NewDecoder(r.Body).Decode(l) },
		"json.Unmarshal": func(r *http.Request, l *login) {
			body, _ := io.ReadAll(r.Body)
			_ = json.Unmarshal(body, l)
		},
		"FormValue":            func(r *http.Request, l *login) { l.User = r.FormValue("user") },
		"PostFormValue":        func(r *http.Request, l *login) { l.User = r.PostFormValue("user") },
		"Gin's ShouldBind":     func(r *http.Request, l *login) { _ = ginContext(r).ShouldBind(l) },
		"Gin's ShouldBindJSON": func(r *http.Request, l *login) { _ = ginContext(r).ShouldBindJSON(l) },
		"Echo v4's Bind":       func(r *http.Request, l *login) { _ = echo4.NewContext(r, httptest.NewRecorder()).Bind(l) },
		"Echo v5's Bind":       func(r *http.Request, l *login) { _ = echo5.NewContext(r, httptest.NewRecorder()).Bind(l) },
	}
}

func FuzzTheAccountThatIsReadHasPaid(f *testing.F) {
	const part = "--b\r\nContent-Disposition: form-data; name=\"user\"\r\n\r\nann\r\n"
	for _, contentType := range []string{
		"", "application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=b",
		"text/plain", "application/xml", "application/x-yaml", "application/toml",
	} {
		for _, body := range []string{
			"user=Ann", "user=ann&USER=bob", "user=ann;x=%zz", `{"user":" ann"}`, `{"user":"ann","uſer":"bob"}`,
			`{"user":"ann"} {"user":"bob"}`, `{"x":"&user=bob&","user":"ann"}`, `{"user":"ann","x":"<a><user>bob</user></a>"}`,
			"user: ann", `user = "ann"`, part + "--b--\r\n", part + part + "--b--\r\n",
		} {
			f.Add(uint8(0), "", contentType, body)
			f.Add(uint8(1), "user=eve", contentType, body)
		}
	}
	methods := []string{http.MethodPost, http.MethodGet, http.MethodPut, http.MethodDelete}
	read := readers()
	limiter := weir.MustNew(weir.Window(1e9, time.Hour), weir.ByField("user"), weir.WithClock(weirtest.NewClock().Now))
	limit := weirhttp.Limit(limiter)
	shared := limiter.Actor(weirhttp.Request(httptest.NewRequest(http.MethodPost, "/?user=x", nil)))

	f.Fuzz(func(t *testing.T, method uint8, query, contentType, body string) {
		for name, read := range read {
			r := httptest.NewRequest(methods[int(method)%len(methods)], "/", strings.NewReader(body))
			r.URL.RawQuery = query
			r.Header.Set("Content-Type", contentType)
			if err := limiter.Clear(t.Context()); err != nil {
				t.Fatal(err)
			}
			var got login
			limit(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { read(r, &got) })).ServeHTTP(httptest.NewRecorder(), r)
			if strings.TrimSpace(got.User) != "" && !hasPaid(t, limiter.Key(got.User)) && !hasPaid(t, shared) {
				t.Errorf("%s read %q, but neither that account nor the shared budget paid", name, got.User)
			}
		}
	})
}

func hasPaid(t *testing.T, a weir.Actor) bool {
	d, err := a.Peek(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return d.Remaining < d.Limit
}
