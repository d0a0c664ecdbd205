package rates

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"
)

// ParseDuration is weir.ParseDuration.
func ParseDuration(s string) (time.Duration, error) {
	if len(s) > maxRateText {
		return 0, fmt.Errorf("weir: a duration of %d bytes is over the limit of %d", len(s), maxRateText)
	}
	text := strings.ToLower(strings.Join(strings.Fields(s), " "))
	switch d, ok := readDuration(text); {
	case !ok || periodUnits[text] != 0:
		return 0, fmt.Errorf("weir: %q is not a duration such as 250ms, 30s, 15m, 1h30m or 7d", s)
	case d == math.MaxInt64:
		return 0, fmt.Errorf("weir: duration %q is over 292 years", s)
	default:
		return d, nil
	}
}

// readDuration reads text that is in lower case, with single spaces. A unit alone is
// one of it, and a count that is too large gives the longest Duration.
func readDuration(text string) (d time.Duration, ok bool) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, true
	}
	m := periodPattern.FindStringSubmatch(text)
	if m == nil || periodUnits[m[2]] == 0 {
		return 0, false
	}
	length := scaled(cmp.Or(m[1], "1"), int64(periodUnits[m[2]]))
	if whole := new(big.Int).Quo(length.Num(), length.Denom()); whole.IsInt64() {
		return time.Duration(whole.Int64()), true
	}
	return math.MaxInt64, true
}
