package weirgrpc_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	weir "github.com/weir/weir/core"
	weirgrpc "github.com/weir/weir/grpc"
)

// retrying is a policy of five attempts. Its own backoff is too short to outlast a refusal.
var retrying = grpc.WithDefaultServiceConfig(`{"methodConfig": [{"name": [{}], "retryPolicy": {
	"maxAttempts": 5, "initialBackoff": "0.001s", "maxBackoff": "0.001s", "backoffMultiplier": 1,
	"retryableStatusCodes": ["RESOURCE_EXHAUSTED", "UNAVAILABLE"]}}]}`)

func TestARetryPolicyWaitsAsItIsTold(t *testing.T) {
	const wait = 100 * time.Millisecond
	bothKinds(t, func(r *rig) {
		// The client sleeps in real time. The limiter's clock follows from the refusal on,
		// so an early retry is refused again, however slow the machine.
		var last time.Time
		follow := around(func(ctx context.Context, next func(context.Context) error) error {
			now := time.Now()
			if !last.IsZero() {
				r.clock.Advance(now.Sub(last))
			}
			err := next(ctx)
			if err != nil {
				last = now
			}
			return err
		})
		r.dialOptions = []grpc.DialOption{retrying}
		r.serve(follow, r.perMinute(5), r.perMinute(1))
		r.expect("OK", "first")
		r.clock.Advance(time.Minute - wait)
		r.expect("OK", "second")
		var attempts []codes.Code
		for range len(r.ended) {
			attempts = append(attempts, status.Code(<-r.ended))
		}
		r.equal("attempts", fmt.Sprint(attempts), "[OK ResourceExhausted OK]")
	})
}

func TestARetryPolicyGivesUpWhenWaitingCannotHelp(t *testing.T) {
	bothKinds(t, func(r *rig) {
		r.dialOptions = []grpc.DialOption{retrying}
		r.serve(weirgrpc.Limit(r.limiter(weir.Deny())))
		r.equal("RetryInfo", r.expect("ResourceExhausted", "hi").wait(), "none")
		r.equal("attempts", len(r.ended), 1)
	})
}

func TestTheQuotaDoesNotStopARetryOfTheHandlersFailure(t *testing.T) {
	bothKinds(t, func(r *rig) {
		r.dialOptions = []grpc.DialOption{retrying}
		r.handle = func(context.Context, string) error {
			if r.served.Load() < 3 {
				return status.Error(codes.Unavailable, "warming up")
			}
			return nil
		}
		r.serve(r.perMinute(5))
		r.equal("quota", quota(r.expect("OK", "hi").header), "2/5")
	})
}
