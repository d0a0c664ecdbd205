package accesslog_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/cmd/internal/accesslog"
)

const (
	envoy = `[2026-03-01T12:00:00.250Z] "POST /a?q="x" HTTP/2" 503 UF,URX 12 91 4 - "1.1.1.1,192.0.2.1" "app (a "b")" "7c1e" "h.test" "10.0.0.9:80"`
	istio = `[2026-03-01T12:00:00.250Z] "GET /a HTTP/1.1" 200 - via_upstream - "-" 0 5 4 3 "-" "app" "7c1e" "h.test" "10.0.0.9:80" ` +
		`inbound|80|| 127.0.0.6:4100 10.0.0.9:80 192.0.2.1:5000 - default`
	haproxy = `192.0.2.1:5000 [01/Mar/2026:12:00:00.250] web~ app/one 0/0/1/-1/+9 401 +120 - - ---- 1/1/0/0/0 0/0 {h.test|#22x} "GET /a#22%2F HTTP/1.1"`
	alb     = `h2 2026-03-01T12:09:00.000000Z app/shop/0123456789abcdef 192.0.2.1:5000 - -1 -1 -1 502 - 40 300 "GET https://h.test:443/a?b HTTP/2.0" ` +
		`"app" ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2 - "Root=1-a-b" "h.test" "-" 0 2026-03-01T12:00:00.250000Z "forward" "-" "-" "-" "-" "-" "-" TID_1`
	cloudFront = "2026-03-01\t12:00:00\tFRA2-C1\t500\t2001:db8::1\tGET\td1.cloudfront.net\t/a%252Fb\t000\t-\tapp%20two\tq=1\t-\tMiss\tid==\th.test\t" +
		"https\t40\t0.1\t1.1.1.1,%202.2.2.2\tTLSv1.3"
)

func replace(s string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(s) }

func TestProxiesAndCloudsFormatsUnderEachPrefix(t *testing.T) {
	local := time.Date(2026, time.March, 1, 12, 0, 0, 250e6, time.Local).UTC().Format("15:04:05.99")
	const fromEnvoy = `12:00:00.25|192.0.2.1|POST|h.test|/a?q="x"|503|User-Agent=app (a "b")`
	const fromALB = `GET|https://h.test:443/a?b|502|User-Agent=app`
	for line, want := range map[string]string{
		plain:                              "12:00:00|192.0.2.1|GET|/a|200",
		`{"ts":1772366400,` + caddy + `}}`: "12:00:00|192.0.2.1|GET|h.test|/a|0",
		envoy:                              fromEnvoy + "|X-Forwarded-For=1.1.1.1",
		replace(envoy, "1.1.1.1,", ""):     fromEnvoy,
		"envoy stdout " + envoy:            fromEnvoy + "|X-Forwarded-For=1.1.1.1",
		istio:                              "12:00:00.25|192.0.2.1|GET|h.test|/a|200|User-Agent=app",
		haproxy:                            local + `|192.0.2.1|GET|/a"%2F|401`,
		"<134>" + haproxy + " 0/0/0/0/0 -": local + `|192.0.2.1|GET|/a"%2F|401`,
		"Mar  1 12:00:09 lb haproxy[7]: " + replace(haproxy, "192.0.2.1", "2001:db8::1", ` HTTP/1.1"`, ""): local + `|2001:db8::1|GET|/a"%2F|401`,
		alb: "12:00:00.25|192.0.2.1|" + fromALB,
		replace(alb[:strings.Index(alb, ` "Root`)], "192.0.2.1", "2001:db8::1"): "12:09:00|2001:db8::1|" + fromALB,
		cloudFront: "12:00:00|2001:db8::1|GET|h.test|/a%2Fb?q=1|0|X-Forwarded-For=1.1.1.1, 2.2.2.2|User-Agent=app two",
		"#Version: 1.0\n#Fields: c-ip time date sc-status\n192.0.2.1\t12:00:00\t2026-03-01\t200": "12:00:00|192.0.2.1|200",
		`{"date":"2026-03-01","time":"12:00:00","c-ip":"192.0.2.1","sc-status":"200"}`:           "12:00:00|192.0.2.1|200",
	} {
		for _, prefix := range []string{"", "envoy-1  | ", "web_1 | 2026-03-01T12:00:09.123456789Z ", "\x1b[36mweb-1  | \x1b[0m", "\x1b[33mweb_1  |\x1b[0m ", "[pod/web-5d/proxy] "} {
			log := prefix + strings.ReplaceAll(line, "\n", "\n"+prefix)
			if entries, _, err := read(accesslog.Want{Details: true, Headers: []string{"User-Agent"}}, log); err != nil || describe(entries[0]) != want {
				t.Errorf("%q\ngives %v, %v\nwant %s", log, entries, err, want)
			}
		}
	}
}

func TestALineOfThoseFormatsThatIsNoRequestSaysWhy(t *testing.T) {
	const message = "a message in place"
	for _, c := range [][2]string{
		{replace(envoy, "1.1.1.1,192.0.2.1", "-"), "use_remote_address"},
		{replace(envoy, "1.1.1.1", `1.1.1.1" "x`), "in doubt"},
		{envoy[:len(envoy)-20], "missing"},
		{`envoy-1  | [2026-03-01T12:00:00.250Z] "GET / HTTP/1.1" 200 custom`, "no time"},
		{`envoy stdout [2026-03-01T12:00:00.250Z] "GET / HTTP/1.1" 200 custom`, "address"},
		{`envoy-1  | [2026-03-01 12:00:00.250][1][info][main] starting`, message},
		{replace(envoy, `POST /a?q="x" HTTP/2`, "- - -"), message},
		{"192.0.2.1:5000 [01/Mar/2026:12:00:00.250] web/1: SSL handshake failure", message},
		{"192.0.2.1:5000 [01/Mar/2026:12:00:00.250] web app/one 0/0/7 212 -- 0/0/0/0/3 0/0", "option httplog"},
		{"Connect from 192.0.2.1:5000 to 10.0.0.1:80 (web/HTTP)", "option httplog"},
		{alb[:90], "missing"},
		{cloudFront[:40], "missing"},
	} {
		if _, _, err := read(everything, c[0]); err == nil || !strings.Contains(strings.Split(err.Error(), "the formats are")[0], c[1]) {
			t.Errorf("%s\ngives %v\nwant %q", c[0], err, c[1])
		}
	}
}

func TestAClientCannotMakeItsLinePassForAnotherFormat(t *testing.T) {
	const forged = "9.9.9.9"
	for _, inner := range []string{plain, envoy, haproxy, alb, "x | " + plain} {
		inner = replace(inner, "192.0.2.1", forged)
		for _, line := range []string{
			replace(plain, "- -", "- "+replace(inner, `"`, `\x22`)), plain + ` "-" "` + replace(inner, `"`, `\"`) + `"`,
			replace(envoy, "app", inner), replace(haproxy, "#22x", replace(inner, `"`, "#22")), replace(alb, `"app"`, `"`+inner+`"`),
		} {
			if entries, _, err := read(everything, line); err == nil && entries[0].Peer.String() == forged {
				t.Errorf("the client chose its address in %s", line)
			}
		}
	}
}
