package weirredis

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	weir "github.com/weir/weir/core"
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
	args := append(make([]any, 0, 3+2*len(calls)), "evalsha", script().hash, nil)
	if withSource {
		args[0], args[1] = "eval", script().source
	}
	for _, c := range calls {
		args = append(args, c.key)
	}
	for _, c := range calls {
		if c.leasesKey != "" {
			args = append(args, c.leasesKey)
		}
	}
	args[2] = len(args) - 3
	for _, c := range calls {
		args = append(args, c)
	}
	return &run{redis.NewStringCmd(ctx, args...), calls}
}

// refusals are how Redis begins an error for a script that it did not run, or
// that it stopped before its first write.
var refusals = []string{
	"NOSCRIPT", "CROSSSLOT", "MOVED ", "ASK ", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN",
	"LOADING", "BUSY ", "READONLY", "OOM ", "MISCONF", "NOREPLICAS", "NOAUTH",
}

func wasRefused(err error) bool {
	for _, prefix := range refusals {
		if redis.HasErrorPrefix(err, prefix) {
			return true
		}
	}
	return false
}

// finish gives each call its part of the reply.
func (r *run) finish() {
	reply, err := r.Result()
	answers := make([]string, len(r.calls))
	for i := 0; err == nil && i < len(answers); i++ {
		size := r.calls[i].shape.size(reply)
		if len(reply) < size {
			err = fmt.Errorf("the script's reply to %d calls is cut short", len(answers))
			break
		}
		answers[i], reply = reply[:size], reply[size:]
	}
	for i, c := range r.calls {
		switch {
		case err != nil:
			c.finish("", err)
		case answers[i][0] <= periodWanted:
			c.finish(answers[i], nil)
		default:
			c.finish("", fmt.Errorf("%w: the script failed: %s", weir.ErrClientState, reply))
		}
	}
}
