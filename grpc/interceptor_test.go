package weirgrpc_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/wrapperspb"

	weir "github.com/weir/weir/core"
	"github.com/weir/weir/core/weirtest"
	weirgrpc "github.com/weir/weir/grpc"
)

func TestARefusalIsResourceExhaustedWithTheTrueWait(t *testing.T) {
	bothKinds(t, func(r *rig) {
		r.serve(r.perMinute(2))
		allowed := r.expect("OK OK", "hi")
		r.equal("the header's quota", quota(allowed.header), "0/2")
		r.equal("the trailer's quota", quota(allowed.trailer), "")

		r.clock.Advance(45*time.Second + 500*time.Microsecond)
		refused := r.expect("ResourceExhausted", "hi")
		r.equal("RetryInfo", refused.wait(), "14.9995s")
		r.equal("headers, which would stop a retry", len(refused.header), 0)
		delete(refused.trailer, "content-type")
		delete(refused.trailer, "grpc-status-details-bin")
		r.equal("trailer", refused.trailer, metadata.Pairs("x-ratelimit-limit", "2", "x-ratelimit-remaining", "0",
			"x-ratelimit-reset", fmt.Sprint(r.clock.Now().Unix()+15), "retry-after", "15", "grpc-retry-pushback-ms", "15000"))
		r.equal("handler calls", r.served.Load(), int32(2))

		_ = receive(r, r.ended)
		_ = receive(r, r.ended)
		var cause *weir.RefusedError
		r.equal("an outer interceptor gets a RefusedError", errors.As(<-r.ended, &cause), true)

		r.clock.Advance(15 * time.Second)
		r.expect("OK", "hi")
	})
}

func TestUnaryCallsAndStreamsShareABudget(t *testing.T) {
	r := newRig(t, unary)
	r.serve(r.perMinute(2))
	r.expect("OK", "hi")
	r.method = streaming
	r.expect("OK ResourceExhausted", "hi")
}

func TestFailClosedIsUnavailableAndHidesTheCause(t *testing.T) {
	bothKinds(t, func(r *rig) {
		store := new(weirtest.Store)
		store.Fail(errors.New("s3cret host is down"))
		r.serve(r.perMinute(1, weir.WithName("api"), weir.WithStore(store), weir.WithFailure(weir.FailClosed)))
		refused := r.expect("Unavailable", "hi")
		r.equal("RetryInfo", refused.wait(), "1s")
		r.equal("the message has the cause", strings.Contains(refused.Message(), "s3cret"), false)
		r.equal("an outer interceptor gets ErrUnavailable", errors.Is(<-r.ended, weir.ErrUnavailable), true)
	})
}

func TestChainedInterceptorsReportTheTighterQuotaOnce(t *testing.T) {
	for _, limits := range [][2]int{{2, 5}, {5, 2}} {
		bothKinds(t, func(r *rig) {
			r.serve(r.perMinute(limits[0]), r.perMinute(limits[1]))
			r.equal("quota", quota(r.expect("OK OK", "hi").header), "0/2")
			refused := r.expect("ResourceExhausted", "hi")
			r.equal("quota and headers", []any{quota(refused.trailer), len(refused.header)}, []any{"0/2", 0})
		})
	}
}

func TestTheQuotaJoinsTheHandlersOwnMetadata(t *testing.T) {
	bothKinds(t, func(r *rig) {
		r.handle = func(ctx context.Context, text string) error {
			if text == "send" {
				return grpc.SendHeader(ctx, metadata.Pairs("own", "1"))
			}
			return grpc.SetHeader(ctx, metadata.Pairs("own", "1"))
		}
		r.serve(r.perMinute(5))
		set := r.expect("OK", "set")
		r.equal("header", fmt.Sprint(set.header["own"], quota(set.header)), "[1]4/5")
		sent := r.expect("OK", "send")
		r.equal("header, and the trailer's quota", fmt.Sprint(sent.header["own"], quota(sent.trailer)), "[1]3/5")
	})
}

func TestAStreamIsChargedOnceAndHoldsItsPlaceUntilItEnds(t *testing.T) {
	r := newRig(t, unary)
	r.serve(weirgrpc.Limit(r.limiter(weir.Window(3, time.Minute).And(weir.InFlight(1)))))
	ctx, hangUp := context.WithTimeout(t.Context(), patience)
	defer hangUp()
	stream, err := r.conn.NewStream(ctx, &echo, streaming)
	if err != nil {
		t.Fatal(err)
	}
	for range 10 {
		r.equal("error", errors.Join(stream.SendMsg(wrapperspb.String("hi")), stream.RecvMsg(new(wrapperspb.StringValue))), nil)
	}
	header, _ := stream.Header()
	r.equal("the open stream's quota", quota(header), "2/3")
	r.equal("RetryInfo", r.expect("ResourceExhausted", "hi").wait(), "1s")
	_ = receive(r, r.ended)
	hangUp()
	_ = receive(r, r.ended)
	r.equal("quota", quota(r.expect("OK", "hi").header), "1/3")
}

func TestWiringMistakesPanic(t *testing.T) {
	for text, wire := range map[string]func(){
		"-3":              func() { weirgrpc.Throttle(-3, time.Minute) },
		`"apj"`:           func() { weirgrpc.Named(weir.NewRegistry(), "apj") },
		"limiter":         func() { weirgrpc.Limit() },
		"the gate is nil": func() { weirgrpc.Guard(nil) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, text) {
					t.Errorf("got the panic %q, want it to hold %q", got, text)
				}
			}()
			wire()
		}()
	}
}
