package outgoing_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/core/internal/outgoing"
)

// now is 1893456000.25 in Unix time.
var now = time.Date(2030, time.January, 1, 0, 0, 0, 250e6, time.UTC)

func headers(text string) http.Header {
	h := http.Header{}
	for line := range strings.SplitSeq(text, "|") {
		name, value, _ := strings.Cut(line, ": ")
		h.Add(name, value)
	}
	return h
}

const (
	spent  = "X-RateLimit-Remaining: 0|"
	second = time.Second
	early  = 250 * time.Millisecond // now is so far past a whole second
)

var cases = []struct {
	status  int
	headers string
	want    time.Duration
}{
	{429, "Retry-After: 7", 7 * second},
	{403, "Retry-After: 2.0", 2 * second},
	{503, "Retry-After: Tue, 01 Jan 2030 00:01:00 GMT", time.Minute - early},
	{429, "Retry-After: Tuesday, 01-Jan-30 00:01:00 GMT", time.Minute - early},
	{429, "Retry-After: 999999999", outgoing.Max},
	{200, "Retry-After: 7", 0},
	{301, "Retry-After: 7", 0},
	{429, "retry-after-ms: 1500.5|Retry-After: 2", 1500500 * time.Microsecond},
	{429, "retry-after-ms: soon|Retry-After: 2", 2 * second},
	{200, "retry-after-ms: 1500", 0},
	{429, "Retry-After: 1|x-ratelimit-remaining-tokens: 0|x-ratelimit-reset-tokens: 6m0s", second},
	{429, spent + "Retry-After: soon|X-RateLimit-Reset: 9", 9 * second},

	{200, spent + "X-RateLimit-Reset: 1893456030", 30*second - early},
	{200, spent + "X-RateLimit-Reset: 1893456030250", 30 * second},
	{200, spent + "X-RateLimit-Reset: 30", 30 * second},
	{200, spent + "X-RateLimit-Reset: 1893456030|X-RateLimit-Reset-After: 1.337", 1337 * time.Millisecond},
	{200, "x-rate-limit-remaining: 0|x-rate-limit-reset: 1893456900", 15*time.Minute - early},
	{200, "RateLimit-Remaining: 0|RateLimit-Reset: 12", 12 * second},
	{200, "x-ratelimit-remaining-requests: 0|x-ratelimit-reset-requests: 20ms|x-ratelimit-remaining-tokens: 5|x-ratelimit-reset-tokens: 6m0s", 20 * time.Millisecond},
	{200, "x-ratelimit-remaining-requests: 0|x-ratelimit-reset-requests: 20ms|x-ratelimit-remaining-tokens: 0|x-ratelimit-reset-tokens: 6m0s", 6 * time.Minute},
	{200, "anthropic-ratelimit-requests-remaining: 0|anthropic-ratelimit-requests-reset: 2030-01-01T00:00:45Z", 45*second - early},
	{200, "anthropic-ratelimit-tokens-remaining: 0|anthropic-ratelimit-tokens-reset: 2030-01-01T01:00:05.25+01:00", 5 * second},
	{200, "anthropic-ratelimit-input-tokens-remaining: 0|anthropic-ratelimit-input-tokens-reset: 2030-01-01T00:01:00.25Z|anthropic-ratelimit-input-tokens-limit: 30000", 2 * second},
	{200, "anthropic-ratelimit-output-tokens-remaining: 0|anthropic-ratelimit-output-tokens-reset: 2030-01-01T00:01:00.25Z|anthropic-ratelimit-output-tokens-limit: 8000", 7500 * time.Millisecond},
	{200, "x-ratelimit-remaining-requests: 0|x-ratelimit-reset-requests: 1m0s|x-ratelimit-limit-requests: 500", 120 * time.Millisecond},
	{200, "x-ratelimit-remaining-requests: 0|x-ratelimit-reset-requests: 24h0m0s|x-ratelimit-limit-requests: 200", 432 * second},
	{200, "x-ratelimit-remaining-tokens: 0|x-ratelimit-reset-tokens: 6m0s|x-ratelimit-limit-tokens: 180000", 2 * second},
	{200, "x-ratelimit-remaining-tokens: 0|x-ratelimit-reset-tokens: 9s|x-ratelimit-limit-tokens: 0", 9 * second},
	{200, spent + "X-RateLimit-Reset: 30|X-RateLimit-Limit: 5000", 30 * second},
	{200, "X-RateLimit-Remaining: 0.0|X-RateLimit-Reset: 30", 30 * second},
	{403, "X-RateLimit-Remaining: 1|X-RateLimit-Reset: 30", 0},
	{200, "X-RateLimit-Remaining: -1|X-RateLimit-Reset: 30", 0},
	{200, "X-RateLimit-Remaining: |X-RateLimit-Reset: 30", 0},

	{200, "RateLimit: limit=100, remaining=0, reset=30", 30 * second},
	{200, "RateLimit: reset=30,remaining=0;comment=1|RateLimit-Policy: 100;w=60", 30 * second},
	{200, "RateLimit: limit=100, remaining=1, reset=30", 0},
	{200, `RateLimit: "api";r=0;t=30`, 30 * second},
	{200, `RateLimit: "a";r=5;t=900, "b"; t=20; r=0|RateLimit: "c";r=0;t=3;pk=:YQ==:`, 20 * second},
	{200, `RateLimit: "a;r=0;t=9, \"b";r=1;t=30`, 0},
	{200, `RateLimit: "a,;\"";r=0;t=30`, 30 * second},
	{200, `RateLimit: "a";r=0`, 0},
	{200, `RateLimit: "a";r=0;t=-3`, 0},
	{200, `RateLimit: "a";r=0;t=999999999999999`, outgoing.Max},
	{200, `RateLimit: "a";r=0;t=9, "b";r=0;t=2|RateLimit-Policy: "b";q=1;w=2, "a";q=4;qu="concurrent-requests"`, 2 * second},

	// A server's clock that agrees, is an hour behind and an hour ahead; and a cached response.
	{200, spent + "X-RateLimit-Reset: 1893456030|Date: Tue, 01 Jan 2030 00:00:00 GMT", 30*second - early},
	{200, spent + "X-RateLimit-Reset: 1893452430|Date: Mon, 31 Dec 2029 23:00:00 GMT", 30 * second},
	{429, "Retry-After: Tue, 01 Jan 2030 01:00:30 GMT|Date: Tue, 01 Jan 2030 01:00:00 GMT", 30 * second},
	{200, spent + "X-RateLimit-Reset: 1893452430|Date: Mon, 31 Dec 2029 23:00:00 GMT|Age: 3600", 0},
}

