package doctor_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/cmd/internal/cli"
	"github.com/weir/weir/cmd/internal/doctor"
)

// weirCommand runs the command with FILE standing for a file of that content.
func weirCommand(t *testing.T, args, content string) (status int, stdout, stderr string) {
	t.Helper()
	t.Setenv("APP_ENV", "")
	t.Setenv("GIN_MODE", "")
	t.Chdir(t.TempDir())
	if err := os.WriteFile("FILE", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	var out, errOut strings.Builder
	return cli.Main(strings.Fields(args), &out, &errOut, doctor.Command, doctor.Schema), out.String(), errOut.String()
}

const needy = `limiters:
  a: {rate: 5 per Minute, key: "custom:account", block_for: 900s}
  b: {rate: 1/s burst 2, key: "header:K", known_keys: true, failure: open, trusted_proxies: 0, plans: {pro: 100/15m}}
`

func TestDoctorPrintsLimitersAsUnderstood(t *testing.T) {
	const want = `a
  rate             5/min (rolls)
  key              custom:account
  block_for        15m
  needs from code  Code.Keys["account"]

b
  rate             1/s burst 2 (rolls: refills steadily)
  plan pro         100/15m (rolls)
  key              header:k
  known_keys       true
  trusted_proxies  0
  failure          open
  needs from code  Code.KnownKeys, Code.Plan, weir.WithStore

No findings.
`
	if status, stdout, stderr := weirCommand(t, "doctor -production FILE", needy); status != 0 || stdout != want || stderr != "" {
		t.Errorf("status %d, printed:\n%s%s", status, stdout, stderr)
	}
}

func TestExitStatus(t *testing.T) {
	const plain = "limiters: {a: {rate: 1/s}}"
	for _, c := range []struct {
		args, content  string
		status         int
		stdout, stderr string
	}{
		{"doctor FILE", plain, 0, "No findings.", ""},
		{"doctor -production FILE", plain, 1, "[proxies-undeclared]\n  fix: add trusted_proxies", ""},
		{"doctor FILE --production", "limiters: {a: {rate: 1/s, key: header:k, production: false}}", 1, "2 findings.", ""},
		{"doctor FILE", "limiters: {a: {rate: 5M/calendar month, meter: tokens}}", 0,
			"5000000/calendar month (resets each month)\n  key              ip\n  meter            tokens\n  needs from code  weir.Meter, weir.WithStore\n", ""},
		{"doctor FILE", "limiters: {a: {rate: deny, failure: open, plans: {pro: 1/calendar day}}}", 0, "Code.Plan, weir.WithStore\n", ""},
		{"doctor FILE", "limiters: {a: {rate: deny, key: bearer, plans: {pro: 1/calendar day}}}", 1, "[calendar-unchecked]\n  fix: add known_keys", ""},
		{"doctor -serve FILE", plain, 1, "[proxies-undeclared]\n  fix: add trusted_proxies", ""},
		{"doctor -serve FILE", "limiters: {a: {rate: 1/s, production: false, failure: open}}", 0, "needs the flag  -store\n", ""},
		{"doctor -serve FILE", "limiters: {a: {rate: 1/calendar month, trusted_proxies: 0, meter: tokens, failure: open}}", 0, "open\n\nNo findings.", ""},
		{"doctor -serve FILE", "limiters: {a: {rate: 1/s, key: bearer, trusted_proxies: 0}}", 1, "[keys-unchecked]\n  fix: list the keys in a keys_file", ""},
		{"doctor -serve FILE", needy, 2, "", "use api_key, bearer, \"header:NAME\" or \"field:NAME\"\nFILE:3: limiter \"b\": known_keys needs a keys_file"},
		{"doctor -serve FILE", "type: rate-limit", 1, `fix: a node has no key for this, so write the file with "limiters:"`, ""},
		{"doctor FILE", "type: rate-limit", 0, "100/s burst 100", ""},
		{"doctor FILE", "type: rate-limit\nconfig: {limit: 5}", 1, "line 2: limit is a legacy key", ""},
		{"doctor FILE", "limiters: {a: {rat: 1/s}}", 2, "", `FILE:1: limiter "a": unknown key "rat"; did you mean "rate"?`},
		{"doctor FILE", "", 2, "", "FILE: the file is empty"},
		{"doctor missing.yaml", "", 2, "", "missing.yaml: "},
		{"doctor .", "", 2, "", ".: "},
		{"doctor", "", 2, "", "one file, not 0"},
		{"doctor FILE FILE", plain, 2, "", "one file, not 2"},
		{"doctor -jsn FILE", plain, 2, "", "-jsn"},
		{"nurse", "", 2, "", `unknown command "nurse"`},
		{"", "", 2, "", "Usage:"},
		{"doctor -h", "", 0, "Usage:", ""},
		{"--help", "", 0, "Usage:", ""},
		{"schema", "", 0, `"$schema"`, ""},
	} {
		status, stdout, stderr := weirCommand(t, c.args, c.content)
		holds := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if status != c.status || !holds(stdout, c.stdout) || !holds(stderr, c.stderr) {
			t.Errorf("weir %s on %q: status %d, stdout %q, stderr %q", c.args, c.content, status, stdout, stderr)
		}
	}
}

func TestJSON(t *testing.T) {
	for status, c := range []struct{ content, want string }{
		{"limiters: {a: {rate: 1/m, shadow: on, plans: {pro: 2/m}}}",
			`{"errors":[],"file":"FILE","findings":[],"limiters":[{"key":"ip","name":"a","needs":["Code.Plan"],"plans":{"pro":"2/min"},"rate":"1/min","settings":{"shadow":"true"}}]}`},
		{"config: {brust: 1}",
			`"findings":[{"code":"unknown-key","fix":"did you mean \"burst\"?","limiter":"rate-limit","message":"line 1: \"brust\" is not a key of the node, so it is ignored"}]`},
		{"limiters: 1", `{"errors":[{"line":1,"message":"limiters: want keys and values, found \"1\""}],"file":"FILE","findings":[],"limiters":[]}`},
	} {
		got, stdout, stderr := weirCommand(t, "doctor -json FILE", c.content)
		var object map[string]any
		if err := json.Unmarshal([]byte(stdout), &object); err != nil {
			t.Fatal(err)
		}
		if sorted, _ := json.Marshal(object); got != status || stderr != "" || !strings.Contains(string(sorted), c.want) {
			t.Errorf("%q: status %d, printed %s%s", c.content, got, sorted, stderr)
		}
	}
}

func TestDoctorPrintsRoutesAndHowEachRateComesBack(t *testing.T) {
	keys := filepath.Join(t.TempDir(), "keys.txt")
	file := `limiters:
  api: {rate: "1000/d, 4 in flight", key: bearer, keys_file: ` + keys + `, plans: {big: "9/s burst 90, 9000/calendar day in Europe/Berlin"}}
  spare: {rate: unlimited}
routes:
  post /chat: {limiter: api, cost: 5}
  /: api
  /health: []
`
	if err := os.WriteFile(keys, []byte("one\ntwo big\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	status, stdout, _ := weirCommand(t, "doctor FILE", file)
	_, asJSON, _ := weirCommand(t, "doctor -json FILE", file)
	for _, want := range []string{
		"1000/day (rolls), 4 in flight (frees as requests end)\n",
		"9/s burst 90 (rolls: refills steadily), 9000/calendar day in Europe/Berlin (resets each day)\n",
		"keys listed      2\n  needs from code  weir.WithStore\n\n",
		"Routes\n  POST /chat  api (cost 5)\n  /           api\n  /health     not limited\n",
		"spare: line 3: no route uses the limiter",
		`"routes":[{"pattern":"POST/chat","limiters":[{"name":"api","cost":5}]},`,
	} {
		if status != 1 || !strings.Contains(stdout+strings.Join(strings.Fields(asJSON), ""), want) {
			t.Errorf("status %d, and no %q in:\n%s%s", status, want, stdout, asJSON)
		}
	}

	if err := os.WriteFile(keys, []byte("one\ntwo,big\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if status, _, stderr := weirCommand(t, "doctor FILE", file); status != 2 || !strings.HasPrefix(stderr, keys+":2: ") {
		t.Errorf("status %d, printed %s", status, stderr)
	}
}
