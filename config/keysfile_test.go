package weirconfig_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	weirconfig "github.com/weir/weir/config"
	"github.com/weir/weir/config/internal/keyfile"
	weir "github.com/weir/weir/core"
)

const keyed = `defaults: {key: bearer, keys_file: keys.txt}
limiters:
  api: {rate: 2/min, plans: {big: 5/min, on hold: deny}}
  tokens: {rate: 3/min}
  address: {rate: 1/min, key: ip}
`

// saveKeyed saves a file of limits and its keys.txt, and returns both paths.
func saveKeyed(t *testing.T, content, keys string) (path, keysPath string) {
	path = save(t, content)
	keysPath = filepath.Join(filepath.Dir(path), "keys.txt")
	write(t, keysPath, keys)
	return path, keysPath
}

// admits returns how many more requests a limiter admits with each key in turn.
func (s *service) admits(limiter string, keys ...string) string {
	var counts []int
	for _, key := range keys {
		counts = append(counts, admitted(s.limiter(limiter), request("Authorization", "Bearer "+key)))
	}
	return fmt.Sprint(counts)
}

func TestAKeysFileGivesKnownKeysAndPlans(t *testing.T) {
	sum := sha256.Sum256([]byte("h#shed"))
	clean := fmt.Sprintf("# customers\nplain\nrich big # since May\nsha256:%x big\nlate on hold\n", sum)
	for _, keys := range []string{
		clean, "\ufeff" + clean, strings.TrimSpace(clean), clean + "\ufeff" + clean, "\n\n" + clean + "\n \n",
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", " \t\n  "), strings.ReplaceAll(clean, " big", "\tbig"),
		strings.ReplaceAll(clean, " big", "\u00a0big"), strings.Replace(clean, "big #", "big#", 1),
		strings.Replace(clean, fmt.Sprintf("sha256:%x", sum), fmt.Sprintf("SHA256:%X", sum), 1),
	} {
		path, _ := saveKeyed(t, keyed, keys)
		s := startAt(t, path, weirconfig.Code{})
		// The made-up keys share their address's budget, and a digest is no key.
		equal(t, "admitted", s.admits("api", "plain", "rich", "h#shed", "late", "made-up", "PLAIN", fmt.Sprintf("sha256:%x", sum)), "[2 5 5 0 2 0 0]")
		equal(t, "admitted by a limiter with no plans", s.admits("tokens", "rich", "late", "made-up", "other"), "[3 3 3 0]")

		d, err := s.limiter("api").Header("rich").Peek(context.Background())
		check(t, err)
		equal(t, "the limit of an Actor found by its key", d.Limit, 5)
	}
}

func TestAKeysFileBesideCode(t *testing.T) {
	path, _ := saveKeyed(t, keyed, "rich big\n")
	s := startAt(t, path, weirconfig.Code{
		KnownKeys: func(key string) bool { return strings.HasPrefix(key, "db-") },
		Plan: func(r weir.Request) string {
			return map[string]string{"Bearer db-2": "big"}[r.Header.Get("Authorization")]
		},
	})
	equal(t, "admitted", s.admits("api", "made-up", "db-1", "db-2", "rich", "other"), "[2 2 5 5 0]")

	path, _ = saveKeyed(t, strings.Replace(keyed, "bearer", "bearer, known_keys: false", 1), "rich big\n")
	equal(t, "admitted with known_keys off", startAt(t, path, weirconfig.Code{}).admits("api", "made-up", "other", "rich"), "[2 2 5]")
}

func TestABadLineInAKeysFileIsNamedButNotQuoted(t *testing.T) {
	for line, want := range map[string]string{
		"secret bgi":                         `not a plan of any limiter that uses this file; did you mean "big"?`,
		"big secret":                         "want one of big, on hold",
		"secret big extra":                   "not a plan",
		"first big":                          "also on line 1, with another plan",
		"sha256:secret":                      "64 hexadecimal digits",
		"sha256:abcd":                        "64 hexadecimal digits",
		"secret,big":                         "put a space between a key and its plan",
		"secret: big":                        "put a space between a key and its plan",
		`"secret" big`:                       "quotation mark",
		"secret#note":                        "put a space before a comment",
		"secret\u200b":                       "invisible or not ASCII",
		"# note\rsecret":                     "carriage return",
		"s\x00e\x00":                         "save it as UTF-8",
		strings.Repeat("secret", 16<<10/6+1): "over the limit of 16 KiB",
	} {
		path, keysPath := saveKeyed(t, keyed, "first\n"+line+"\nlast\n")
		_, err := weirconfig.Load(path, weirconfig.Code{})
		if wantError(t, err, want); err != nil && (!strings.HasPrefix(err.Error(), keysPath+":2: ") || strings.Contains(err.Error(), "secret")) {
			t.Errorf("the error is %v", err)
		}
	}
	_, err := weirconfig.Load(save(t, keyed), weirconfig.Code{})
	wantError(t, err, `limits.yaml:1: limiter "api": keys_file: open `)
}

func TestAKeysFileHoldsAMillionLines(t *testing.T) {
	if testing.Short() {
		t.Skip("a million keys take a second")
	}
	var keys strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&keys, "key-%d big\n", i)
	}
	path, keysPath := saveKeyed(t, keyed, keys.String())
	s := startAt(t, path, weirconfig.Code{})
	equal(t, "admitted", s.admits("api", "key-0", "key-999999", "key-1000000"), "[5 5 2]")
	write(t, keysPath, strings.Repeat("\n", 1_000_001))
	wantError(t, s.Reload(), "keys.txt:1000001: the file is over the limit of 1000000 lines")
}

func TestAKeysFileReloadsWithTheFile(t *testing.T) {
	path, keysPath := saveKeyed(t, keyed, "rising\nrevoked big\n")
	s := startAt(t, path, weirconfig.Code{})
	equal(t, "admitted", s.admits("api", "rising", "made-up"), "[2 2]")

	for keys, want := range map[string]string{"": "half written", "rising big\nrev": "half written", "rising huge\n": "not a plan"} {
		write(t, keysPath, keys)
		wantError(t, s.Reload(), want)
	}
	check(t, os.Remove(keysPath))
	wantError(t, s.Reload(), "keys.txt")
	equal(t, "admitted after refused reloads", s.admits("tokens", "made-up", "revoked"), "[3 3]")

	write(t, keysPath, "rising big\n")
	check(t, s.Reload())
	equal(t, "admitted after the reload", s.admits("api", "rising", "revoked"), "[3 0]")
}

func FuzzKeysFile(f *testing.F) {
	f.Add("\ufeff# note\r\nkey big # why\nsha256:" + strings.Repeat("ab", 32) + "\n\tother")
	f.Fuzz(func(t *testing.T, content string) {
		keys, mistakes := keyfile.Read(strings.NewReader(content), func(string) error { return nil })
		for _, m := range mistakes {
			if m.Line < 1 || m.Line > 1+strings.Count(content, "\n") || control.MatchString(m.Err.Error()) {
				t.Fatalf("line %d: %q", m.Line, m.Err)
			}
		}
		if keys == nil {
			return
		}
		equal(t, "the size", keys.Size, int64(len(content)))
		for line := range strings.Lines(content) {
			if words := strings.Fields(strings.TrimPrefix(line, "\ufeff")); len(words) > 0 && !strings.ContainsAny(words[0], "#:") {
				if _, known := keys.Find(words[0]); !known {
					t.Fatalf("%q is not known", words[0])
				}
			}
		}
	})
}
