package weirconfig_test

import (
	"strings"
	"testing"

	weirconfig "github.com/weir/weir/config"
)

func TestTheStartOfTheRunningFileIsRefusedUnlessItIsMarked(t *testing.T) {
	const metered = "limiters:\n  a:\n    rate: 100/min\n    key: bearer\n    meter: tokens\n"
	for _, content := range []string{metered, wholeNode, strings.ReplaceAll(metered, "\n", "\r\n")} {
		s := start(t, content+"\n", weirconfig.Code{})
		for n := range len(strings.TrimSpace(content)) {
			if s.reload(content[:n]) == nil || s.ReloadError() == nil {
				t.Fatalf("%q was applied", content[:n])
			}
		}
		check(t, s.reload(content)) // only a blank line is lost
		check(t, s.ReloadError())
	}

	s, cut := start(t, metered, weirconfig.Code{}), strings.TrimSuffix(metered, "    meter: tokens\n")
	wantError(t, s.reload(cut), `half written; if it is complete, end it with the line "..."`)
	equal(t, "the meter", s.limiter("a").Status().Meter, "tokens")
	check(t, s.reload(cut+"...\n"))
	equal(t, "the meter once the file is marked", s.limiter("a").Status().Meter, "")
}

func TestAnEmptiedKeysFileIsRefusedUnlessItHasANewComment(t *testing.T) {
	for _, c := range []struct {
		running, next string
		refused       bool
	}{
		{"rich big", "", true},
		{"rich big\n", "\n", true},
		{"rich big\n", "\ufeff \r\n", true},
		{"# customers\n# key plan\nrich big\n", "# customers\n", true},
		{"# customers\nrich big\n", "# customers\n", true},
		{"# customers\nrich big\n", "# customers\n# all revoked\n", false},
		{"# customers\nrich big\n", "# all revoked\n", false},
		{"rich big\n", "# rich big\n", false},
		{"other\nrich big\n", "other\n", false},
		{"\n", "", false},
	} {
		path, keysPath := saveKeyed(t, keyed, c.running)
		s := startAt(t, path, weirconfig.Code{})
		write(t, keysPath, c.next)
		want := "[2]"
		if err := s.Reload(); c.refused {
			wantError(t, err, "keys.txt: the file looks half written: it has lost all its keys")
			want = "[5]"
		} else {
			check(t, err)
		}
		equal(t, "admitted after "+c.next, s.admits("api", "rich"), want)
	}
}
