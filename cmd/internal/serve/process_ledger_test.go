//go:build linux

package serve

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// yearOf is a quota whose period does not end during a test.
func yearOf(limit int) string {
	return fmt.Sprintf("%d/calendar year from %s-01T00:00:00", limit, time.Now().AddDate(0, -6, 0).Format("2006-01"))
}

const allowance = 1_000_000

// tokenFile estimates 500 tokens. /left costs one, and shows the budget.
func tokenFile(t *testing.T) string {
	return save(t, `
limiters: {tokens: {rate: `+yearOf(allowance)+`, meter: tokens, trusted_proxies: 0}}
routes: {"/": [{limiter: tokens, cost: 500}], "/left": [tokens]}`)
}

// usedAfterRestart starts a successor, and returns what it finds spent.
func usedAfterRestart(t *testing.T, args ...string) int {
	t.Helper()
	_, url := serving(t, append(args, "-upstream", startPlainApp(t))...)
	left, err := strconv.Atoi(send(t, "127.0.0.1", http.MethodGet, url+"/left", "").Header.Get("X-Ratelimit-Remaining"))
	must(t, err)
	return allowance - 1 - left
}

// startStreams has n requests in progress, which report 10,000 tokens each once finish is called.
func startStreams(t *testing.T, n int, args ...string) (_ *process, finish func()) {
	release := make(chan struct{})
	p, url := serving(t, append(args, "-upstream", startApp(t, func(w http.ResponseWriter, r *http.Request) {
		if sendNow(w, "one"); hold(r, release) {
			w.Header().Set(http.TrailerPrefix+"Weir-Meter", "tokens=10000")
		}
	}))...)
	var streams []*http.Response
	for range n {
		streams = append(streams, send(t, "127.0.0.1", http.MethodGet, url, ""))
	}
	return p, func() {
		must(t, streams[0].Body.Close()) // one that has hung up is waited for too
		close(release)
		for _, res := range streams[1:] {
			_, err := io.ReadAll(res.Body)
			must(t, err)
		}
	}
}

func TestWithNoStoreAQuotaOutlivesARestart(t *testing.T) {
	startsPrograms(t)
	for store, want := range map[string]int{"": 500, "memory": 0} {
		file := tokenFile(t)
		p, url := serving(t, "-upstream", startPlainApp(t), "-store", store, file)
		get(t, url)
		p.signal(syscall.SIGKILL)
		<-p.exited
		equal(t, "what is used with -store "+store, usedAfterRestart(t, "-store", store, file), want)
		_, err := os.Stat(filepath.Join(filepath.Dir(file), "weir.db"))
		equal(t, "weir.db is there", err == nil, store == "")
		equal(t, "a warning", strings.Contains(p.said(), "WARN"), false)
	}
}

func TestOnlyAQuotaMakesTheDatabase(t *testing.T) {
	startsPrograms(t)
	file := save(t, "limiters: {tokens: {rate: 5/h}}")
	database := filepath.Join(filepath.Dir(file), "weir.db")
	p, url := serving(t, "-upstream", startPlainApp(t), file)
	_, err := os.Stat(database)
	equal(t, "weir.db is missing", os.IsNotExist(err), true)

	must(t, os.Mkdir(database, 0o700))
	writeFile(t, file, "limiters: {tokens: {rate: "+yearOf(allowance)+"}}")
	p.signal(syscall.SIGHUP)
	p.await("stay in force.*cannot be kept beside the file.*-store memory")
	equal(t, "the answer meanwhile", get(t, url), "200 [4]")

	must(t, os.Remove(database))
	p.signal(syscall.SIGHUP)
	p.await("were reloaded")
	get(t, url)
	equal(t, "what is used", usedAfterRestart(t, file), 1)
}

func TestAStopWaitsForStreams(t *testing.T) {
	startsPrograms(t)
	file := tokenFile(t)
	p, finish := startStreams(t, 4, file)
	p.signal(syscall.SIGTERM)
	p.await("finishing the requests.* drain=10m")
	finish()
	p.awaitExit(0)
	equal(t, "what is used", usedAfterRestart(t, file), 40_000)
}

