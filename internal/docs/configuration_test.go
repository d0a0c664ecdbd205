package docs_test

import (
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	weirconfig "github.com/weir/weir/config"
	weirhttp "github.com/weir/weir/nethttp"
)

func TestTheFirstFileInTheManualLimitsLogins(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	if err := os.WriteFile("limits.yaml", regexp.MustCompile("(?s)```yaml(.*?)```").FindSubmatch(page)[1], 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, mux := t.Context(), http.NewServeMux()
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })

	limits, err := weirconfig.Load("limits.yaml", weirconfig.Code{})
	if err != nil {
		log.Fatal(err)
	}
	go limits.Watch(ctx) // applies changes to the file

	handler := weirhttp.Guard(limits.Gate())(mux)

	var got []int
	for _, email := range strings.Fields("ann ann ann ann ann ann bob") {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/login", strings.NewReader(`{"email": "`+email+`"}`)))
		got = append(got, w.Code)
	}
	if want := []int{401, 401, 401, 401, 401, 429, 401}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
