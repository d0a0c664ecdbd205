package weirgrpc_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"google.golang.org/grpc"

	weir "github.com/weir/weir/core"
	weirgrpc "github.com/weir/weir/grpc"
)

const forwardedFor = "x-forwarded-for"

func TestRepeatedMetadataIsReadFromTheRight(t *testing.T) {
	bothKinds(t, func(r *rig) {
		r.serve(r.perMinute(1, weir.WithTrustedProxies(1)))
		r.expect("OK", "hi", forwardedFor, "1.1.1.1", forwardedFor, "203.0.113.1")
		r.expect("ResourceExhausted", "hi", forwardedFor, "2.2.2.2", forwardedFor, "203.0.113.1")
		r.expect("OK", "hi", forwardedFor, "203.0.113.2")
	})
}

func TestACallbackSeesAPostToTheMethod(t *testing.T) {
	bothKinds(t, func(r *rig) {
		seen := make(chan string, 1)
		r.dialOptions = []grpc.DialOption{grpc.WithAuthority("shop.example")}
		r.serve(r.perMinute(1, weir.WithSkip(func(c weir.Request) bool {
			seen <- fmt.Sprintln(c.Method, c.Host, c.URL, c.Route(), c.Header["X-Tenant"], c.ClientIP())
			return true
		})))
		r.equal("a skipped call's quota", quota(r.expect("OK", "hi", "x-tenant", "a", "x-tenant", "b").header), "")
		r.equal("request", <-seen, fmt.Sprintln("POST shop.example", r.method, r.method, "[a b] 127.0.0.1"))
	})
}

func TestPerRouteGivesEachMethodABudgetButNotEachMadeUpName(t *testing.T) {
	r := newRig(t, unary)
	r.serverOptions = []grpc.ServerOption{grpc.UnknownServiceHandler(r.answerStream)}
	r.serve(r.perMinute(1, weir.WithPerRoute()))
	for _, r.method = range []string{unary, streaming, "/made.Up/One"} {
		r.expect("OK ResourceExhausted", "hi")
	}
	r.method = "/made.Up/Two"
	r.expect("ResourceExhausted", "hi")
}

func TestAHandlersRequestReachesTheBudgetThatWasCharged(t *testing.T) {
	bothKinds(t, func(r *rig) {
		l := r.limiter(weir.Window(1, time.Minute), weir.WithPerRoute())
		r.handle = func(ctx context.Context, text string) error {
			if text == "reset" {
				return l.Actor(weirgrpc.Request(ctx)).Reset(ctx)
			}
			return nil
		}
		r.serve(weirgrpc.Limit(l))
		r.expect("OK OK", "reset")
		r.expect("OK ResourceExhausted", "hi")
	})
}
