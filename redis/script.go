package weirredis

import (
	"context"
	_ "embed" // for the script

	"github.com/redis/go-redis/v9"
)

// The parts of the script. Each uses only those above it. Together they repeat
// the arithmetic of core/internal/quota, to the nanosecond.
var (
	//go:embed lua/format.lua
	luaFormat string
	//go:embed lua/quick.lua
	luaQuick string
	//go:embed lua/duration.lua
	luaDuration string
	//go:embed lua/value.lua
	luaValue string
	//go:embed lua/window.lua
	luaWindow string
	//go:embed lua/bucket.lua
	luaBucket string
	//go:embed lua/take.lua
	luaTake string
	//go:embed lua/general.lua
	luaGeneral string
	//go:embed lua/main.lua
	luaMain string

	// Lua makes its functions anew on every run, so most wait until they are needed.
	script = luaFormat + luaQuick +
		"local function loadGeneral()\n" + luaDuration + luaValue + luaWindow + luaBucket + luaTake + luaGeneral + "end\n" +
		luaMain
	scriptHash = redis.NewScript(script).Hash()
)

// A run is one run of the script, for one call or several.
type run struct {
	*redis.StringCmd
	calls []*call
}

// NoRetry stops go-redis from sending a run again after a lost connection,
// when it may have been applied.
func (run) NoRetry() bool { return true }

// newRun names the script by its hash, unless withSource.
func newRun(ctx context.Context, calls []*call, withSource bool) *run {
	args := append(make([]any, 0, 3+2*len(calls)), "evalsha", scriptHash, len(calls))
	if withSource {
		args[0], args[1] = "eval", script
	}
	for _, c := range calls {
		args = append(args, c.key)
	}
	for _, c := range calls {
		args = append(args, c.arg)
	}
	return &run{redis.NewStringCmd(ctx, args...), calls}
}
