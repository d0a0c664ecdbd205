package install_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	version = "v0.1.0"
	command = "cmd/weir"
)

// A module is a published library, with a program in testdata under its name.
type module struct {
	name     string
	siblings []string // what `go get` must also name at an untagged commit
	prints   string
}

var (
	onCore  = []string{"negotiate", "core"}
	modules = []module{
		{"negotiate", nil, "application/json"},
		{"core", []string{"negotiate"}, "true false"},
		{"nethttp", onCore, "200 429"},
		{"chi", []string{"negotiate", "core", "nethttp"}, "200 429"},
		{"gin", onCore, "200 429"},
		{"echo", onCore, "200 429"},
		{"echov5", onCore, "200 429"},
		{"redis", onCore, "shared: true"},
		{"prometheus", onCore, "keys: 1"},
		{"admin", onCore, "200 true"},
		{"config", onCore, "5/min"},
		{"sql", onCore, "PostgreSQL true"},
		{"fiber", onCore, "200 429"},
		{"grpc", onCore, "OK ResourceExhausted"},
	}
)

// published returns the names of the libraries and of the command's module, sorted.
func published() []string {
	names := []string{"cmd"}
	for _, m := range modules {
		names = append(names, m.name)
	}
	slices.Sort(names)
	return names
}

func TestEveryPublishedModuleIsListed(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(checkout, "*", "go.mod"))
	want := append(published(), "examples", "internal")
	var got []string
	for _, file := range files {
		got = append(got, filepath.Base(filepath.Dir(file)))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the checkout has the modules %q, and this test knows %q", got, want)
	}
}

func TestInstall(t *testing.T) {
	repo := newRepo(t)

	t.Run("git at an untagged commit", func(t *testing.T) {
		for _, m := range modules {
			t.Run(m.name, func(t *testing.T) {
				t.Parallel()
				m.try(t, repo, at("main", append(slices.Clone(m.siblings), m.name)...))
			})
		}
	})

	t.Run("proxy at a version", func(t *testing.T) {
		asMaintainer(t, repo).run(t, "bash", "scripts/release", version)
		zips := t.TempDir()
		repo.with("GOMODCACHE="+zips).run(t, "go", append([]string{"mod", "download"}, at(version, published()...)...)...)
		user := repo.in(t.TempDir()).with("GOPROXY="+proxyOf(zips)+","+otherModules(t), "GONOPROXY=none", "GOVCS=*:off")

		for _, m := range modules {
			t.Run(m.name, func(t *testing.T) {
				t.Parallel()
				m.try(t, user, at(version, m.name))
			})
		}
		t.Run("commands", func(t *testing.T) {
			t.Parallel()
			weir := install(t, user, at(version, command)[0])
			tryDoctor(t, weir)
			tryServe(t, weir)
		})

		// Here go.sum alone vouches for the siblings, so a wrong or missing checksum fails.
		t.Run("checksums", func(t *testing.T) {
			repo.run(t, "git", "checkout", "core/"+version)
			for _, name := range published() {
				user.in(filepath.Join(repo.dir, name)).run(t, "go", "list", "-deps", "./...")
			}
		})
	})
}

func at(version string, names ...string) (queries []string) {
	for _, name := range names {
		queries = append(queries, repoPath+"/"+name+"@"+version)
	}
	return queries
}

// try does what a new user would: one `go get` in a new module, then `go run`.
func (m module) try(t *testing.T, sh shell, queries []string) {
	sh = sh.in(t.TempDir())
	if err := os.CopyFS(sh.dir, os.DirFS(filepath.Join("testdata", m.name))); err != nil {
		t.Fatal(err)
	}
	sh.run(t, "go", "mod", "init", "example.com/app")
	sh.run(t, "go", append([]string{"get"}, queries...)...)
	if got := sh.run(t, "go", "run", "."); got != m.prints {
		t.Errorf("the program printed %q, want %q", got, m.prints)
	}

	graph := sh.run(t, "go", "mod", "graph")
	for path, users := range map[string][]string{
		"github.com/gin-gonic/gin":            {"gin"},
		"github.com/gofiber/fiber":            {"fiber"},
		"google.golang.org/grpc":              {"grpc"},
		"modernc.org/sqlite":                  nil,
		"github.com/jackc/pgx":                nil,
		"github.com/go-chi/chi":               {"chi"},
		"github.com/labstack/echo":            {"echo", "echov5"},
		"github.com/prometheus/client_golang": {"prometheus"},
		"github.com/redis/go-redis":           {"redis"},
	} {
		if got, want := strings.Contains(graph, path), slices.Contains(users, m.name); got != want {
			t.Errorf("the module graph holds %s: %t, want %t", path, got, want)
		}
	}
	const xsync = "github.com/puzpuzpuz/xsync/v3"
	if want, ok := map[string]string{"negotiate": "", "core": xsync, "sql": xsync}[m.name]; ok {
		all := strings.Fields(sh.run(t, "go", "list", "-m", "-f", "{{if not .Main}}{{.Path}}{{end}}", "all"))
		outside := slices.DeleteFunc(all, func(path string) bool { return strings.HasPrefix(path, repoPath+"/") })
		if got := strings.Join(outside, " "); got != want {
			t.Errorf("outside dependencies are %q, want %q", got, want)
		}
	}
}
