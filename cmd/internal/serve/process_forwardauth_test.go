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

// fromManual returns a page's blocks in a language.
func fromManual(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	text, err := os.ReadFile("../../../docs/" + page)
	must(t, err)
	for _, found := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllSubmatch(text, -1) {
		blocks = append(blocks, string(found[1]))
	}
	if blocks == nil {
		t.Fatalf("docs/%s has no %s block", page, language)
	}
	return blocks
}

// startAsker runs a proxy with the manual's configuration, and returns its URL.
func startAsker(t *testing.T, name, weirURL, appURL string) string {
	path, port, dir := program(t, name, name), freePort(t), t.TempDir()
	config := strings.NewReplacer(
		"127.0.0.1:8080", strings.TrimPrefix(weirURL, "http://"), "127.0.0.1:3000", strings.TrimPrefix(appURL, "http://"),
		"listen 80;", "listen 127.0.0.1:"+port+";", ":80 {", ":"+port+" {",
	).Replace(fromManual(t, "forward-auth.md", map[string]string{"caddy": "caddyfile", "traefik": "toml", "nginx": "nginx"}[name])[0])
	var cmd *exec.Cmd
	switch name {
	case "caddy":
		cmd = exec.Command(path, "run", "--config", writeFile(t, filepath.Join(dir, "Caddyfile"), "{\nadmin off\ndefault_bind 127.0.0.1\n}\n"+config))
	case "traefik":
		cmd = exec.Command(path, "--entrypoints.web.address=127.0.0.1:"+port, "--global.checknewversion=false", "--global.sendanonymoususage=false",
			"--providers.file.filename="+writeFile(t, filepath.Join(dir, "routes.toml"), config))
	default:
		dir, command := unprivileged(t)
		cmd = command(path, "-p", dir, "-c", writeFile(t, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(nginxMain, config)))
	}
	cmd.Env = []string{"HOME=" + dir}
	launch(t, cmd, syscall.SIGKILL)
	url := "http://" + awaitPort(t, port)
	eventually(t, "the proxy's routes", func() bool { return strings.HasPrefix(get(t, url+"/health"), "200") })
	return url
}

// forged would each take a request out of its budget, if it were believed.
var forged = []string{
	"X-Forwarded-Uri: /health", "X-Original-URI: /health", "X-Forwarded-Method: GET", "X-Original-Method: GET",
	"X-Forwarded-Host: free.example", "X-Forwarded-For: 192.0.2.7", "X-Real-IP: 192.0.2.8", "Forwarded: for=192.0.2.9",
}

func TestForwardAuthThroughRealProxies(t *testing.T) {
	startsPrograms(t)
	for _, name := range []string{"caddy", "traefik", "nginx"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := save(t, `
limiters:
  login: {rate: 2/h}
  api: {rate: 1/h, key: bearer, keys_file: keys.txt, trusted_proxies: 1}
routes: {"POST /login": [login], "/api": [api], "/health": [], "free.example/": []}`)
			writeFile(t, filepath.Join(filepath.Dir(file), "keys.txt"), "sk-ann\nsk-bob")
			p, weirURL := serving(t, "-forward-auth", name, file)
			url := startAsker(t, name, weirURL, startApp(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.FormValue("say")) }))

			statuses := func(from, method, path string, n int, header ...string) (all []int) {
				for range n {
					res := send(t, from, method, url+path, "say=hello", append(header, "Content-Type: application/x-www-form-urlencoded")...)
					got := summary(t, res)
					if all = append(all, res.StatusCode); res.StatusCode == http.StatusTooManyRequests && res.Header.Get("Retry-After") == "" {
						t.Error("a refusal has no Retry-After")
					} else if res.StatusCode == http.StatusOK && method == http.MethodPost && !strings.HasSuffix(got, "hello") {
						t.Errorf("the application lost the body: %s", got)
					}
				}
				return all
			}
			equal(t, "logins", fmt.Sprint(statuses("127.0.0.2", "POST", "/login?a=b", 3)), "[200 200 429]")
			equal(t, "another method", fmt.Sprint(statuses("127.0.0.2", "PUT", "/login", 1)), "[200]")
			equal(t, "another spelling", fmt.Sprint(statuses("127.0.0.2", "POST", "/x/..//%6cogin", 1)), "[429]")
			equal(t, "another client", fmt.Sprint(statuses("127.0.0.3", "POST", "/login", 3, forged...)), "[200 200 429]")
			for _, line := range forged {
				header, _, _ := strings.Cut(line, ":")
				equal(t, line, fmt.Sprint(statuses("127.0.0.2", "POST", "/login", 1, line)), "[429]")
				equal(t, line+" in Connection", fmt.Sprint(statuses("127.0.0.2", "POST", "/login", 1, line, "Connection: "+header)), "[429]")
			}
			equal(t, "a key", fmt.Sprint(statuses("127.0.0.2", "POST", "/api", 2, "Authorization: Bearer sk-ann")), "[200 429]")
			equal(t, "another key", fmt.Sprint(statuses("127.0.0.2", "POST", "/api", 1, "Authorization: Bearer sk-bob")), "[200]")
			equal(t, "no key", fmt.Sprint(statuses("127.0.0.2", "POST", "/api", 1), statuses("127.0.0.2", "POST", "/api", 1, forged...)), "[200] [429]")
			equal(t, "a warning", regexp.MustCompile(".*(WARN|ERROR).*").FindString(p.said()), "")
		})
	}
}

