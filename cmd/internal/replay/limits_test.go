package replay_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const ann, bob, proxy = "192.0.2.1", "192.0.2.2", "10.0.0.1"

func TestWhoIsRefused(t *testing.T) {
	keys := save(t, "small\nlarge big\n")
	signedIn := func(peer, user string) string { return strings.Replace(gets(1, peer, 0), "- -", "- "+user, 1) }
	for _, c := range []struct {
		name, limits, flags, log string
		refusals, warnings       string
	}{
		{name: "a window follows the log's clock", flags: "-rate 2/min",
			log: gets(2, ann, 0) + gets(1, ann, 59) + gets(3, ann, 60), refusals: "rate ip:192.0.2.1=2"},
		{name: "lines are put in order first", flags: "-rate 1/min",
			log: gets(1, ann, 300) + gets(1, ann, 240) + gets(1, ann, 0) + gets(1, ann, 120)},
		{name: "the most refused comes first", flags: "-rate 1/min",
			log: gets(2, ann, 0) + gets(3, bob, 0), refusals: "rate ip:192.0.2.2=2, rate ip:192.0.2.1=1"},
		{name: "IPv6 is by network", flags: "-rate 1/min",
			log: gets(1, "2001:db8::1", 0) + gets(1, "2001:db8::2", 0) + gets(1, "2001:db8:1::1", 0), refusals: "rate ip:2001:db8::/64=1"},
		{name: "a mapped address is IPv4", flags: "-rate 1/min", log: gets(1, ann, 0) + gets(1, "::ffff:"+ann, 0), refusals: "rate ip:192.0.2.1=1"},
		{name: "host names are clients", flags: "-rate 1/min",
			log: gets(1, "a.example.com", 0) + gets(2, "b.example.com", 0), refusals: "rate host:b.example.com=1"},
		{name: "a unix socket has no address", flags: "-rate 1/min", log: gets(2, "unix:", 0), refusals: "rate ip:none=1"},
		{name: "a calendar resets at its midnight", limits: "limiters: {a: {rate: 1/calendar day in +11:00}}",
			log: gets(2, ann, 3599) + gets(1, ann, 3600), refusals: "a ip:192.0.2.1=1"},
		{name: "a block lasts", limits: "limiters: {a: {rate: 1/min, block_for: 1h}}",
			log: gets(2, ann, 0) + gets(1, ann, 3599) + gets(1, ann, 3600), refusals: "a ip:192.0.2.1=2"},
		{name: "count_only sees the status", limits: "limiters: {a: {rate: 2/min, count_only: 401}}",
			log: gets(3, ann, 0) + strings.Repeat(line(bob, 0, "POST /", "401 1"), 3), refusals: "a ip:192.0.2.2=1"},
		{name: "routes apply in any spelling, at their cost",
			limits: `{limiters: {a: {rate: 10/min}}, routes: {"POST /chat": [{limiter: a, cost: 6}]}}`,
			log: line(ann, 0, "POST /chat?x", "200 1") + line(ann, 0, "GET /chat", "200 1") + line(ann, 0, "POST //%63hat", "200 1") +
				line(ann, 0, "POST http://shop.test/chat", "200 1") + line(ann, 0, "POST /%zz", "400 1"), refusals: "a ip:192.0.2.1=2"},
		{name: "a route may have a host", limits: `{limiters: {a: {rate: 1/min}, b: {rate: 1/min}}, routes: {shop.test/: [a], other.test/: [b]}}`,
			log: caddy(2, ann, ""), refusals: "a ip:192.0.2.1=1"},
		{name: "a refusal costs the other limiters nothing", limits: "limiters: {a: {rate: 1/min}, all: {rate: 2/min, key: global}}",
			log: gets(5, ann, 0) + gets(1, bob, 0), refusals: "a ip:192.0.2.1=4"},
		{name: "a shadow tells what it would do", limits: "limiters: {a: {rate: 1/min, shadow: true}}", log: gets(2, ann, 0), refusals: "a ip:192.0.2.1=1"},
		{name: "a user is the log's", limits: "limiters: {a: {rate: 1/min, key: user}}",
			log: signedIn(ann, "eve") + signedIn(bob, "eve") + signedIn(bob, "joe"), refusals: "a user:eve=1"},
		{name: "keys have their plans", limits: fmt.Sprintf("limiters: {a: {rate: 1/min, key: bearer, keys_file: %q, plans: {big: 3/min}}}", keys),
			log:      caddy(3, ann, `"Authorization":["Bearer small"]`) + caddy(4, bob, `"Authorization":["Bearer large"]`),
			refusals: "a header:ip:192.0.2.1=2, a header:ip:192.0.2.2=1"},
		{name: "a key may be the host", limits: `limiters: {a: {rate: 1/min, key: "header:host"}}`,
			log: caddy(1, ann, "") + caddy(1, bob, ""), refusals: "a header:ip:192.0.2.2=1"},

		{name: "a proxy dominates", flags: "-rate 9/min", log: gets(10, proxy, 0), refusals: "rate ip:10.0.0.1=1", warnings: "address-dominates"},
		{name: "half is not dominant", log: gets(10, ann, 0) + gets(10, bob, 0)},
		{name: "X-Forwarded-For is not believed unasked", flags: "-rate 1/min",
			log: forwarded(1, proxy, ann) + forwarded(1, proxy, bob), refusals: "rate ip:10.0.0.1=1", warnings: "forwarded-ignored"},
		{name: "it is counted from the right", flags: "-rate 1/min -trusted-proxies 1",
			log: forwarded(1, proxy, "1.1.1.1, "+ann) + forwarded(1, proxy, "2.2.2.2, "+ann) + forwarded(1, proxy, bob), refusals: "rate ip:192.0.2.1=1"},
		{name: "it may be missing", flags: "-trusted-proxies 1", log: gets(1, proxy, 0), warnings: "forwarded-missing"},
		{name: "Traefik logs it as the peer", flags: "-rate 1/min", log: gets(2, "1.1.1.1, "+ann, 0), refusals: "rate ip:192.0.2.1=1"},
		{name: "the file's proxies apply", limits: "limiters: {a: {rate: 1/min, trusted_proxies: 2}}",
			log: forwarded(2, proxy, ann+", 10.0.0.2"), refusals: "a ip:192.0.2.1=1"},
		{name: "so does its header", limits: "limiters: {a: {rate: 1/min, trusted_proxies: 1, proxy_header: x-visitor}}",
			log: caddy(2, proxy, `"X-Visitor":["`+ann+`"]`), refusals: "a ip:192.0.2.1=1"},
		{name: "the flag outranks them", limits: "limiters: {a: {rate: 1/min, trusted_proxies: 1}}", flags: "-trusted-proxies 0",
			log: forwarded(1, ann, "1.1.1.1") + forwarded(1, ann, "2.2.2.2") + gets(2, ann, 0), refusals: "a ip:192.0.2.1=3"},
		{name: "the proxy's own log has exempt clients", limits: "limiters: {a: {rate: 1/min, trusted_proxies: 2, exempt: " + ann + "}}",
			log: gets(2, ann, 0) + gets(2, bob, 0), refusals: "a ip:192.0.2.2=1"},

		{name: "the log lacks a header", limits: "limiters: {a: {rate: 1/min, key: bearer}}", log: gets(2, ann, 0), refusals: "a ip:192.0.2.1=1", warnings: "key-missing"},
		{name: "a hidden header is nobody's key", limits: `limiters: {a: {rate: 1/min, key: "header:authorization"}}`,
			log: caddy(1, ann, `"Authorization":["REDACTED"]`) + caddy(1, bob, `"Authorization":["REDACTED"]`), warnings: "key-missing"},
		{name: "the log lacks a body", limits: `limiters: {a: {rate: 1/min, key: "field:email"}}`,
			log: line(ann, 0, "POST /", "200 1") + line(bob, 0, "POST /", "200 1"), warnings: "key-missing"},
		{name: "the keys are not in the file", limits: fmt.Sprintf("limiters: {a: {rate: 1/min, key: bearer, keys_file: %q, plans: {big: 3/min}}}", keys),
			log: caddy(1, ann, `"Authorization":["Bearer other"]`), warnings: "key-unknown"},
		{name: "a program's file loads", limits: `limiters: {a: {rate: 1/min, key: "custom:x", plans: {big: 3/min}, per_route: true, failure: closed}}`,
			log: gets(2, ann, 0), refusals: "a ip:192.0.2.1=1", warnings: "key-missing needs-program needs-program"},
		{name: "places and meters are unknown", limits: "limiters: {a: {rate: 1 in flight}, b: {rate: 5/min, meter: tokens}}",
			log: gets(3, ann, 0), warnings: "in-flight meter"},
		{name: "nobody waits in line", limits: "limiters: {a: {rate: 1/h, queue: {size: 5, wait: 2h}}}",
			log: gets(2, ann, 0), refusals: "a ip:192.0.2.1=1", warnings: "queue"},
		{name: "the server already had a limit", log: line(ann, 0, "GET /", "429 1"), warnings: "already-limited"},
		{name: "the limiter ran out of room", limits: "limiters: {a: {rate: 5/min, max_keys: 1}}",
			log: gets(1, ann, 0) + gets(1, bob, 0) + gets(1, proxy, 0), warnings: "keys-evicted"},
	} {
		t.Run(c.name, func(t *testing.T) {
			args := append(strings.Fields(c.flags), save(t, c.log))
			if c.limits != "" {
				args = append(args, "-limits", save(t, c.limits))
			}
			r := run(t, args...)
			equal(t, "refusals", r.refusals(), c.refusals)
			equal(t, "warnings", r.warnings(), c.warnings)
			equal(t, "warnings in the text", strings.Count(text(t, args...), "Warning:"), len(r.Warnings))
		})
	}
}

