package replay_test

import (
	"os"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestTheManualShowsWhatIsPrinted(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/replay.md")
	check(t, err)
	whole, err := os.ReadFile("testdata/crowd.txt")
	check(t, err)
	got := text(t, "-rate", "30/min", save(t, crowd()))
	equal(t, "the report", got, strings.ReplaceAll(string(whole), "\r\n", "\n"))

	_, excerpt, found := strings.Cut(strings.ReplaceAll(string(manual), "\r\n", "\n"), "```text\n")
	equal(t, "the manual has an excerpt", found, true)
	excerpt, _, _ = strings.Cut(excerpt, "```")
	for block := range strings.SplitSeq(excerpt, "\n\n") {
		if !strings.Contains(got, block) {
			t.Errorf("the manual has\n%s\n\nwhich is not in\n%s", block, got)
		}
	}
}

func TestLinesThatAreLeftOutAreCountedAndTheFirstShown(t *testing.T) {
	log := save(t, gets(9, ann, 0)+"\n"+strings.Repeat("junk\n", 7)+`{"level":"info","msg":"serving"}`+"\n"+gets(2, bob, 900)+gets(1, bob, -1))
	r := run(t, log)
	equal(t, "lines, skipped, messages and requests", [4]int{r.Lines, r.Skipped, r.Messages, r.Requests}, [4]int{20, 8, 1, 12})
	got := text(t, log)
	for _, want := range []string{"7 of 20 lines could not be read. The first 5:", log + ":11: ", log + ":15: "} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
	equal(t, "lines shown", strings.Count(got, "junk"), 5)
}

func isUnsafe(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }

// FuzzNothingInALogReachesTheTerminalRaw also takes every part of a line through real limiters.
func FuzzNothingInALogReachesTheTerminalRaw(f *testing.F) {
	const controls = "\x1b[2J\a\r\x7f\x9b\u009b\u202e"
	f.Add(controls)
	f.Add(gets(2, ann, 0) + controls)
	f.Add(strings.Repeat(strings.Replace(gets(1, ann, 0), "- -", "- "+controls, 1), 2))
	f.Add(strings.Repeat(strings.Replace(gets(1, ann, 0), "- -", `- \x1B\xC2\x9B`, 1), 2))
	f.Add(strings.ReplaceAll(caddy(2, ann, `"Authorization":["Bearer x"]`), `"status"`, `"user_id":"\u001b\u009b\n","status"`))
	f.Add(forwarded(2, "unix:", "fe80::1%"+controls) + traefik(bob, 1) + line("a.test", 5, "POST /a/../b?email=x", "401 1"))
	f.Fuzz(func(t *testing.T, log string) {
		limits := save(t, `
defaults: {trusted_proxies: 1}
limiters:
  user: {rate: 1/min, key: user}
  token: {rate: 1/calendar day, key: bearer}
  login: {rate: 1/s burst 2, key: "field:email", count_only: 401, block_for: 1h}
routes: {/: [user, token], POST /b: [login]}`)
		for _, format := range []string{"-json=false", "-json"} {
			stdout, stderr, _ := weir(format, "-limits", limits, save(t, log))
			if all := stdout + stderr; all == "" || !utf8.ValidString(all) || strings.ContainsFunc(all, isUnsafe) {
				t.Errorf("it printed %q", all)
			}
		}
	})
}

func TestAWarningDoesNotHideThatOneClientSetTheSuggestion(t *testing.T) {
	got := strings.Join(strings.Fields(text(t, save(t, gets(200, ann, 0)+gets(3, bob, 90)))), " ")
	for _, want := range []string{"Suggested rate: 500/min", "it is set by the busiest", "Read the warnings"} {
		equal(t, want, strings.Contains(got, want), true)
	}
}
