package weirconfig_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
)

const sold = `defaults: {keys_file: keys.txt}
limiters:
  keys: {rate: 2/min, key: api_key}
  api: {rate: 3/calendar month, plans: {pro: "9/min, 5/calendar month in Europe/Berlin"}, key: customer}
`

const customers = `sk-ann
sk-acme-1 pro customer=acme from=2026-01-15
sk-acme-2 pro customer=acme from=2026-01-15
sk-acme-3 suspended customer=acme
sk-gone suspended customer=gone
`

func selling(t *testing.T, content, keys string, options ...weir.Option) *service {
	path, _ := saveKeyed(t, content, keys)
	return startAt(t, path, weirconfig.Code{Defaults: append(options, weir.WithStore(new(weirtest.Store)))})
}

func digestOf(key string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(key))) }

func TestAnAPIKeyHasOneBudgetInAnyHeader(t *testing.T) {
	s := start(t, "limiters: {a: {rate: 4/min, key: bearer, anonymous: deny}}", weirconfig.Code{})
	equal(t, "the status under bearer", serve(s.limiter("a"), request("Authorization", "Bearer k"), 200).Code, 200)
	check(t, s.reload("limiters: {a: {rate: 4/min, key: api_key, anonymous: deny}}"))
	var got []int
	for _, headers := range [][]string{
		{"Authorization", "Bearer k", "X-Api-Key", "other"}, {"X-Api-Key", "k", "X-Api-Key", "other"}, {},
		{"X-Api-Key", "k", "Authorization", "Basic eDp5"}, {"X-Goog-Api-Key", "k"}, {"Authorization", "bearer k", "X-Api-Key", "k"}, {"X-Api-Key", "k"},
	} {
		got = append(got, serve(s.limiter("a"), request(headers...), 200).Code)
	}
	equal(t, "the statuses", fmt.Sprint(got), "[401 401 401 200 200 200 429]")
	equal(t, "the key's headers", fmt.Sprint(s.KeyHeaders()), "[X-Api-Key X-Goog-Api-Key]")
}

func TestACustomersKeysShareABudget(t *testing.T) {
	var charged []string
	s := selling(t, sold, customers, weir.WithOnCharge(func(_ context.Context, c weir.Charge) { charged = append(charged, c.Client) }))
	equal(t, "admitted", s.admits("api", "sk-acme-3", "acme", "sk-acme-1", "sk-acme-2", "sk-ann", "sk-gone"), "[0 0 5 0 3 0]")
	equal(t, "who was charged", charged[0]+" "+charged[5], "acme "+digestOf("sk-ann"))
	equal(t, "admitted by key", s.admits("keys", "sk-acme-1", "sk-acme-2", "sk-acme-3"), "[2 2 0]")
	equal(t, "a stranger's status", serve(s.limiter("api"), request("X-Api-Key", "acme"), 200).Code, http.StatusUnauthorized)

	for _, id := range []string{"acme", "sk-acme-2"} {
		usage, err := s.limiter("api").Client(id).Usage(t.Context())
		check(t, err)
		equal(t, "used", usage.Rates[1].Used, 5)
		equal(t, "the quota", usage.Rates[1].Rate.String(), "5/calendar month from 2026-01-15T00:00:00 in Europe/Berlin")
	}
	check(t, s.limiter("api").Client("acme").Grant(t.Context(), 2, ""))
	equal(t, "admitted after a grant", s.admits("api", "sk-acme-2"), "[2]")
	equal(t, "findings", len(s.limiter("api").Doctor()), 0)
}

func TestASuspendedKeyIsDeniedUnlessThePlanIsDefined(t *testing.T) {
	path, _ := saveKeyed(t, `defaults: {keys_file: keys.txt, key: customer}
limiters:
  looked-up: {rate: 1/min}
  planned: {rate: 1/min, plans: {pro: 4/min}}
  lenient: {rate: 5/min, plans: {suspended: 2/min}}
`, "a pro customer=acme\nb pro customer=acme\nb suspended\n")
	s := startAt(t, path, weirconfig.Code{
		Plan: func(weir.Request) string { return "pro" },
		Limiters: map[string][]weir.Option{"looked-up": {weir.WithRateLookup(func(context.Context, string) (weir.Rate, error) {
			return weir.Window(3, time.Minute), nil
		}, time.Hour)}},
	})
	for limiter, want := range map[string]string{"looked-up": "[0 3]", "planned": "[0 4]", "lenient": "[2 3]"} {
		equal(t, "admitted by "+limiter, s.admits(limiter, "b", "a"), want)
	}
}

func TestAListGivesABudgetToEachCombination(t *testing.T) {
	path, _ := saveKeyed(t, `limiters:
  models: {rate: 1/min, plans: {pro: 2/min}, key: [customer, model], keys_file: keys.txt}
  pairs: {rate: 1/min, key: ["header:a", "header:b", ip]}
`, customers)
	s := startAt(t, path, weirconfig.Code{Proxy: &weirconfig.Proxy{Model: func(r weir.Request) string { return r.Header.Get("Model") }}})
	var got []int
	for _, c := range [][2]string{
		{"sk-acme-1", "big"}, {"sk-acme-2", "BIG"}, {"sk-acme-2", "small"}, {"sk-acme-1", ""}, {"sk-ann", "big"}, {"sk-acme-3", "new"}, {"x", "one"}, {"y", "two"},
	} {
		got = append(got, admitted(s.limiter("models"), request("X-Api-Key", c[0], "Model", c[1])))
	}
	equal(t, "admitted by model", fmt.Sprint(got), "[2 0 2 2 1 0 1 0]")

	got = nil
	for _, c := range [][3]string{{"x", "yz", "1"}, {"xy", "z", "1"}, {"x", "yz", "2"}, {"x", "yz", "1"}} {
		r := request("A", c[0], "B", c[1])
		r.RemoteAddr = "192.0.2." + c[2] + ":1"
		got = append(got, admitted(s.limiter("pairs"), r))
	}
	equal(t, "admitted by pair", fmt.Sprint(got), "[1 1 1 0]")
	wantError(t, s.limiter("models").Client("acme").Reset(t.Context()), "cannot reach")
}