func TestALimitersPeaksAreWhatItWouldCharge(t *testing.T) {
	limits := save(t, `
limiters: {chat: {rate: 1000/min}, idle: {rate: 1/min}, login: {rate: 9/min, count_only: 401}}
routes: {/chat: [{limiter: chat, cost: 50}], /idle: [idle], /login: [login]}`)
	log := strings.Repeat(line(ann, 0, "POST /login", "200 1"), 7) + strings.Repeat(line(bob, 0, "POST /login", "401 1"), 3) +
		strings.Repeat(line(bob, 1, "POST /chat", "200 1"), 2)
	r := run(t, "-limits", limits, save(t, log))
	equal(t, "everyone's", r.Peaks[1].Max, 7)
	equal(t, "chat's", r.Limiters[0].Peaks[1].Max, 100)
	equal(t, "idle's", len(r.Limiters[1].Peaks), 0)
	equal(t, "login's", r.Limiters[2].Peaks[1].Max, 3)
	equal(t, "login's busiest", r.Limiters[2].Peaks[1].Busiest, "ip:"+bob)
}

func TestTheTimelineWidensToFit(t *testing.T) {
	for _, c := range []struct {
		bursts, gap, seconds, periods int
		start                         string
	}{{12, 60, 60, 12, "12:00"}, {13, 60, 600, 2, "12:00"}, {13, 600, 3600, 3, "12:00"}, {13, 3600, 86400, 2, "00:00"}, {20, 86400, 86400, 20, "00:00"}} {
		var log string
		for i := range c.bursts {
			log += gets(2, ann, i*c.gap)
		}
		timeline := run(t, "-rate", "1/s", save(t, strings.ReplaceAll(log, "+0000", "+0545"))).Limiters[0].Timeline
		sum := 0
		for _, p := range timeline {
			sum += p.Refused
		}
		equal(t, "refusals, periods and seconds", [3]int{sum, len(timeline), timeline[0].Seconds}, [3]int{c.bursts, c.periods, c.seconds})
		equal(t, "start", timeline[0].Start.Format("15:04 -0700"), c.start+" +0545")
	}
}

