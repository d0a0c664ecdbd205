package accesslog_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/cmd/internal/accesslog"
)

var everything = accesslog.Want{Details: true, Headers: []string{"X-Key"}, Addresses: true}

func read(want accesslog.Want, contents ...string) (entries []accesslog.Entry, _ accesslog.Summary, _ error) {
	var logs []accesslog.Log
	for _, content := range contents {
		logs = append(logs, accesslog.Log{Name: "log", Content: strings.NewReader(content)})
	}
	series, err := accesslog.Read(logs, want)
	if err != nil {
		return nil, accesslog.Summary{}, err
	}
	defer series.Close()
	err = series.Each(func(e *accesslog.Entry) {
		entries = append(entries, *e)
		entries[len(entries)-1].Headers = slices.Clone(e.Headers)
	})
	return entries, series.Summary, err
}

// describe leaves out what is zero.
func describe(e accesslog.Entry) string {
	words := []string{e.Time.UTC().Format("15:04:05.999999999"), e.Peer.String(), e.PeerName, e.User, e.Method, e.Host, e.Target, fmt.Sprint(e.Status)}
	for _, h := range e.Headers {
		words = append(words, h.Name+"="+h.Value)
	}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" || w == "invalid IP" }), "|")
}

const (
	at    = " [01/Mar/2026:13:00:00 +0100] "
	plain = "192.0.2.1 - -" + at + `"GET /a HTTP/1.1" 200 5`
	caddy = `"request":{"remote_ip":"192.0.2.1","method":"GET","host":"h.test","uri":"/a"`
)

var goodLines = map[string]string{
	plain:                         "12:00:00|192.0.2.1|GET|/a|200",
	plain + ` "-" "cut off`:       "12:00:00|192.0.2.1|GET|/a|200",
	plain + ` "-" "curl" "-"`:     "12:00:00|192.0.2.1|GET|/a|200",
	plain + ` "-" "1.1.1.1"`:      "12:00:00|192.0.2.1|GET|/a|200", // a user agent
	plain + ` "-" "\" \"1.1.1.1"`: "12:00:00|192.0.2.1|GET|/a|200",

	plain + ` "-" "curl\\" "x, 1.1.1.1"`:                           "12:00:00|192.0.2.1|GET|/a|200|X-Forwarded-For=x, 1.1.1.1",
	plain + ` "-" "-" 7 "web@file" "http://10.0.0.1:80" 3ms`:       "12:00:00|192.0.2.1|GET|/a|200",
	"2001:db8::1 - ann lee" + at + `"PUT /\x22\" HTTP/2.0" 401 -`:  `12:00:00|2001:db8::1|ann lee|PUT|/""|401`,
	"1.1.1.1, 192.0.2.1 - -" + at + `"GET / HTTP/1.1" - -`:         "12:00:00|192.0.2.1|GET|/|0|X-Forwarded-For=1.1.1.1, 192.0.2.1",
	strings.Replace(plain, "/a", `/a?q="x"`, 1):                    `12:00:00|192.0.2.1|GET|/a?q="x"|200`,
	"h.test:443 " + plain:                                          "12:00:00|192.0.2.1|GET|h.test:443|/a|200",
	"pc.example.com - -" + at + `"GET /" 200 5`:                    "12:00:00|pc.example.com|GET|/|200",
	"unix: - -" + at + `"" 400 0`:                                  "12:00:00|400",
	`192.0.2.1 - - [2026-03-01T12:00:00Z] "GET /a HTTP/1.1" 200 5`: "12:00:00|192.0.2.1|GET|/a|200",

	"192.0.2.1 - x [01/Jan/2000:00:00:00 +0000]" + at + `"GET /" 200 5`: "12:00:00|192.0.2.1|x [01/Jan/2000:00:00:00 +0000]|GET|/|200",

	`{"ts":1772366400.25,` + caddy + `},"status":200,"user_id":"ann"}`: "12:00:00.25|192.0.2.1|ann|GET|h.test|/a|200",
	`{"ts":1772366400250,` + caddy + `}}`:                              "12:00:00.25|192.0.2.1|GET|h.test|/a|0",
	`{"ts":"2026-03-01T12:00:00.250Z",` + caddy + `}}`:                 "12:00:00.25|192.0.2.1|GET|h.test|/a|0",
	`{"ts":1772366400,` + caddy + `,"client_ip":"1.1.1.1"}}`:           "12:00:00|192.0.2.1|GET|h.test|/a|0|X-Forwarded-For=1.1.1.1",

	`{"ts":1772366400,` + caddy + `,"headers":{"Accept":["*/*"],"X-Key":["a","b"],"X-Real-Ip":["::1"]}}}`: "12:00:00|192.0.2.1|GET|h.test|/a|0|X-Key=a|X-Key=b|X-Real-Ip=::1",

	`{"ClientAddr":"[::1]:5","ClientHost":"1.1.1.1","ClientUsername":"-","DownstreamStatus":404,"RequestAddr":"h.test","RequestMethod":"GET",` +
		`"RequestPath":"/a","StartUTC":"2026-03-01T12:00:00.000000001Z","request_X-Key":"k","time":"2026-03-01T12:00:09Z"}`: "12:00:00.000000001|::1|GET|h.test|/a|404|X-Key=k|X-Forwarded-For=1.1.1.1",
}

