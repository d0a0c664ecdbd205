//go:build linux

package serve

import (
	"crypto/tls"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFlagGivenTwiceStopsTheStart(t *testing.T) {
	startsPrograms(t)
	app, file := startPlainApp(t), save(t, "limiters: {all: {rate: 1/s}}")
	for flag, values := range map[string][2]string{
		"-upstream": {app, "http://user:" + password + "@" + app[len("http://"):]},
		"-addr":     {":0", ":0"},
		"-admin":    {":0", ":0"},
		"-store":    {"", "sqlite:" + filepath.Join(t.TempDir(), "weir.db")},
	} {
		args := []string{"serve", flag, values[0], file, flag + "=" + values[1]}
		for other, value := range map[string]string{"-upstream": app, "-addr": ":0"} {
			if other != flag {
				args = append(args, other, value)
			}
		}
		p := runWeir(t, args...)
		p.awaitExit(2)
		p.await(flag + " is given twice")
	}
}

func TestARedisThatCanNeverBeTheStoreStopsTheStart(t *testing.T) {
	startsPrograms(t)
	start := func(config string, args ...string) string {
		port := freePort(t)
		dir, command := unprivileged(t)
		path := writeFile(t, filepath.Join(dir, "config"), "bind 127.0.0.1\nport "+port+"\nrequirepass "+password+"\n"+config)
		must(t, syscall.Chmod(path, 0o666)) // a Sentinel rewrites it
		launch(t, command(program(t, "redis-server", "redis-server"), append([]string{path}, args...)...), syscall.SIGKILL)
		return awaitPort(t, port)
	}
	app, primary, sentinel := startPlainApp(t), startRedis(t), start("", "--sentinel")
	follow := "masterauth " + password + "\nreplicaof 127.0.0.1 " + primary[len("127.0.0.1:"):]
	replica := start(follow + "\nuser narrow on >" + password + " ~* +evalsha")
	lender, _ := startTLS(t, nil)
	secure := startLink(t, primary, &tls.Config{Certificates: lender.TLS.Certificates}).addr
	const plain = "redis://:" + password + "@"
	for name, c := range map[string]struct{ store, cause string }{
		"Sentinel":                 {plain + sentinel, "Sentinel"},
		"Sentinel with a database": {plain + sentinel + "/1", "Sentinel"},
		"replica":                  {plain + replica + "?protocol=2", "replica"},
		"replica with few rights":  {"redis://narrow:" + password + "@" + replica, "replica"},
		"plain text to TLS":        {plain + secure, "write rediss://"},
		"TLS to plain text":        {"rediss://:" + password + "@" + primary + "?dial_timeout=200ms&max_retries=-1", "does not speak TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			p := runWeir(t, "serve", "-addr", ":0", "-upstream", app, "-store", c.store, save(t, "limiters: {all: {rate: 1/s}}"))
			p.awaitExit(2)
			p.await("-store: .*" + c.cause)
		})
	}
}
