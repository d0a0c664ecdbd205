package weirredis

import (
	"cmp"
	"embed"
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

//go:embed lua
var lua embed.FS

// A program is a script's text and the hash that names it.
type program struct{ source, hash string }

// script repeats the arithmetic of core/internal/quota and ledger, to the nanosecond.
//
// Lua makes its functions and tables anew on every run, and that costs far more than a
// decision. So the script has two parts, from the same sources. The usual call runs a small one,
// whose functions are all in line. Only another call loads the general one.
var script = sync.OnceValue(func() program {
	common, ledger := join("shared", "duration", "client", "kinds/*", "call", "answer"),
		join("ledger/count", "ledger/calendar", "ledger/total", "ledger/encoding", "ledger/ledger", "ledger/book", "ledger/annex")
	// Each file uses only those before it.
	source := withConstants(inline(join("usual"), withShortDurations(common+ledger)) +
		"local function loadGeneral()\n" + common + join("value") +
		"local function loadLedger()\n" + ledger + join("ledger/merge", "ledger/apply") + "end\n" +
		join("apply", "general") + "end\n" + inline(join("main"), ""))
	return program{source, redis.NewScript(source).Hash()}
})

// withShortDurations leaves out what duration.lua needs for durations that are tables.
func withShortDurations(text string) string {
	text = regexp.MustCompile(`(?m)^if Long .* end\n`).ReplaceAllString(text, "")
	return strings.NewReplacer("if not Long then", "do", "ZERO", "0").Replace(text)
}

// withConstants replaces the names in constants.lua by their values.
func withConstants(text string) string {
	values := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^([A-Z_]+) = (.+)$`).FindAllStringSubmatch(join("constants"), -1) {
		values[m[1]] = m[2]
	}
	return regexp.MustCompile(`\b[A-Z_]{2,}\b`).ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(values[name], name) })
}

// join returns files end to end, without their comments and indentation.
func join(patterns ...string) string {
	var text strings.Builder
	for _, pattern := range patterns {
		names, _ := fs.Glob(lua, "lua/"+pattern+".lua") // embedded files cannot fail
		for _, name := range names {
			part, _ := lua.ReadFile(name)
			for line := range strings.Lines(string(part)) {
				code, _, _ := strings.Cut(line, "--")
				if code = strings.TrimSpace(code); code != "" {
					text.WriteString(code + "\n")
				}
			}
		}
	}
	return text.String()
}
