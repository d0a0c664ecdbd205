package weirredis

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/redis/go-redis/v9"
)

//go:embed lua
var lua embed.FS

// The script repeats the arithmetic of core/internal/quota, to the nanosecond.
// Each of its parts uses only those before it.
var (
	script     = join("lua/format.lua", "lua/duration.lua", "lua/value.lua", "lua/kinds/*.lua", "lua/apply.lua", "lua/main.lua")
	scriptHash = redis.NewScript(script).Hash()
)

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