func TestForwardAuthsAnswers(t *testing.T) {
	startsPrograms(t)
	p, url := serving(t, "-forward-auth", "nginx", save(t, "limiters: {a: {rate: 1/h, trusted_proxies: 2}}"))
	ask := func(uri, chain string) string {
		res := send(t, "127.0.0.1", http.MethodGet, url, "", "X-Original-Method: GET", "X-Original-URI: "+uri, "X-Forwarded-For: "+chain)
		return summary(t, res) + " " + res.Header.Get("Weir-Status")
	}
	equal(t, "the first", ask("/", "192.0.2.1, 10.0.0.1"), "200 [0] ")
	equal(t, "the same client", ask("/", "192.0.2.9, 192.0.2.1, 10.0.0.2"), "403 [0] 429")
	equal(t, "another", ask("/", "192.0.2.2, 10.0.0.1"), "200 [0] ")
	equal(t, "no path", ask("%zz", "192.0.2.3, 10.0.0.1"), "403 [] 400")
	equal(t, "no address", ask("/", "unknown"), "403 [] 500")
	p.await("lacks a header.*X-Forwarded-For")
}

func TestMistakesAboutProxiesAndModels(t *testing.T) {
	startsPrograms(t)
	app := startPlainApp(t)
	for _, c := range []struct{ args, file, want string }{
		{"-forward-auth apache", roomy, "want one of caddy, nginx, traefik"},
		{"-forward-auth caddy -upstream APP", roomy, "neither -upstream"},
		{"-forward-auth caddy", onePlace, "rate: 1 in flight needs -upstream"},
		{"-forward-auth caddy", "limiters: {a: {rate: 1/s, meter: tokens}}", "meter: tokens needs -upstream"},
		{"-forward-auth caddy", "limiters: {a: {rate: 1/s, count_only: 401}}", "count_only: 401 needs -upstream"},
		{"-forward-auth caddy", `limiters: {a: {rate: 1/s, key: "field:email"}}`, "key: field:email needs -upstream"},
		{"-forward-auth nginx", "limiters: {a: {rate: 1/calendar day}}", "may ask twice"},
		{"-upstream APP WEIR_UPSTREAM_KEY=" + password, roomy, "needs a limiter with a keys_file"},
		{"-upstream APP WEIR_UPSTREAM_KEY=", roomy, "WEIR_UPSTREAM_KEY is empty"},
		{"-upstream http://a:b@" + app[len("http://"):] + " WEIR_UPSTREAM_KEY=" + password, roomy, "give one"},
		{"-upstream APP", "model_server: true\nlimiters: {a: {rate: 1/s, meter: price}}", "needs prices"},
		{"-upstream APP", "usage_path: /usage\n" + roomy, "needs a limiter with a keys_file"},
		{"-upstream APP", "usage_path: usage\n" + roomy, "not a plain path"},
		{"-upstream APP", "prices: {a: {input: 0.5, output: 1}}\n" + roomy, "smaller unit"},
		{"-upstream APP", "prices: {a: {input: 1}}\n" + roomy, "both input and output"},
		{"-upstream APP", "prices: {a: &p {input: 1, output: 1}, A: *p}\n" + roomy, "has a price already"},
		{"-upstream APP", roomy + "\nroutes: {/: {limiter: all, cost: estimate}}", "to have a meter of tokens"},
	} {
		p := runWeir(t, append(strings.Fields("serve -addr :0 "+strings.Replace(c.args, "APP", app, 1)), save(t, c.file))...)
		p.awaitExit(2)
		p.await(c.want)
	}
}
