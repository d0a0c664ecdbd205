//go:build linux

package serve

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/cmd/internal/accounts"
	"github.com/weir/weir/cmd/internal/cli"
)

// password is in every URL that can have one, and must be in no log.
const password = "sesame"

// TestMain lets the test binary stand in for the command, which saves building it.
func TestMain(m *testing.M) {
	if os.Getenv("WEIR_TEST_AS_COMMAND") != "" {
		os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr, Command, accounts.Usage, accounts.Grant))
	}
	os.Exit(m.Run())
}

func startsPrograms(t *testing.T) {
	if testing.Short() {
		t.Skip("starts other programs")
	}
	t.Parallel()
}

// A process runs until its test ends.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	output string // a file
	exited chan struct{}
}

func launch(t *testing.T, cmd *exec.Cmd, quit syscall.Signal) *process {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	must(t, cmd.Start())
	p := &process{t, cmd, output.Name(), make(chan struct{})}
	go func() { _ = cmd.Wait(); close(p.exited) }()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(quit)
		if <-p.exited; t.Failed() {
			t.Logf("%s said:\n%s", filepath.Base(cmd.Path), p.said())
		}
	})
	return p
}

func (p *process) said() string {
	text, _ := os.ReadFile(p.output)
	return string(text)
}

func (p *process) await(pattern string) (found []string) {
	p.t.Helper()
	eventually(p.t, pattern, func() bool {
		found = regexp.MustCompile(pattern).FindStringSubmatch(p.said())
		return found != nil
	})
	return found
}

func (p *process) signal(s syscall.Signal) { must(p.t, p.cmd.Process.Signal(s)) }

func (p *process) awaitExit(status int) {
	p.t.Helper()
	select {
	case <-p.exited:
		equal(p.t, "the exit status", p.cmd.ProcessState.ExitCode(), status)
	case <-time.After(patience):
		p.t.Fatal("it has not exited")
	}
}

// runWeir runs the command. Arguments such as NAME=value are its environment.
func runWeir(t *testing.T, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self)
	cmd.Env = []string{"WEIR_TEST_AS_COMMAND=1", "GORACE=atexit_sleep_ms=0"}
	for _, arg := range args {
		if regexp.MustCompile(`^\w+=`).MatchString(arg) {
			cmd.Env = append(cmd.Env, arg)
		} else {
			cmd.Args = append(cmd.Args, arg)
		}
	}
	p := launch(t, cmd, syscall.SIGKILL)
	t.Cleanup(func() {
		if found := regexp.MustCompile(password + "|panic|DATA RACE").FindString(p.said()); found != "" {
			t.Errorf("the log holds %q", found)
		}
	})
	return p
}

// serving runs weir serve, and returns its URL too.
func serving(t *testing.T, args ...string) (*process, string) {
	t.Helper()
	p := runWeir(t, append([]string{"serve", "-addr", ":0"}, args...)...)
	return p, "http://" + p.await(`serving" addr=(\S+)`)[1]
}

// program finds one on PATH, or else where Debian's package puts it.
func program(t *testing.T, name, debianPackage string) string {
	t.Helper()
	postgres, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	for _, candidate := range append(postgres, name, "/usr/sbin/"+name) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	lacks(t, name+" is not on PATH; install it with: apt-get install "+debianPackage)
	return ""
}

// lacks skips a test for want of a program, or in CI fails it.
func lacks(t *testing.T, advice string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(advice)
	}
	t.Skip(advice)
}

// unprivileged returns a folder, and a maker of commands that run in it, never as root.
func unprivileged(t *testing.T) (dir string, command func(path string, args ...string) *exec.Cmd) {
	t.Helper()
	dir, err := os.MkdirTemp("", "weir") // TempDir's parent is closed to other users
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	var owner *syscall.Credential
	if os.Geteuid() == 0 {
		const nobody = 65534
		owner = &syscall.Credential{Uid: nobody, Gid: nobody}
		must(t, os.Chown(dir, nobody, nobody))
	}
	return dir, func(path string, args ...string) *exec.Cmd {
		cmd := exec.Command(path, args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func awaitPort(t *testing.T, port string) (addr string) {
	t.Helper()
	addr = "127.0.0.1:" + port
	eventually(t, "a listener on "+addr, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return addr
}

func startPlainApp(t *testing.T) string {
	return startApp(t, func(http.ResponseWriter, *http.Request) {})
}

// send makes a request from a loopback address, and leaves the body to be read.
func send(t *testing.T, from, method, url, body string, header ...string) *http.Response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	for _, line := range header {
		name, value, _ := strings.Cut(line, ": ")
		req.Header.Add(name, value)
	}
	req.Host = "shop.example"
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	client := http.Client{Timeout: patience, Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}
	res, err := client.Do(req)
	must(t, err)
	t.Cleanup(func() { res.Body.Close() })
	return res
}

// summary reads a response, as in "200 [99] hello", with what remains in brackets.
func summary(t *testing.T, res *http.Response) string {
	t.Helper()
	body, err := io.ReadAll(res.Body)
	must(t, errors.Join(err, res.Body.Close()))
	if res.StatusCode != http.StatusOK {
		body = nil
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", res.StatusCode, res.Header["X-Ratelimit-Remaining"], body))
}

func get(t *testing.T, url string) string {
	t.Helper()
	return summary(t, send(t, "127.0.0.1", http.MethodGet, url, ""))
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(content+"\n"), 0o644))
	return path
}
