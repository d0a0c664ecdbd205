//go:build linux

package serve

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// A shell runs the manual's commands in a folder, with the test binary as weir.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, limits string) *shell {
	self, err := os.Executable()
	must(t, err)
	bin := t.TempDir()
	must(t, os.Symlink(self, filepath.Join(bin, "weir")))
	return &shell{t, filepath.Dir(save(t, limits)), []string{"WEIR_TEST_AS_COMMAND=1", "GORACE=atexit_sleep_ms=0", "PATH=" + bin + ":" + os.Getenv("PATH")}}
}

func (s *shell) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *shell) run(script string) string {
	s.t.Helper()
	var complaints strings.Builder
	cmd := s.command(script)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, &complaints)
	}
	return string(out)
}

var anyOrigin = regexp.MustCompile(`https?://[^/\s]+`)

// serve runs a line that starts weir serve, but before app and on a free port.
func (s *shell) serve(line, app string) (_ *process, url string) {
	line = anyOrigin.ReplaceAllLiteralString(strings.TrimRight(line, " &\n"), app)
	p := launch(s.t, s.command("exec env "+line+" -addr :0"), syscall.SIGKILL)
	return p, "http://" + p.await(`serving" addr=(\S+)`)[1]
}

func matches(t *testing.T, what, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("%s is\n%s\nwant %s", what, got, pattern)
	}
}

func TestTheManualSellsAModelServer(t *testing.T) {
	startsPrograms(t)
	program(t, "curl", "curl")
	program(t, "openssl", "openssl")
	blocks := fromManual(t, "models.md", "sh")
	equal(t, "the number of blocks", len(blocks), 5)
	makeKey, ask, topUp := blocks[0], blocks[3], blocks[4]
	for name, startServe := range map[string]string{"Ollama": blocks[1], "a provider": blocks[2]} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := newShell(t, fromManual(t, "models.md", "yaml")[0])
			sh.env = append(sh.env, "OPENAI_API_KEY="+password, "KEY="+strings.TrimSpace(sh.run(makeKey+"echo $KEY")))
			p, url := sh.serve(startServe, startApp(t, func(w http.ResponseWriter, r *http.Request) {
				equal(t, "the provider's key was sent", r.Header.Get("Authorization") == "Bearer "+password, name == "a provider")
				standIn(w, r)
			}))
			matches(t, "the answer", sh.run(anyOrigin.ReplaceAllLiteralString(ask, url)), "1234567812345678")
			for range 2 { // the same id
				matches(t, "the usage", sh.run(anyOrigin.ReplaceAllLiteralString(topUp, url)),
					`(?s)\nann,tokens,.*,400,6000000\n.*"name":"tokens".*"limit":6000000,"used":400,"remaining":5999600`)
			}
			equal(t, "a warning", regexp.MustCompile(".*(WARN|ERROR).*").FindString(p.said()), "")
		})
	}
}

func TestTheManualSellsCredit(t *testing.T) {
	startsPrograms(t)
	sh := newShell(t, fromManual(t, "models.md", "yaml")[1])
	writeFile(t, filepath.Join(sh.dir, "keys.txt"), "sk-ann customer=ann\nsk-ann-2 customer=ann")
	_, url := sh.serve("weir serve -upstream http://app limits.yaml", startApp(t, standIn))
	asks := func(key, model string) int {
		res := send(t, "127.0.0.1", http.MethodPost, url+chat, `{"model":"`+model+`"}`, "X-Api-Key: "+key)
		summary(t, res)
		return res.StatusCode
	}
	equal(t, "the status with no credit", asks("sk-ann", "big-model"), 429)
	sh.run("weir grant limits.yaml credit ann 1000000")
	eventually(t, "the refusal to be forgotten", func() bool { return asks("sk-ann", "big-model") == 200 })
	for range 19 {
		equal(t, "the status with some", asks("sk-ann", "big-model"), 200)
	}
	equal(t, "past the model's throttle", asks("sk-ann-2", "BIG-model:latest"), 429)
	equal(t, "for another model", asks("sk-ann-2", "small-model"), 200)
	equal(t, "for one with no price", asks("sk-ann", "other"), 400)
	matches(t, "the usage", sh.run("weir usage limits.yaml"), fmt.Sprintf(`\nann,credit,.*,%d,1000000\n`, 20*5106+139))
}

func TestTheMakersSDKs(t *testing.T) {
	startsPrograms(t)
	node := program(t, "node", "nodejs")
	if _, err := os.Stat("testdata/clients/node_modules"); err != nil {
		lacks(t, "the SDKs are missing; install them with: npm install --prefix cmd/internal/serve/testdata/clients")
	}
	sh := newShell(t, strings.Replace(fromManual(t, "models.md", "yaml")[0], "usage_path: /v1/usage\n", "", 1))
	const whole = "1234567812345678"
	var keys, want string
	used := map[string]int{}
	for api, cancelled := range map[string]int{"chat": 12, "responses": 12, "anthropic": 73} {
		for _, c := range []struct {
			kind, prints string
			used         int
		}{
			{"whole", whole, 400}, {"streamed", whole, 400}, {"cancelled", whole[:8], cancelled},
			{"spent", "RateLimitError insufficient_quota", 6_000_000}, {"unknown", "AuthenticationError invalid_api_key", 0},
		} {
			name := api + "-" + c.kind
			if want += name + " " + c.prints + "\n"; c.kind != "unknown" {
				keys, used[name] = keys+"sk-"+name+" customer="+name+"\n", c.used
			}
		}
	}
	writeFile(t, filepath.Join(sh.dir, "keys.txt"), keys)
	p, url := sh.serve("weir serve -upstream http://app limits.yaml", startApp(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), "-spent") {
			w.Header().Set("Weir-Meter", "tokens=3000000")
		}
		standIn(w, r)
	}))

	// An SDK that obeyed a spent month's Retry-After would never exit.
	clients := exec.Command(node, "testdata/clients/clients.mjs", url)
	clients.Env = []string{}
	ran := launch(t, clients, syscall.SIGKILL)
	ran.awaitExit(0)
	for line := range strings.Lines(want) {
		matches(t, "what the SDKs got", ran.said(), "(?m)^"+line)
	}
	p.signal(syscall.SIGTERM)
	p.awaitExit(0)
	usage := sh.run("weir usage limits.yaml")
	for name, n := range used {
		matches(t, "the usage", usage, fmt.Sprintf(`\n%s,tokens,.*,%d,5000000\n`, name, n))
	}
}
