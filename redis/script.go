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

// The script repeats the arithmetic of core/internal/quota, to the nanosecond.
// Each of its parts uses only those before it.
var (
	script     = withConstants(join("lua/shared.lua", "lua/duration.lua", "lua/value.lua", "lua/kinds/*.lua", "lua/apply.lua", "lua/main.lua"))
	scriptHash = redis.NewScript(script).Hash()
)

// withConstants replaces the names in constants.lua by their values.
func withConstants(text string) string {
	values := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^([A-Z_]+) = (\S.*?)\r?$`).FindAllStringSubmatch(join("lua/constants.lua"), -1) {
		values[m[1]] = m[2]
	}
	return regexp.MustCompile(`\b[A-Z_]{2,}\b`).ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(values[name], name) })
}

func join(patterns ...string) string {
	var text strings.Builder
	for _, pattern := range patterns {
		names, _ := fs.Glob(lua, pattern) // embedded files cannot fail
		for _, name := range names {
			part, _ := lua.ReadFile(name)
			text.Write(part)
		}
	}
	return text.String()
}
