package weirredis

import (
	"cmp"
	"embed"
	"io/fs"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"
)

//go:embed lua
var lua embed.FS

// The script repeats the arithmetic of core/internal/quota and ledger, to the nanosecond.
// Each of its parts uses only those before it.
var (
	ledger = []string{
		"ledger/count", "ledger/calendar", "ledger/total", "ledger/encoding", "ledger/ledger", "ledger/book", "ledger/merge", "ledger/annex", "ledger/apply",
	}
	// Lua makes its functions anew on every run, so most wait until they are needed.
	script = withConstants(join("shared", "duration", "client", "kinds/*", "call") +
		"local function loadGeneral()\n" + join("value") +
		"local function loadLedger()\n" + join(ledger...) + "end\n" + join("apply", "general") + "end\n" + join("main"))
	scriptHash = redis.NewScript(script).Hash()
)

// withConstants replaces the names in constants.lua by their values.
func withConstants(text string) string {
	values := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^([A-Z_]+) = (\S.*?)\r?$`).FindAllStringSubmatch(join("constants"), -1) {
		values[m[1]] = m[2]
	}
	return regexp.MustCompile(`\b[A-Z_]{2,}\b`).ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(values[name], name) })
}

func join(patterns ...string) string {
	var text strings.Builder
	for _, pattern := range patterns {
		names, _ := fs.Glob(lua, "lua/"+pattern+".lua") // embedded files cannot fail
		for _, name := range names {
			part, _ := lua.ReadFile(name)
			text.Write(part)
		}
	}
	return text.String()
}
