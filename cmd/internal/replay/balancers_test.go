package replay_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestAFewPrivateAddressesAreTakenForALoadBalancer(t *testing.T) {
	for _, c := range []struct {
		peers string
		count int
		want  string
	}{
		{"10.0.%d.7", 3, "private-addresses"}, {"100.64.0.%d", 32, "private-addresses"}, {"fd00:%d::1", 4, "private-addresses"},
		{"10.0.%d.7", 33, ""}, {"192.0.2.%d", 3, ""}, {"10.0.%d.7", 1, "address-dominates"},
	} {
		log := gets(1, bob, 0)
		for i := range c.count {
			log += gets(10, fmt.Sprintf(c.peers, i), 0)
		}
		equal(t, fmt.Sprint(c), run(t, save(t, log)).warnings(), c.want)
	}
}

// askFiveTimes returns the log of a real server, once it has a line for each request.
func askFiveTimes(t *testing.T, command, config string) (log string) {
	if testing.Short() {
		t.Skip("it starts other programs")
	}
	t.Parallel()
	address, log := startServer(t, strings.Fields(command), config)
	for range 5 {
		response, err := http.Post("http://"+address+`/login?q="x"`, "", nil)
		check(t, err)
		response.Body.Close()
	}
	await(t, func() bool {
		content, _ := os.ReadFile(log)
		return bytes.Count(content, []byte("/login")) == 5
	})
	return log
}

func TestRefusalsByNginxAreNoticed(t *testing.T) {
	log := askFiveTimes(t, "nginx -p . -e stderr -c config", strings.NewReplacer(
		"server {", "limit_req_zone $binary_remote_addr zone=all:32k rate=1r/m; server {", "return 404;", "limit_req zone=all;").Replace(nginxConfig))
	equal(t, "a warning", strings.Contains(run(t, log).warnings(), "maybe-limited"), true)
}

func TestLogsThatHAProxyWrites(t *testing.T) {
	for _, c := range [][2]string{{"raw", "httplog"}, {"rfc3164", "httpslog"}, {"rfc5424", "httplog"}, {"raw", "httplog clf"}} {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			log := askFiveTimes(t, "haproxy -db -f config", "frontend web\n bind ADDRESS\n mode http\n timeout client 1m\n"+
				" log stdout format "+c[0]+" local0\n option "+c[1]+"\n capture request header Host len 32\n http-request return status 404\n")
			r := run(t, "-limits", save(t, `{limiters: {a: {rate: 2/h, count_only: 404}}, routes: {POST /login: [a]}}`), log)
			equal(t, "refusals and unreadable lines", fmt.Sprint(r.refusals(), " ", r.Skipped-r.Messages), "a ip:127.0.0.1=3 0")
		})
	}
}
