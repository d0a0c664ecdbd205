package install_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const version = "v0.1.0"

var (
	onCore = []string{"negotiate", "core"}
	// libraries has the siblings that `go get` must also name for each, at an untagged commit.
	libraries = map[string][]string{
		"negotiate": nil, "core": {"negotiate"}, "chi": {"negotiate", "core", "nethttp"},
		"nethttp": onCore, "gin": onCore, "echo": onCore, "echov5": onCore, "fiber": onCore, "grpc": onCore,
		"redis": onCore, "sql": onCore, "prometheus": onCore, "admin": onCore, "config": onCore,
	}
)

// published returns the names of the libraries and of the command's module, sorted.
func published() []string {
	names := append(slices.Collect(maps.Keys(libraries)), "cmd")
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
		for name, siblings := range libraries {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				newProgram(t, repo, name, at("main", append(slices.Clone(siblings), name)...)...).run(t, "go", "list", "-deps", ".")
			})
		}
	})

	release(t, asMaintainer(t, repo))
	zips := t.TempDir()
	repo.with("GOMODCACHE="+zips).run(t, "go", append([]string{"mod", "download"}, at(version, published()...)...)...)
	user := repo.in(t.TempDir()).with("GOPROXY="+proxyOf(zips)+","+otherModules(t), "GONOPROXY=none", "GOVCS=*:off")

	t.Run("proxy at a version", func(t *testing.T) {
		for name := range libraries {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				// The workspace may raise a dependency. Here each is at the version that users get.
				program := newProgram(t, user, name, "-t", at(version, name)[0])
				program.run(t, "go", "test", "-vet=off", "-run=^Example", repoPath+"/"+name)
				checkDependencies(t, program, name)
			})
		}
		t.Run("cmd", func(t *testing.T) {
			t.Parallel()
			bin := t.TempDir()
			user.with("GOBIN="+bin).run(t, "go", "install", at(version, "cmd/weir")[0])
			tryServe(t, filepath.Join(bin, "weir"))
			user.run(t, filepath.Join(bin, "weir"), "doctor", "-h")
			user.run(t, filepath.Join(bin, "weir"), "schema")
		})
	})

	// Here go.sum alone vouches for the siblings, so a wrong or missing checksum fails.
	repo.run(t, "git", "checkout", "core/"+version)
	for _, name := range published() {
		user.in(filepath.Join(repo.dir, name)).run(t, "go", "list", "-deps", "./...")
	}
	repo.run(t, "git", "checkout", "main")
	checkRefusals(t, asMaintainer(t, repo))
}

func at(version string, names ...string) (queries []string) {
	for _, name := range names {
		queries = append(queries, repoPath+"/"+name+"@"+version)
	}
	return queries
}

// newProgram does what a new user would: one `go get`, in a new module that imports a library.
func newProgram(t *testing.T, sh shell, name string, args ...string) shell {
	sh = sh.in(t.TempDir())
	write(t, filepath.Join(sh.dir, "app.go"), fmt.Sprintf("package app\nimport _ %q\n", repoPath+"/"+name))
	sh.run(t, "go", "mod", "init", "example.com/app")
	sh.run(t, "go", append([]string{"get"}, args...)...)
	return sh
}

func checkDependencies(t *testing.T, sh shell, name string) {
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
		if got, want := strings.Contains(graph, path), slices.Contains(users, name); got != want {
			t.Errorf("the module graph holds %s: %t, want %t", path, got, want)
		}
	}
	const xsync = "github.com/puzpuzpuz/xsync/v3"
	if want, ok := map[string]string{"negotiate": "", "core": xsync, "sql": xsync}[name]; ok {
		all := strings.Fields(sh.run(t, "go", "list", "-m", "-f", "{{if not .Main}}{{.Path}}{{end}}", "all"))
		outside := slices.DeleteFunc(all, func(path string) bool { return strings.HasPrefix(path, repoPath+"/") })
		if got := strings.Join(outside, " "); got != want {
			t.Errorf("outside dependencies are %q, want %q", got, want)
		}
	}
}
