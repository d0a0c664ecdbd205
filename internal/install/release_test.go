package install_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// release runs the script, and checks what it made.
func release(t *testing.T, repo shell) {
	remote := repo.in(t.TempDir())
	remote.run(t, "git", "init", "--bare")
	repo.run(t, "git", "remote", "add", "origin", remote.dir)
	before := repo.run(t, "git", "rev-parse", "HEAD")

	out := repo.run(t, "bash", "scripts/release", version)

	var tags []string
	for _, name := range published() {
		tags = append(tags, name+"/"+version)
		mod := repo.run(t, "git", "show", "core/"+version+":"+name+"/go.mod")
		if strings.Contains(mod, "=>") || strings.Contains(mod, "v0.0.0-00010101") {
			t.Errorf("%s is released in its development form:\n%s", name, mod)
		}
	}
	slices.Sort(tags)
	if got := strings.Fields(repo.run(t, "git", "tag", "--points-at", "main^")); !slices.Equal(got, tags) {
		t.Errorf("the commit before main has the tags %q, want %q", got, tags)
	}
	if left := repo.run(t, "git", "diff", before, "main") + repo.run(t, "git", "status", "--porcelain"); left != "" {
		t.Errorf("main is not as it was:\n%s", left)
	}
	if pushed := remote.run(t, "git", "for-each-ref"); pushed != "" {
		t.Errorf("the script pushed:\n%s", pushed)
	}

	dist := filepath.Join(repo.dir, "dist", version)
	binary := "weir-" + runtime.GOOS + "-" + runtime.GOARCH
	tryServe(t, filepath.Join(dist, binary))
	for name, want := range map[string]string{
		"SHA256SUMS":   fmt.Sprintf("%x  %s\n", sha256.Sum256(read(t, filepath.Join(dist, binary))), binary),
		"LICENSES.txt": "==== github.com/redis/go-redis/v9: LICENSE",
	} {
		if !strings.Contains(string(read(t, filepath.Join(dist, name))), want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}

	repo.run(t, "bash", "-c", out[strings.LastIndex(out, "\n")+1:])
	if got := strings.Fields(remote.run(t, "git", "tag", "--merged", "main")); !slices.Equal(got, tags) {
		t.Errorf("the printed command pushed the tags %q, want %q", got, tags)
	}
}

func checkRefusals(t *testing.T, repo shell) {
	refuses := func(t *testing.T, cause string, args ...string) {
		t.Helper()
		refs := repo.run(t, "git", "for-each-ref")
		_, stderr, err := repo.try("bash", append([]string{"scripts/release"}, args...)...)
		if err == nil || !strings.Contains(stderr, cause) {
			t.Errorf("release %q: got %v and %q, want a failure that says %q", args, err, stderr, cause)
		}
		if repo.run(t, "git", "for-each-ref") != refs {
			t.Errorf("release %q changed a branch or a tag", args)
		}
	}
	t.Run("refuses a bad version", func(t *testing.T) {
		refuses(t, "usage")
		for _, bad := range []string{"", "0.2.0", "v0.2", "v0.02.0", "v0.2.0+build", "v0.2.0-", "v0.2.0-rc.01", "v0.2.0 "} {
			refuses(t, "is not a version", bad)
		}
		refuses(t, "end in /v2", "v2.0.0")
		refuses(t, "end in /v10", "v10.0.0")
		refuses(t, "already tagged", version)
		refuses(t, "older than "+version, version+"-rc.1")
	})
	t.Run("refuses a dirty tree", func(t *testing.T) {
		for _, name := range []string{"core/untracked.go", "LICENSE"} {
			write(t, filepath.Join(repo.dir, name), "changed")
			refuses(t, name, "v0.2.0")
			if err := os.Remove(filepath.Join(repo.dir, name)); err != nil {
				t.Fatal(err)
			}
		}
		repo.run(t, "git", "checkout", "LICENSE")
	})
	t.Run("refuses a detached HEAD", func(t *testing.T) {
		repo.run(t, "git", "checkout", "--detach")
		refuses(t, "detached", "v0.2.0")
		repo.run(t, "git", "checkout", "main")
	})
	t.Run("refuses a replace of another module", func(t *testing.T) {
		repo.run(t, "go", "mod", "edit", "-replace", "github.com/puzpuzpuz/xsync/v3=../xsync", "core/go.mod")
		commit(t, repo)
		refuses(t, "core/go.mod has a replace directive", "v0.2.0")
	})
}