func describe(r weirconfig.Roster) (text string) {
	for c := range r.Customers() {
		text += fmt.Sprintf("%.11v|%s|%s\n", c, c.Plan, c.ID)
	}
	return text
}

func TestARosterListsAndFindsCustomers(t *testing.T) {
	rosters := selling(t, sold, customers+digestOf("hidden")+"\n").Rosters()
	byKey, byCustomer := rosters[0], rosters[1]
	nameless := fmt.Sprintf("%.11s||sk-ann\n%.11s||\n", digestOf("sk-ann"), digestOf("hidden"))
	equal(t, "the customers", describe(byCustomer), "acme|pro|acme\ngone|suspended|gone\n"+nameless)
	equal(t, "the keys", describe(byKey), "acme|pro|sk-acme-1\nacme|pro|sk-acme-2\nacme|suspended|sk-acme-3\ngone|suspended|sk-gone\n"+nameless)

	for typed, id := range map[string]string{" acme ": "acme", "sk-acme-3": "acme", digestOf("sk-ann"): "sk-ann", "hidden": "hidden"} {
		c, err := byCustomer.Find(typed)
		check(t, err)
		equal(t, "the id of "+typed, c.ID, id)
	}
	_, err := byCustomer.Find("sk-made-up")
	wantError(t, err, "no such customer or key")
	_, err = byKey.Find("acme")
	wantError(t, err, "a budget of its own")
}

func TestTermsAsPeopleTypeThem(t *testing.T) {
	for line, want := range map[string]string{
		"k pro customer=acme from=2026-01-15":                 "acme pro 2026-01-15T00:00:00",
		"k\tFROM=2026-01-15t09:30\tCustomer=O'Brien pro#note": "O'Brien pro 2026-01-15T09:30:00",
		`k customer="Müller & Co #2" from=2026-01-15 9:30:05`: "Müller & Co #2  2026-01-15T09:30:05",
		"k customer=a=b from=2026-01-31 # from=never":         "a=b  2026-01-31T00:00:00",
	} {
		c, err := selling(t, sold, line).Rosters()[1].Find("k")
		check(t, err)
		_, from, _ := strings.Cut(c.Rate().String(), " from ")
		equal(t, line, c.Name+" "+c.Plan+" "+from[:19], want)
	}
}

func TestBadTermsAreNamedButNotQuoted(t *testing.T) {
	for line, want := range map[string]string{
		"secret customer=acme":                     "also on line 1, with another plan",
		"secret pro customer=acme from=2026-01-16": "also on line 1, with another from=",
		"secret-1 pro customer=other":              "also on line 1, with another customer=",
		"secret from=01/02/2026":                   "not a date",
		"secret from=2026-02-30":                   "not a date",
		"secret from=2026-01-15T00:00:00Z":         "takes no zone",
		"secret customer=":                         "needs a value",
		"secret customer = b":                      "no space beside",
		"secret customer=b customer=c":             "given twice",
		"secret customer=Acme Inc":                 `customer="NAME"`,
		"secret customer=b#2":                      `customer="NAME"`,
		"secret customer=b, from=2026-01-15":       "has a comma",
		`secret customer="b`:                       "closing quotation mark",
		"secret customer=b\x1b[2J":                 "printable",
		"secret customer=secret-1":                 "is the key on line 1",
		"secret custmer=b":                         "[customer=NAME]",
		"secret suspend":                           `did you mean "suspended"?`,
	} {
		path, keysPath := saveKeyed(t, sold, "secret-1 pro customer=acme\n"+line+"\n")
		_, err := weirconfig.Load(path, everything())
		if wantError(t, err, want); err != nil && (!strings.HasPrefix(err.Error(), keysPath+":2: ") || strings.Contains(err.Error(), "secret")) {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestKeysAndPlansMayHaveEqualsSigns(t *testing.T) {
	s := selling(t, "limiters: {api: {rate: 1/min, plans: {tier=2: 2/min, customer=big: 3/min}, key: bearer, keys_file: keys.txt, anonymous: deny}}",
		"YWJj==\ncustomer=acme tier=2\nfrom=x customer=big\n")
	equal(t, "admitted", s.admits("api", "YWJj==", "customer=acme", "from=x", "YWJj"), "[1 2 3 0]")
}

func TestAMistakeElsewhereHoldsUpNoRevocation(t *testing.T) {
	const two = "defaults: {rate: 1/min, key: bearer, anonymous: deny}\nlimiters:\n  a: {keys_file: keys.txt}\n  b: {keys_file: more.txt}\n"
	for name, spoil := range map[string]func(path, more string){
		"bad YAML":          func(path, _ string) { write(t, path, "limiters: [") },
		"no YAML":           func(path, _ string) { check(t, os.Remove(path)) },
		"another keys file": func(_, more string) { write(t, more, "other no-such-plan\n") },
	} {
		path, keysPath := saveKeyed(t, two, "kept\nrevoked\n")
		more := filepath.Join(filepath.Dir(path), "more.txt")
		write(t, more, "other\n")
		s := startAt(t, path, weirconfig.Code{})
		spoil(path, more)
		write(t, keysPath, "kept\n")
		equal(t, name+" is an error", s.Reload() != nil, true)
		equal(t, "admitted beside "+name, s.admits("a", "kept", "revoked")+s.admits("b", "other"), "[1 0][1]")
	}
}
