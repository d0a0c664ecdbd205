package weirgrpc_test

import (
	"math"
	"testing"
	"time"

	weir "github.com/weir/weir/core"
	weirgrpc "github.com/weir/weir/grpc"
)

func TestAWaitThatNoInt32HoldsSaysNotToRetry(t *testing.T) {
	const month, longest = 31 * 24 * time.Hour, math.MaxInt32 * time.Millisecond
	for wait, pushback := range map[time.Duration]string{month: "-1", longest + time.Millisecond: "-1", longest: "2147483647"} {
		r := newRig(t, unary)
		r.serve(weirgrpc.Limit(r.limiter(weir.Window(1, month))))
		r.expect("OK", "first")
		r.clock.Advance(month - wait)
		refused := r.expect("ResourceExhausted", "second")
		r.equal("pushback", refused.trailer["grpc-retry-pushback-ms"], []string{pushback})
		r.equal("RetryInfo", refused.wait(), wait.String())
	}
}
