//go:build unix

package browser

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A folder is where programs run, as a user who is not root, since PostgreSQL insists.
type folder struct {
	t     *testing.T
	path  string
	owner *syscall.Credential // nil for this process's user
}

func newFolder(t *testing.T) folder {
	path, err := os.MkdirTemp("", "weir") // TempDir's parent is closed to other users
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(path) })
	f := folder{t: t, path: path}
	if os.Geteuid() == 0 {
		const nobody = 65534
		f.owner = &syscall.Credential{Uid: nobody, Gid: nobody}
		must(t, os.Chown(path, nobody, nobody))
	}
	return f
}

func (f folder) save(name, content string) {
	path := filepath.Join(f.path, name)
	must(f.t, os.WriteFile(path+".new", []byte(content), 0o644))
	must(f.t, os.Rename(path+".new", path))
}

// A program runs until its test ends.
type program struct {
	t   *testing.T
	log string // the path of its output
}

func (f folder) start(env []string, path string, args ...string) program {
	log, err := os.CreateTemp(f.path, "log")
	must(f.t, err)
	defer log.Close()
	cmd := exec.CommandContext(f.t.Context(), path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = f.path, append([]string{"PATH=" + os.Getenv("PATH")}, env...), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: f.owner}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
	must(f.t, cmd.Start())
	f.t.Cleanup(func() { _ = cmd.Wait() })
	return program{f.t, log.Name()}
}

func (p program) output() string {
	text, err := os.ReadFile(p.log)
	must(p.t, err)
	return string(text)
}

// await returns the submatches of a pattern, once the output has it.
func (p program) await(pattern string) []string {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if found := regexp.MustCompile(pattern).FindStringSubmatch(p.output()); found != nil {
			return found
		}
	}
	p.t.Fatalf("no %s in %s", pattern, p.output())
	return nil
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func (f folder) startPostgres() (url string) {
	port := freePort(f.t)
	f.start(nil, testenv.Program(f.t, "initdb"), "-D", "data", "-U", "weir", "-A", "trust", "--no-locale", "--no-sync").await("Success")
	f.start(nil, testenv.Program(f.t, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F").await("ready to accept")
	return "postgres://weir@127.0.0.1:" + port + "/postgres?sslmode=disable"
}

const nginxServer = `server {
	listen 127.0.0.1:%s ssl;
	ssl_certificate tls.pem;
	ssl_certificate_key tls.pem;
	location /support/ { proxy_pass %s; }
}`

// startNginx serves a page over TLS, under a prefix that it strips. The client trusts it.
func (f folder) startNginx(page string) (url string, client *http.Client) {
	lender := httptest.NewTLSServer(nil)
	f.t.Cleanup(lender.Close)
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(f.t, err)
	f.save("tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	port := freePort(f.t)
	f.save("nginx.conf", fmt.Sprintf(testenv.NginxMain, fmt.Sprintf(nginxServer, port, page)))
	f.start(nil, testenv.Program(f.t, "nginx"), "-p", f.path, "-c", "nginx.conf").await("getrlimit") // it is listening by then
	return "https://127.0.0.1:" + port + "/support/", lender.Client()
}
