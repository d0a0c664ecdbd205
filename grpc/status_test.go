package weirgrpc_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	weir "github.com/weir/weir/core"
	weirgrpc "github.com/weir/weir/grpc"
)

func TestCountOnlySeesTheMatchingHTTPStatus(t *testing.T) {
	want := []int{200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401, 500} // the last is no known code
	bothKinds(t, func(r *rig) {
		seen := make(chan int, 1)
		r.handle = func(_ context.Context, text string) error {
			if code, err := strconv.Atoi(text); err == nil {
				return status.Error(codes.Code(code), "")
			}
			return map[string]error{
				"wrapped": fmt.Errorf("login: %w", status.Error(codes.Unauthenticated, "")), "timeout": context.DeadlineExceeded,
			}[text]
		}
		r.serve(r.perMinute(1, weir.WithCountOnly(func(status int) bool { seen <- status; return false })))
		cases := map[string]int{"wrapped": 401, "timeout": 504}
		for code, status := range want {
			cases[strconv.Itoa(code)] = status
		}
		for text, status := range cases {
			r.call(r.Context(), text)
			r.equal("the status for "+text, receive(r, seen), status)
		}
	})
}

func TestAnErrorThatGetsItsCodeLaterCounts(t *testing.T) {
	bothKinds(t, func(r *rig) {
		errPassword := errors.New("wrong password")
		translate := around(func(ctx context.Context, next func(context.Context) error) error {
			err := next(ctx)
			if errors.Is(err, errPassword) {
				return status.Error(codes.Unauthenticated, err.Error())
			}
			return err
		})
		r.handle = func(context.Context, string) error { return errPassword }
		r.serve(translate, r.perMinute(1, failures))
		r.expect("Unauthenticated ResourceExhausted", "wrong")
	})
}

// metered has an estimate of 100 tokens, and one place.
func (r *rig) metered(opts ...weir.Option) *weir.Limiter {
	return r.limiter(weir.Window(10_000, time.Minute).And(weir.InFlight(1)), append(opts, weir.Global(),
		weir.WithMeter("tokens"), weir.WithCost(func(weir.Request) int { return 100 }))...)
}

// paid wants the client of a metered limiter to have paid so much, and to hold no place.
func (r *rig) paid(l *weir.Limiter, tokens int) {
	r.Helper()
	usage, err := l.Key("").Usage(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	r.equal("tokens and places", []int{usage.Rates[0].Used, usage.Rates[1].Used}, []int{tokens, 0})
}

func TestEveryInterceptorSettlesToWhatIsReported(t *testing.T) {
	bothKinds(t, func(r *rig) {
		outer, inner := r.metered(), r.metered()
		r.handle = func(ctx context.Context, text string) error { weir.Meter(ctx, "tokens", len(text)); return nil }
		r.serve(weirgrpc.Limit(outer), weirgrpc.Limit(inner))
		r.expect("OK OK", "seven!!")
		r.paid(outer, 14)
		r.paid(inner, 14)
	})
}

func TestAfterAPanicTheEstimateStandsAndThePlaceIsFree(t *testing.T) {
	bothKinds(t, func(r *rig) {
		recoverer := around(func(ctx context.Context, next func(context.Context) error) (err error) {
			defer func() { err = status.Errorf(codes.Internal, "%v", recover()) }()
			return next(ctx)
		})
		l := r.metered(failures)
		r.handle = func(ctx context.Context, _ string) error { weir.Meter(ctx, "tokens", 7); panic("boom") }
		r.serve(recoverer, weirgrpc.Limit(l))
		r.equal("message", r.expect("Internal Internal", "hi").Message(), "boom")
		r.paid(l, 200)
	})
}

func TestAClientThatLeavesPaysForWhatItGot(t *testing.T) {
	successes := weir.WithCountOnly(func(status int) bool { return status == 200 })
	work := func(ctx context.Context) error {
		weir.Meter(ctx, "tokens", 3000)
		<-ctx.Done()
		return ctx.Err()
	}
	t.Run("by hanging up", func(t *testing.T) {
		bothKinds(t, func(r *rig) {
			l := r.metered(successes)
			ctx, hangUp := context.WithCancel(r.Context())
			r.handle = func(ctx context.Context, _ string) error { hangUp(); return work(ctx) }
			r.serve(weirgrpc.Limit(l))
			r.call(ctx, "hi")
			_ = receive(r, r.ended)
			r.paid(l, 3000)
		})
	})
	t.Run("by its deadline", func(t *testing.T) {
		bothKinds(t, func(r *rig) {
			// Set here, a deadline cannot pass before the call has arrived.
			deadline := around(func(ctx context.Context, next func(context.Context) error) error {
				ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
				defer cancel()
				return next(ctx)
			})
			l := r.metered(successes)
			r.handle = func(ctx context.Context, _ string) error { return work(ctx) }
			r.serve(deadline, weirgrpc.Limit(l))
			r.expect("DeadlineExceeded", "hi")
			r.paid(l, 3000)
		})
	})
}
