package weir_test

import (
	"strings"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "500us": 500 * time.Microsecond, "1H30M": 90 * time.Minute, "-1h": -time.Hour,
		"1d": day, " 15\u00a0 minutes\n": 15 * time.Minute, "1.5 Days": 36 * time.Hour, "2w": 14 * day, "36500d": 36500 * day,
	} {
		if got, err := weir.ParseDuration(text); got != want || err != nil {
			t.Errorf("%q is %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "not a duration", "15": "not a duration", "day": "not a duration", "1 month": "not a duration", "1,5d": "not a duration",
		"106752d": "over 292 years", strings.Repeat("1", 5000) + "s": "over the limit",
	} {
		if got, err := weir.ParseDuration(text); got != 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q is %v, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, text := range []string{"1d", "1h30m", "1.5 days", ".5w", "106751d", "-1s"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := weir.ParseDuration(text)
		if err != nil {
			return
		}
		if standard, err := time.ParseDuration(text); err == nil && standard != d {
			t.Errorf("%q is %v, but %v to package time", text, d, standard)
		}
		if rate, err := weir.ParseRate("1/" + text); err == nil && rate != weir.Window(1, d) {
			t.Errorf("%q is %v, but as a period gives %v", text, d, rate)
		}
	})
}
