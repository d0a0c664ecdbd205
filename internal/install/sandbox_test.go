package install_test

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testenv"
)

const (
	repoPath = "github.com/weir/weir"
	checkout = "../.."
)

// A shell runs commands in one directory and environment.
type shell struct {
	dir string
	env []string
}

func (s shell) in(dir string) shell { return shell{dir, s.env} }

func (s shell) with(env ...string) shell { return shell{s.dir, slices.Concat(s.env, env)} }

// try returns a command's output, and what it wrote to stderr.
func (s shell) try(name string, args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &out, &errOut
	cmd.Env = append(cmd.Environ(), s.env...)
	err = cmd.Run()
	return strings.TrimSpace(out.String()), errOut.String(), err
}

func (s shell) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	stdout, stderr, err := s.try(name, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s\n%s", name, strings.Join(args, " "), err, stdout, stderr)
	}
	return stdout
}

// newRepo commits a copy of the working tree to a scratch repository. In the
// shell that it returns, that repository stands in for the public one.
func newRepo(t *testing.T) shell {
	t.Helper()
	testenv.Program(t, "git")
	testenv.Program(t, "bash")
	if _, err := os.Stat(filepath.Join(checkout, ".git")); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs a git clone of Weir")
	}

	repo := shell{dir: t.TempDir(), env: []string{
		"GIT_CONFIG_GLOBAL=" + filepath.Join(t.TempDir(), "gitconfig"), "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GOMODCACHE=" + t.TempDir(), "GOPROXY=" + otherModules(t), "GOSUMDB=off", "GOWORK=off", "GOTOOLCHAIN=local",
		"GOPRIVATE=" + repoPath, "GONOPROXY=" + repoPath, "GOVCS=private:git,public:off",
		// Without -trimpath, each new module cache would miss the build cache.
		// The other flags shorten the first run, which has to fill it.
		"GOFLAGS=-modcacherw -trimpath -buildvcs=false -ldflags=-s '-gcflags=all=-N -l -dwarf=false'", "CGO_ENABLED=0",
	}}
	files := shell{dir: checkout}.run(t, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for name := range strings.SplitSeq(strings.TrimSuffix(files, "\x00"), "\x00") {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted, but not yet in a commit
		}
		if err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(repo.dir, name), string(content))
	}
	repo.run(t, "git", "config", "--global", "url."+fileURL(repo.dir)+".insteadOf", "https://"+repoPath)
	repo.run(t, "git", "config", "--global", "user.name", "test")
	repo.run(t, "git", "config", "--global", "user.email", "test@invalid")
	repo.run(t, "git", "init", "--initial-branch=main")
	commit(t, repo)
	return repo
}

// asMaintainer returns the shell for scripts/release. It builds for this platform alone, since
// each other one takes minutes. The user's own module cache saves unpacking SQLite again.
func asMaintainer(t *testing.T, repo shell) shell {
	t.Helper()
	repo = repo.with("PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH)
	for _, name := range []string{"GOMODCACHE", "GOPROXY", "GOSUMDB"} {
		repo = repo.with(name + "=" + shell{}.run(t, "go", "env", name))
	}
	return repo
}

// otherModules returns a GOPROXY of the user's module cache and then the
// user's proxies, without "direct".
func otherModules(t *testing.T) string {
	t.Helper()
	cache, configured, _ := strings.Cut(shell{}.run(t, "go", "env", "GOMODCACHE", "GOPROXY"), "\n")
	proxies := strings.FieldsFunc(configured, func(r rune) bool { return r == ',' || r == '|' })
	proxies = slices.DeleteFunc(proxies, func(p string) bool { return p == "direct" })
	return strings.Join(append([]string{proxyOf(cache)}, proxies...), ",")
}

// proxyOf returns the URL at which a module cache is a file proxy.
func proxyOf(cache string) string { return fileURL(filepath.Join(cache, "cache", "download")) }

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func write(t *testing.T, name, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func commit(t *testing.T, repo shell) {
	t.Helper()
	repo.run(t, "git", "add", "--all")
	repo.run(t, "git", "commit", "--allow-empty", "--message", "Work")
}
