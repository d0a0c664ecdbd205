package replay_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/cmd/internal/cli"
	"github.com/weir/weir/cmd/internal/replay"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// line is one in the common format, some seconds after noon. The end starts with its status.
func line(peer string, seconds int, request, end string) string {
	at := noon.Add(time.Duration(seconds) * time.Second)
	return fmt.Sprintf("%s - - [%s] \"%s HTTP/1.1\" %s\n", peer, at.Format("02/Jan/2006:15:04:05 -0700"), request, end)
}

func gets(n int, peer string, seconds int) string {
	return strings.Repeat(line(peer, seconds, "GET /", "200 1"), n)
}

func forwarded(n int, peer, chain string) string {
	return strings.Repeat(line(peer, 0, "GET /", `200 1 "-" "curl" "`+chain+`"`), n)
}

// caddy is a line of Caddy's, with the members of its object of headers.
func caddy(n int, peer, headers string) string {
	const format = `{"ts":%d,"request":{"remote_ip":%q,"method":"GET","host":"shop.test","uri":"/","headers":{%s}},"status":200}` + "\n"
	return strings.Repeat(fmt.Sprintf(format, noon.Unix(), peer, headers), n)
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func weir(args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = cli.Main(append([]string{"replay"}, args...), &out, &errs, replay.Command)
	return out.String(), errs.String(), status
}

func text(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, status := weir(args...)
	if status != 0 || stderr != "" {
		t.Fatalf("exit status %d, with %q", status, stderr)
	}
	return stdout
}

type result struct {
	Lines, Skipped, Messages, Requests, Refused, Clients int

	Peaks    []peaks
	Limiters []struct {
		Name                       string
		Requests, Refused, Clients int
		ClientsRefused             int `json:"clients_refused"`
		MostRefused                []struct {
			Client   string
			Refused  int
			LastFrom string `json:"last_from"`
		} `json:"most_refused"`
		Timeline []struct {
			Start            time.Time
			Seconds, Refused int
		}
		Peaks []peaks
	}
	Warnings []struct{ Code string }
}

type peaks struct {
	Seconds, P50, P99, Max int
	Busiest                string
	Suggested              struct {
		Rate           string
		ClientsRefused int `json:"clients_refused"`
	}
}

func run(t *testing.T, args ...string) (r result) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text(t, append(args, "-json")...)), &r))
	return r
}

// refusals lists who was refused, as in "api ip:192.0.2.1=3".
func (r result) refusals() string {
	var all []string
	for _, l := range r.Limiters {
		for _, c := range l.MostRefused {
			name, _, _ := strings.Cut(c.Client, "#") // a mask differs from run to run
			all = append(all, fmt.Sprintf("%s %s%s=%d", l.Name, name, c.LastFrom, c.Refused))
		}
	}
	return strings.Join(all, ", ")
}

func (r result) warnings() string {
	var codes []string
	for _, w := range r.Warnings {
		codes = append(codes, w.Code)
	}
	return strings.Join(codes, " ")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