func TestAStopWaitsOutAnOutage(t *testing.T) {
	startsPrograms(t)
	link := startLink(t, startRedis(t), nil)
	args := []string{"-store", "redis://:" + password + "@" + link.addr, tokenFile(t)}
	p, finish := startStreams(t, 10, args...)
	link.state.Store(cut)
	finish()
	p.signal(syscall.SIGTERM)
	p.await("waiting for the store")
	time.Sleep(usualTimeouts.settle + time.Second/2) // all that it would get beyond -drain
	link.state.Store(working)
	p.awaitExit(0)
	equal(t, "what is used", usedAfterRestart(t, args...), 100_000)
}

func TestWhatCouldNotBeSentCostsNoQuota(t *testing.T) {
	startsPrograms(t)
	// Its certificate is not trusted, so no request is ever sent.
	app, _ := startTLS(t, nil)
	for _, meter := range []string{"tokens", "unset"} {
		file := save(t, "limiters: {a: {rate: "+yearOf(allowance)+", meter: "+meter+"}}\nroutes: {/: {limiter: a, cost: 500}, /left: a}")
		p, url := serving(t, "-upstream", app.URL, file)
		for range 20 {
			equal(t, "the answer", get(t, url)[:3], "502")
		}
		p.signal(syscall.SIGTERM)
		p.awaitExit(0)
		equal(t, "what is used with meter: "+meter, usedAfterRestart(t, file), 0)
	}

	file := save(t, "limiters: {a: {rate: "+yearOf(allowance)+"}}")
	_, url := serving(t, file, "-upstream", startApp(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	equal(t, "the answers to requests that were sent", get(t, url)+get(t, url), "502 [999999]502 [999998]")
}

func TestAStopThatGivesUpSaysWhoOwesWhat(t *testing.T) {
	startsPrograms(t)
	link := startLink(t, startRedis(t), nil)
	p, finish := startStreams(t, 2, "-store", "redis://:"+password+"@"+link.addr, "-drain", "1s", tokenFile(t))
	link.state.Store(cut)
	finish()
	p.signal(syscall.SIGTERM)
	p.awaitExit(2)
	p.await(`127\.0\.0\.1.*19000`)
}

func TestFindingsAreForProductionAndNameNoGo(t *testing.T) {
	startsPrograms(t)
	p, url := serving(t, "-upstream", startPlainApp(t), save(t, `
limiters:
  a: {rate: 99/calendar day, key: bearer, meter: tokens, max_keys: 1}
  b: {rate: 99/h, trusted_proxies: 2, key: "field:email"}
  c: {rate: 99/h, trusted_proxies: 1}
  d: {rate: 99/h, trusted_networks: 10.0.0.0/8, max_keys: 1}`))
	for i := range 51 {
		summary(t, send(t, fmt.Sprint("127.0.0.", 1+i), http.MethodGet, url, "", "X-Forwarded-For: junk"))
	}
	for _, code := range strings.Fields("proxies-undeclared keys-unchecked calendar-unchecked proxy-ignored chain-short chain-junk " +
		"meter-silent field-never-found keys-evicted") {
		p.await("code=" + code)
	}
	equal(t, "Go in the log", regexp.MustCompile(`.*(weir\.[A-Z]|Code\.|\b(With|By)[A-Z]|Calendar).*`).FindString(p.said()), "")
}

func TestARefusedReloadShowsInTheMetrics(t *testing.T) {
	const whole = "limiters:\n  a:\n    rate: 9/h\n    meter: tokens"
	weir := start(t, whole, hello)
	for _, c := range []struct{ text, want string }{{strings.TrimSuffix(whole, "\n    meter: tokens"), "1"}, {whole, "0"}} {
		writeFile(t, weir.file, c.text)
		weir.reload <- syscall.SIGHUP
		eventually(t, "the metric to be "+c.want, func() bool {
			return strings.Contains(weir.get("http://"+weir.admin+"/metrics").body, "\nweir_reload_refused "+c.want)
		})
	}
}
