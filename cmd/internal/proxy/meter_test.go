package proxy

import (
	"math"
	"math/big"
	"regexp"
	"strings"
	"testing"
)

// FuzzParseReport holds the parser to a grammar, with exact arithmetic.
func FuzzParseReport(f *testing.F) {
	for _, report := range []string{
		"tokens=1234", " tokens\t= 007 ", "", "=", "=5", "tokens", "tokens=", "tokens=-1", "tokens=+1", "tokens=1.5", "tokens=1e3",
		"tokens=1_000", "tokens=0x10", "a=b=1", "tokens=٣", "tokens=9223372036854775808", "tokens=99999999999999999999", "tokens=99999999999999999999x",
	} {
		f.Add(report)
	}
	number := regexp.MustCompile(`^[0-9]+$`)
	f.Fuzz(func(t *testing.T, report string) {
		unit, cost, ok := parseReport(report)
		parts := strings.Split(report, "=")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if want := len(parts) == 2 && parts[0] != "" && number.MatchString(parts[1]); ok != want {
			t.Fatalf("%q: ok is %t", report, ok)
		} else if !ok {
			return
		}
		want, _ := new(big.Int).SetString(parts[1], 10)
		if most := big.NewInt(math.MaxInt); want.Cmp(most) > 0 {
			want = most
		}
		if unit != parts[0] || int64(cost) != want.Int64() {
			t.Errorf("%q: got %q and %d, want %q and %v", report, unit, cost, parts[0], want)
		}
	})
}
