package weirconfig_test

import (
	"errors"
	"log/slog"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	weirconfig "github.com/weir/weir/config"
	"github.com/weir/weir/config/internal/spec"
	weir "github.com/weir/weir/core"
)

var quiet = weir.WithLogger(slog.New(slog.DiscardHandler))

// checkParse holds for any input: a file is refused with a short, printable
// message, or the core accepts every limiter in it.
func checkParse(t *testing.T, content string) *spec.File {
	file, err := spec.Parse("f", []byte(content))
	if err != nil {
		var problems spec.Problems
		if !errors.As(err, &problems) || len(problems) == 0 {
			t.Fatalf("error %v has no problems", err)
		}
		for _, p := range problems {
			if p.Message == "" || len(p.Message) > 4096 || control.MatchString(p.Message) || p.Line < 0 || p.Line > len(content)+1 {
				t.Fatalf("line %d: %q", p.Line, p.Message)
			}
		}
		return nil
	}
	for _, l := range file.Limiters {
		if _, err := weir.New(l.Rate(), append(append(l.Options(), l.KeyOptions(func(string) weir.Option { return weir.ByUser() })...), weir.WithName(l.Name), quiet, spec.InMemory)...); err != nil {
			t.Fatal(err)
		}
	}
	return file
}

var control = regexp.MustCompile(`[[:cntrl:]]`)

func FuzzLimiters(f *testing.F) {
	for _, name := range []string{"good.txt", "bad.txt"} {
		for _, content := range cases(f, name) {
			f.Add(content)
		}
	}
	f.Fuzz(func(t *testing.T, content string) { checkParse(t, content) })
}

func FuzzNode(f *testing.F) {
	f.Add("{requests_per_second: 10, burst: 20, key_from: 'header:x-api-key'}", 10.0, "20")
	f.Add("\n  limit: 5\n  window_s: 60\n  burst: '2.5'", 0.333, "1e9")
	f.Add("&c {<<: [*c], requests_per_second: [.inf]}", 3.2e-8, "-0")
	f.Add("{requests_per_second: 999999999.5}", 999999999.5, "NaN")
	f.Fuzz(func(t *testing.T, config string, perSecond float64, burst string) {
		checkParse(t, "type: rate-limit\nconfig: "+config)

		l, found := weirconfig.NewNode(map[string]any{"requests_per_second": perSecond, "burst": burst, "key_from": config}, quiet)
		if usable := perSecond >= 1e-7 && perSecond <= 1e9; !usable {
			if len(found) == 0 && (perSecond <= 0 || perSecond > 1e9 || math.IsNaN(perSecond)) {
				t.Fatalf("%v gave no finding", perSecond)
			}
			return
		}
		if got := refillPerSecond(t, l.Status().Rate); math.Abs(got/perSecond-1) > 1e-8 {
			t.Fatalf("%v a second became %v", perSecond, l.Status().Rate)
		}
	})
}

func refillPerSecond(t *testing.T, rate weir.Rate) float64 {
	count, period, _ := strings.Cut(strings.Fields(rate.String())[0], "/")
	refill, err := strconv.ParseFloat(count, 64)
	check(t, err)
	if short, ok := map[string]string{"s": "1s", "min": "1m", "h": "1h", "day": "1d"}[period]; ok {
		period = short
	}
	if days, ok := strings.CutSuffix(period, "d"); ok {
		period, refill = days+"h", refill/24
	}
	per, err := time.ParseDuration(period)
	check(t, err)
	return refill / per.Seconds()
}