func TestEachFormat(t *testing.T) {
	for line, want := range goodLines {
		if entries, _, err := read(everything, line); err != nil || describe(entries[0]) != want {
			t.Errorf("%s\ngives %v, %v\nwant %s", line, entries, err, want)
		}
	}
}

var badLines = map[string]string{
	"hello":                                   "no time",
	plain[:strings.Index(plain, "/a")]:        "no status",
	plain[:len(plain)-3]:                      "no status",
	plain[4:]:                                 "address",
	"1.1.1.1 " + plain:                        "address",
	"Mar 1 web nginx: " + plain:               "address",
	strings.Replace(plain, "01/", "32/", 1):   "time is not valid",
	strings.Replace(plain, "2026", "1970", 1): "year",
	`{"ts":1e300,` + caddy + `}}`:             "year",
	`{"ts":1772366400,` + caddy:               "JSON is not valid",
	`{"ip":"192.0.2.1"}`:                      "neither",
	strings.Repeat(`{"a":`, 1000):             "JSON is not valid",
}

func TestABadLineIsCountedWithItsNumberAndReason(t *testing.T) {
	test := func(line, want string) {
		entries, summary, err := read(everything, plain+"\n\n"+line+"\n"+plain)
		if bad := summary.Unreadable; err != nil || len(entries) != 2 || summary.Lines != 3 || bad.Count != 1 ||
			bad.First[0].Line != 3 || !strings.Contains(bad.First[0].Reason, want) {
			t.Errorf("%.99s\ngives %+v, %v\nwant %q", line, summary, err, want)
		}
	}
	for line, want := range badLines {
		test(line, want)
	}
	test(plain+strings.Repeat("x", 1<<20), "longer than 1 MiB")
}

func TestReadingGoesOnAfterALineOfAnyLength(t *testing.T) {
	_, summary, err := read(everything, plain+"\r\n"+strings.Repeat("x", 3<<20)+"\r\njunk\r\n"+plain)
	if bad := summary.Unreadable; err != nil || summary.Lines != 4 || bad.Count != 2 || bad.First[1].Line != 3 {
		t.Errorf("got %+v, %v", summary, err)
	}
}

func TestCaddysErrorLogDoesNotCountARequestTwice(t *testing.T) {
	const line = `{"level":"error","logger":"http.log.%s","msg":"x","ts":1772366400,` + caddy + "}}\n"
	entries, summary, err := read(everything, fmt.Sprintf(line+line+line, "error", "error", "access.log0"))
	if err != nil || len(entries) != 1 || summary.Messages != 2 {
		t.Errorf("got %v, %+v, %v", entries, summary, err)
	}
}

func zipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, content)
	w.Close()
	return b.String()
}

func TestALogGivesTheSameHoweverItWasSaved(t *testing.T) {
	const line = plain + ` "-" "curl" "1.1.1.1"`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line + "\r\n" + line)
	if err != nil {
		t.Fatal(err)
	}
	for name, log := range map[string]string{
		"CRLF": line + "\r\n" + line + "\r\n", "CR": line + "\r" + line + "\r", "blanks": "\n " + line + " \n\n" + line, "UTF-16": utf16,
		"joined, with byte-order marks": "\ufeff" + line + "\n\ufeff" + line,
		"truncated while open":          "\x00\x00\x00" + line + "\n" + line,
		"gzip":                          zipped(line+"\n") + zipped(line),
	} {
		entries, summary, err := read(everything, log)
		if want := "12:00:00|192.0.2.1|GET|/a|200|X-Forwarded-For=1.1.1.1"; err != nil || summary.Lines != 2 || len(entries) != 2 ||
			describe(entries[0]) != want || describe(entries[1]) != want {
			t.Errorf("%s: got %v, %+v, %v", name, entries, summary, err)
		}
	}
}

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func lineAt(after time.Duration, path string) string {
	return fmt.Sprintf("192.0.2.1 - - [%s] \"GET /%s HTTP/1.1\" 200 5\n", noon.Add(after).Format(time.RFC3339Nano), path)
}

func TestALogThatCannotBeUsedIsAnError(t *testing.T) {
	whole := zipped(strings.Repeat(plain+"\n", 9))
	for want, logs := range map[string][]string{
		"the log is empty":            {"", " \n"},
		"2 of 3 lines cannot be read": {strings.Repeat(plain+"\n", 9), "a\nb\n" + plain},
		accesslog.Formats:             {`{"level":"info","msg":"serving"}`},
		"unexpected EOF":              {whole[:len(whole)-4]},
	} {
		if _, _, err := read(everything, logs...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzEveryLineIsAccountedForInOrder(f *testing.F) {
	for line := range goodLines {
		f.Add(line)
	}
	for line := range badLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		entries, s, err := read(everything, strings.Repeat(plain+"\n", 3)+lines)
		if err == nil && len(entries)+s.Messages+s.Unreadable.Count != s.Lines {
			t.Errorf("%d entries from %+v", len(entries), s)
		}
		if !slices.IsSortedFunc(entries, func(a, b accesslog.Entry) int { return a.Time.Compare(b.Time) }) {
			t.Errorf("out of order: %v", entries)
		}
	})
}
