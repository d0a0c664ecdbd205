package accounts_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/cmd/internal/accounts"
	"github.com/weir/weir/cmd/internal/cli"
	"github.com/weir/weir/cmd/internal/stores"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

const limits = `defaults: {keys_file: keys.txt, key: customer}
limiters:
  requests: {rate: 60/min}
  tokens: {rate: 100/calendar year, plans: {pro: "9/s, 500/calendar year", prepaid: 0 total, staff: unlimited}}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func save(t *testing.T, content, keys string) (file string) {
	t.Setenv("WEIR_STORE", "")
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "keys.txt"), []byte(keys), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "limits.yaml"), []byte(content), 0o600))
	return filepath.Join(dir, "limits.yaml")
}

// run returns what a command printed on both outputs, which must hold no key.
func run(t *testing.T, status int, args ...string) string {
	t.Helper()
	var out strings.Builder
	if got := cli.Main(args, &out, &out, accounts.Usage, accounts.Grant); got != status || strings.Contains(out.String(), "sk-") {
		t.Fatalf("%q has status %d, want %d: %s", args, got, status, &out)
	}
	return out.String()
}

// spend charges "tokens" in the store that weir serve would use.
func spend(t *testing.T, file string, costs map[string]int) {
	silent := slog.New(slog.DiscardHandler)
	store, err := stores.OpenSQLite(t.Context(), stores.Beside(file), silent)
	must(t, err)
	defer store.Close()
	l, err := weirconfig.Load(file, weirconfig.Code{Logger: silent, Defaults: []weir.Option{weir.WithStore(store.Store), weir.WithStoreTimeout(time.Minute)}})
	must(t, err)
	for key, cost := range costs {
		must(t, l.Registry().MustSelect("tokens")[0].Header(key).Spend(t.Context(), cost))
	}
}

// year is a billing date whose year does not end during a test, and the bounds of a year from it.
func year(offset int) (from, period string) {
	now := time.Now().UTC()
	start := time.Date(now.Year(), now.Month()-6, 15, 0, 0, 0, 0, time.UTC)
	return " from=" + start.Format(time.DateOnly) + "\n", start.AddDate(offset, 0, 0).Format(time.RFC3339) + "," + start.AddDate(offset+1, 0, 0).Format(time.RFC3339)
}

func digestOf(key string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(key))) }

const header = "customer,limiter,plan,period_start,period_end,used,limit\n"

func TestUsageShowsWhatWasSpentAndGranted(t *testing.T) {
	from, period := year(0)
	keys := "sk-ann" + from + "sk-1 pro customer=acme" + from + digestOf("sk-2") + " pro customer=acme" + from +
		"sk-3 prepaid customer==1+1\nsk-4 staff customer=us\nsk-5 pro customer=\"x;=Bob, Inc\"" + from
	file := save(t, limits, keys)
	spend(t, file, map[string]int{"sk-ann": 1, "sk-1": 20, "sk-2": 3, "sk-5": 7})
	must(t, os.WriteFile(filepath.Join(filepath.Dir(file), "keys.txt"), []byte(keys+"sk-5 suspended\n"), 0o600))

	run(t, 0, "grant", file, "tokens", "=1+1", "1.5k")
	run(t, 0, "grant", file, "tokens", "sk-3", "-500")
	run(t, 0, "grant", file, "tokens", digestOf("sk-ann"), "5")
	for _, want := range []string{"Granted 50 to acme", "Nothing changed"} {
		equal(t, strings.HasPrefix(run(t, 0, "grant", "-id", "pay-1", file, "tokens", "acme", "50"), want), true)
	}
	equal(t, run(t, 0, "usage", file), header+"'=1+1,tokens,prepaid,,,0,1000\nacme,tokens,pro,"+period+",23,550\n"+
		`"x;=Bob, Inc",tokens,suspended,`+period+",7,0\n"+digestOf("sk-ann")+",tokens,,"+period+",1,105\n")

	var rows []map[string]any
	must(t, json.Unmarshal([]byte(run(t, 0, "usage", "-json", file)), &rows))
	equal(t, fmt.Sprint(len(rows), rows[0]), "4 map[customer:=1+1 limit:1000 limiter:tokens plan:prepaid used:0]")
}

func TestUsageAddsUpTheKeysOfACustomer(t *testing.T) {
	from, period := year(0)
	file := save(t, strings.Replace(limits, "key: customer", "key: bearer", 1), "sk-1 customer=acme"+from+"sk-2 customer=acme"+from+digestOf("sk-3")+from)
	spend(t, file, map[string]int{"sk-1": 20, "sk-2": 3, "sk-3": 9})
	rows, complaint, _ := strings.Cut(run(t, 1, "usage", file), "weir: ")
	equal(t, rows, header+"acme,tokens,,"+period+",23,200\n"+digestOf("sk-3")+",tokens,,"+period+",,\n")
	equal(t, strings.HasPrefix(complaint, "rows with no figures: 1."), true)
	equal(t, strings.HasSuffix(run(t, 0, "grant", file, "tokens", "sk-3", "1"), ": 9 used of 101\n"), true)
}

func TestUsageKeepsItsOrderAcrossBatches(t *testing.T) {
	var keys, want strings.Builder
	for i := range 4100 {
		fmt.Fprintf(&keys, "sk-%d prepaid customer=c%04d\n", i, 4099-i)
		fmt.Fprintf(&want, "c%04d,tokens,prepaid,,,%d,0\n", i, i/4099)
	}
	file := save(t, limits, keys.String())
	spend(t, file, map[string]int{"sk-0": 1})
	equal(t, run(t, 0, "usage", file), header+want.String())
}

func TestAMistakeChangesNothing(t *testing.T) {
	file := save(t, limits, "sk-1 customer=acme\nsk-2 staff customer=us\nsk-3 suspended customer=gone\n"+digestOf("sk-4")+"\n")
	for args, want := range map[string]string{
		"grant FILE tokens sk-nobody 5":                "no such customer",
		"grant FILE sk-1 tokens 5":                     "unknown limiter",
		"grant FILE requests acme 5":                   "with a keys_file and a quota are: tokens",
		"grant FILE tokens us 5":                       "has no quota",
		"grant FILE tokens gone 5":                     "is suspended",
		"grant FILE tokens " + digestOf("sk-4") + " 5": "give the key itself",
		"grant FILE tokens 5 sk-1":                     "N must be",
		"grant FILE tokens acme 0":                     "N must be",
		"grant FILE tokens acme 1.000":                 "N must be",
		"grant FILE tokens acme 1,000":                 "N must be",
		"grant FILE tokens acme 1000000000000001":      "N must be",
		"grant FILE tokens acme":                       "four operands",
		"grant -id= FILE tokens acme 5":                "is empty",
		"grant -id a -id b FILE tokens acme 5":         "given twice",
		"grant -store memory FILE tokens acme 5":       "counts in memory",
		"usage FILE":                                   "weir.db does not exist",
		"usage -store sqlite:FILE.db FILE":             "does not exist",
		"usage FILE.missing":                           "no such file",
	} {
		if said := run(t, 2, strings.Fields(strings.ReplaceAll(args, "FILE", file))...); !strings.Contains(said, want) {
			t.Errorf("%s: got %q, want %q", args, said, want)
		}
	}
	entries, err := os.ReadDir(filepath.Dir(file))
	must(t, err)
	equal(t, len(entries), 2)

	run(t, 0, "grant", file, "tokens", "acme", "1000000000000000")
	before := run(t, 1, "usage", file)
	equal(t, strings.Contains(run(t, 2, "grant", file, "tokens", "acme", "1"), "between 0 and 1e15"), true)
	equal(t, run(t, 1, "usage", file), before)
}

func TestAStoreThatHangsUpGivesNoFigures(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			c.Close()
		}
	}()
	file := save(t, limits, "sk-1 customer=acme\n")
	t.Setenv("WEIR_STORE", "redis://"+listener.Addr().String()+"?max_retries=-1")
	equal(t, strings.Contains(run(t, 2, "usage", file), "acme"), false)
	equal(t, strings.Contains(run(t, 2, "grant", "-id", "pay-1", file, "tokens", "acme", "5"), `repeat it with -id "pay-1"`), true)
}

func TestPreviousIsThePeriodThatHasEnded(t *testing.T) {
	// A day that ends in two seconds, since a store keeps its own time.
	end := time.Now().UTC().Truncate(time.Second).Add(2 * time.Second)
	file := save(t, strings.ReplaceAll(limits, "year", "day"), "sk-1 customer=acme from="+end.Format("2006-01-02T15:04:05")+"\nsk-2 prepaid\n")
	spend(t, file, map[string]int{"sk-1": 7})
	if time.Now().After(end) {
		t.Skip("the machine is too busy to have spent in time")
	}
	time.Sleep(time.Until(end))
	spend(t, file, map[string]int{"sk-1": 2})
	run(t, 0, "grant", file, "tokens", "acme", "5")
	equal(t, run(t, 0, "usage", "-previous", file), header+"acme,tokens,,"+end.AddDate(0, 0, -1).Format(time.RFC3339)+","+end.Format(time.RFC3339)+",7,100\n")
}