func TestStandardInputIsMergedWithFiles(t *testing.T) {
	stdin, err := os.Open(save(t, gets(1, ann, 0)+gets(1, ann, 9000)))
	check(t, err)
	defer stdin.Close()
	defer func(usual *os.File) { os.Stdin = usual }(os.Stdin)
	os.Stdin = stdin
	equal(t, "refusals", run(t, "-rate", "1/min", "-", save(t, gets(1, ann, 1)+gets(1, ann, 9001))).refusals(), "rate ip:192.0.2.1=2")
}

func TestMistakesNameTheirCause(t *testing.T) {
	log := save(t, gets(1, ann, 0))
	for want, args := range map[string][]string{
		"needs an access log":          {},
		"not both":                     {"-rate", "1/s", "-limits", log, log},
		"the flag is given twice":      {"-rate", "1/s", "-rate", "2/s", log},
		`-rate: rate "fast"`:           {"-rate", "fast", log},
		"-rate: ":                      {"-rate", "", log},
		`-trusted-proxies "-1"`:        {"-trusted-proxies", "-1", log},
		`-trusted-proxies "65"`:        {"-trusted-proxies", "65", log},
		`-trusted-proxies "10.0.0.1"`:  {"-trusted-proxies", "10.0.0.1", log},
		`:1: limiter "a": unknown key`: {"-limits", save(t, "limiters: {a: {rat: 1/s}}"), log},
		`gone\x1b.log: `:               {"gone\x1b.log"},
		"is a directory":               {t.TempDir()},
		"the log is given twice":       {log, log},
		"the log is empty":             {save(t, "\n")},
		"Caddy's and Traefik's JSON":   {save(t, "one\ntwo\n"+gets(1, ann, 0))},
	} {
		if stdout, stderr, status := weir(args...); status != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%q: exit status %d with %q and %q, want 2 with %q", args, status, stdout, stderr, want)
		}
	}
}
