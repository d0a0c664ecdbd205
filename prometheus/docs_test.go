package weirprom_test

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirprom "github.com/weir/weir/prometheus"
)

// An alert on a misspelt metric or label never fires, and nothing says so.
func TestTheManualNamesTheMetricsThatExist(t *testing.T) {
	if _, err := os.Stat("../go.work"); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the manual is in the repository, not in this module")
	}
	page, err := os.ReadFile("../docs/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	alerts, err := os.ReadFile("alerts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	limits := newRegistry(weir.WithStore(new(weirtest.Store)))
	limits.For("login").With(weir.WithProduction(true), weir.WithMeter("tokens")).MustRegister()
	got := scrape(t, weirprom.New(limits))

	for _, m := range regexp.MustCompile(`\b(weir_\w+)(?:\{([^}]*)\})?`).FindAllStringSubmatch(string(page)+string(alerts), -1) {
		name, matchers := m[1], strings.Split(m[2], ",")
		if m[2] == "" && strings.Contains(got, "# TYPE "+name+" ") {
			continue
		}
		for _, matcher := range matchers {
			if !regexp.MustCompile(`(?m)^` + name + `\{.*` + regexp.QuoteMeta(strings.TrimSpace(matcher))).MatchString(got) {
				t.Errorf("the manual or alerts.yaml has %s, which matches no series", m[0])
			}
		}
	}
	for _, m := range regexp.MustCompile(`# TYPE (\w+) (\w+)`).FindAllStringSubmatch(got, -1) {
		if row := "| `" + m[1] + "` | " + m[2] + " |"; !strings.Contains(string(page), row) {
			t.Errorf("the manual has no row %s", row)
		}
	}
}