func TestOf(t *testing.T) {
	for _, c := range cases {
		if got, _ := outgoing.Pause(c.status, headers(c.headers), now); got != c.want {
			t.Errorf("%d with %s: %v, want %v", c.status, c.headers, got, c.want)
		}
	}
}

func TestOddResets(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "0": 0, "-5": 0, "-1h": 0, ".": 0, "1.2.3": 0, "NaN": 0, "Inf": 0, "0x10": 0, "1e9": 0, "soon": 0, "\xff": 0,
		"0001-01-01T00:00:00Z": 0, "Thu, 01 Jan 1970 00:00:00 GMT": 0, "99999999999h": 0,
		"86400": outgoing.Max, "9223372036854775808": outgoing.Max, strings.Repeat("9", 400): outgoing.Max, "2000h": outgoing.Max,
		"9999-12-31T23:59:59Z": outgoing.Max,
	} {
		for _, name := range []string{"Retry-After", "X-RateLimit-Reset"} {
			if got, _ := outgoing.Pause(http.StatusTooManyRequests, headers(spent+name+": "+value), now); got != want {
				t.Errorf("%s: %q: %v, want %v", name, value, got, want)
			}
		}
	}
}

func FuzzOf(f *testing.F) {
	for _, c := range cases {
		f.Add(c.status, c.headers, uint16(c.want/second))
	}
	f.Fuzz(func(t *testing.T, status int, text string, seconds uint16) {
		h := headers(text)
		before, _ := outgoing.Pause(status, h, now)
		if before < 0 || before > outgoing.Max {
			t.Fatalf("a pause of %v", before)
		}
		// Nothing in the other headers hides a budget that is spent, or a Retry-After.
		told := min(time.Duration(seconds)*second, outgoing.Max)
		h.Del("RateLimit-Policy")
		h.Add("RateLimit", fmt.Sprintf(`"api";r=0;t=%d`, seconds))
		if got, _ := outgoing.Pause(http.StatusOK, h, now); got < told {
			t.Errorf("a pause of %v with t=%d", got, seconds)
		}
		h.Del("Retry-After-Ms")
		h.Set("Retry-After", fmt.Sprint(seconds))
		if got, _ := outgoing.Pause(http.StatusTooManyRequests, h, now); seconds > 0 && got != told {
			t.Errorf("a pause of %v with Retry-After: %d", got, seconds)
		}
	})
}
