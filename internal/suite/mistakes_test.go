package suite

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	weir "github.com/weir/weir/core"
	weirgin "github.com/weir/weir/gin"
)

func TestGinsHandleContextChargesTwice(t *testing.T) {
	l, router := weir.MustNew(weir.Window(10, time.Hour), weir.WithLogger(slog.New(slog.DiscardHandler))), gin.New()
	router.Use(weirgin.Limit(l))
	router.GET("/new", func(*gin.Context) {})
	router.GET("/old", func(c *gin.Context) {
		c.Request.URL.Path = "/new"
		router.HandleContext(c)
	})
	for want, path := range []string{"/new", "/old"} {
		router.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil))
		if found := l.Doctor(); len(found) != want || want == 1 && found[0].Code != "charged-twice" {
			t.Errorf("after %s the findings are %v", path, found)
		}
	}
}

// throttleLog outlasts a run of the test, as the warning is given once in a process.
var throttleLog bytes.Buffer

func TestThrottleInAHandlerNamesItsCaller(t *testing.T) {
	router := gin.New()
	router.GET("/", func(c *gin.Context) {
		weirgin.Throttle(1, time.Hour, weir.WithLogger(slog.New(slog.NewTextHandler(&throttleLog, nil))))(c)
	})
	for range 100 {
		router.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
	}
	if log := throttleLog.String(); strings.Count(log, "suite/mistakes_test.go:") != 1 {
		t.Errorf("the log is %q", log)
	}
}
