//go:build go1.25

package weirconfig_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	weirconfig "github.com/weir/weir/config"
)

// watching runs fn on fake time, half a second out of step with the polls. The
// bubble fails the test if Watch outlives its context.
func watching(t *testing.T, path string, fn func(*testing.T, *service)) {
	synctest.Test(t, func(t *testing.T) {
		s := startAt(t, path, weirconfig.Code{})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go s.Watch(ctx)
		time.Sleep(time.Second / 2)
		fn(t, s)
	})
}

func limitOf(rate string) string { return "limiters:\n  a:\n    rate: " + rate + "\n" }

func TestWatchFollowsWritesAndRenames(t *testing.T) {
	watching(t, save(t, limitOf("1/s")), func(t *testing.T, s *service) {
		write(t, s.path, limitOf("2/s"))
		time.Sleep(2 * time.Second)
		equal(t, "the rate after a write", s.rate("a"), "2/s")

		check(t, os.Rename(s.path, s.path+"~"))
		time.Sleep(time.Second)
		write(t, s.path+".tmp", limitOf("3/s"))
		check(t, os.Rename(s.path+".tmp", s.path))
		time.Sleep(time.Minute)
		equal(t, "the rate after a rename", s.rate("a"), "3/s")
		equal(t, "reloads logged", s.log.count("were reloaded"), 2)
		equal(t, "errors logged", s.log.count("level=ERROR"), 0)
	})
}

func TestWatchFollowsAConfigMap(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "limits.yaml")
	if err := os.Symlink(filepath.Join("..data", "limits.yaml"), path); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	publish := func(t *testing.T, version, rate string) {
		check(t, os.Mkdir(filepath.Join(dir, version), 0o700))
		write(t, filepath.Join(dir, version, "limits.yaml"), limitOf(rate))
		check(t, os.Symlink(version, filepath.Join(dir, "..data_tmp")))
		check(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	}
	publish(t, "..v1", "1/s")
	watching(t, path, func(t *testing.T, s *service) {
		publish(t, "..v2", "2/s")
		check(t, os.RemoveAll(filepath.Join(dir, "..v1")))
		time.Sleep(2 * time.Second)
		equal(t, "the rate", s.rate("a"), "2/s")
	})
}

func TestWatchWaitsForASlowWriter(t *testing.T) {
	watching(t, save(t, limitOf("1/s")), func(t *testing.T, s *service) {
		var written string
		for line := range strings.Lines(limitOf("2/s") + "    key: user\n    shadow: true\n") {
			written += line
			write(t, s.path, written)
			time.Sleep(time.Second)
			equal(t, "the rate during the write", s.rate("a"), "1/s")
		}
		time.Sleep(time.Second)
		equal(t, "shadow after the write", s.limiter("a").Status().Shadow, true)
		equal(t, "lines logged", s.log.count("\n"), 1)
	})
}

func TestWatchLogsEachBadFileOnce(t *testing.T) {
	watching(t, save(t, limitOf("1/s")), func(t *testing.T, s *service) {
		for i, spoil := range []func(){
			func() { write(t, s.path, limitOf("often")) },
			func() { write(t, s.path, "") },
			func() { check(t, os.Remove(s.path)) },
			func() { // the same mistake, made again
				write(t, s.path, limitOf("1/s"))
				time.Sleep(time.Minute)
				check(t, os.Remove(s.path))
			},
		} {
			spoil()
			time.Sleep(time.Minute)
			equal(t, "errors logged", s.log.count("level=ERROR"), i+1)
			equal(t, "the rate", s.rate("a"), "1/s")
		}
		write(t, s.path, limitOf("2/s"))
		time.Sleep(2 * time.Second)
		equal(t, "the rate once mended", s.rate("a"), "2/s")
	})
}

func TestWatchFollowsAKeysFile(t *testing.T) {
	// The change is beyond the part that each poll reads.
	padding := strings.Repeat("#"+strings.Repeat(" ", 1022)+"\n", 1100)
	path, keysPath := saveKeyed(t, keyed, "key-1\n")
	watching(t, path, func(t *testing.T, s *service) {
		for i, keys := range []string{"key-2\n", padding + "key-3\n", padding + "key-4\n\n"} {
			write(t, keysPath, keys)
			time.Sleep(3 * time.Second)
			equal(t, "reloads logged", s.log.count("were reloaded"), i+1)
		}
		equal(t, "admitted", s.admits("api", "made-up", "key-3", "key-4"), "[2 0 2]")

		write(t, s.path, strings.Replace(keyed, "keys.txt", "keys.new", 1))
		time.Sleep(time.Minute)
		equal(t, "errors logged while the new keys file is missing", s.log.count("level=ERROR"), 1)
		write(t, filepath.Join(filepath.Dir(path), "keys.new"), "key-5 big\n")
		time.Sleep(2 * time.Second)
		equal(t, "admitted once it is there", s.admits("api", "key-5"), "[5]")
	})
}

func TestWatchFollowsAKeysFileWhileTheFileIsBad(t *testing.T) {
	path, keysPath := saveKeyed(t, keyed, "key-1\n")
	watching(t, path, func(t *testing.T, s *service) {
		write(t, s.path, "limiters: [")
		time.Sleep(time.Minute)
		write(t, keysPath, "key-1 suspended\nkey-2 big\n")
		time.Sleep(2 * time.Second)
		equal(t, "admitted", s.admits("api", "key-1", "key-2"), "[0 5]")
		time.Sleep(time.Minute)
		equal(t, "reloads logged", s.log.count("the keys were reloaded"), 1)
		equal(t, "the file is still refused", s.ReloadError() != nil, true)
	})
}
