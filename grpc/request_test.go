package weirgrpc_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	weir "github.com/weir/weir/core"
	weirgrpc "github.com/weir/weir/grpc"
)

const forwardedFor = "x-forwarded-for"

func TestForwardedMetadataEarnsNothingByDefault(t *testing.T) {
	bothKinds(t, func(r *rig) {
		r.serve(r.perMinute(1))
		r.expect("OK", "hi", forwardedFor, "203.0.113.1")
		r.expect("ResourceExhausted", "hi", forwardedFor, "203.0.113.2")
	})
}

// throughProxy returns a client that reaches r's server by way of a real HTTP/2 proxy,
// to which it seems to be at addr.
func (r *rig) throughProxy(addr string) *grpc.ClientConn {
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	transport := &http.Transport{Protocols: protocols}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(r.conn.Target(), "passthrough:///")})
	proxy.Transport = transport
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		request.RemoteAddr = addr + ":1234"
		proxy.ServeHTTP(w, request)
	}))
	front.Config.Protocols = protocols
	front.Start()
	conn, err := grpc.NewClient("passthrough:///"+front.Listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = conn.Close(); transport.CloseIdleConnections(); front.Close() })
	return conn
}

func TestBehindATrustedProxyEachClientHasABudget(t *testing.T) {
	for _, trust := range []weir.Option{weir.WithTrustedProxies(1), weir.WithTrustedNetworks("127.0.0.0/8")} {
		bothKinds(t, func(r *rig) {
			r.serve(r.perMinute(1, trust))
			ann, bob := r.throughProxy("203.0.113.1"), r.throughProxy("203.0.113.2")
			r.conn = ann
			r.equal("RetryInfo", r.expect("OK ResourceExhausted", "hi").wait(), "1m0s")
			r.expect("ResourceExhausted", "hi", forwardedFor, "203.0.113.2")
			r.conn = bob
			r.expect("OK ResourceExhausted", "hi")
		})
	}
}

func TestRepeatedMetadataIsReadFromTheRight(t *testing.T) {
	bothKinds(t, func(r *rig) {
		r.serve(r.perMinute(1, weir.WithTrustedProxies(1)))
		r.expect("OK", "hi", forwardedFor, "1.1.1.1", forwardedFor, "203.0.113.1")
		r.expect("ResourceExhausted", "hi", forwardedFor, "2.2.2.2", forwardedFor, "203.0.113.1")
		r.expect("OK", "hi", forwardedFor, "203.0.113.2")
	})
}

func TestKeys(t *testing.T) {
	signIn := around(func(ctx context.Context, next func(context.Context) error) error {
		return next(weirgrpc.SetUser(ctx, strings.Join(metadata.ValueFromIncomingContext(ctx, "user"), "")))
	})
	for _, c := range []struct {
		key          weir.Option
		name, prefix string
	}{
		{weir.ByUser(), "user", ""},
		{weir.ByHeader("X-API-Key"), "x-api-key", ""},
		{weir.ByBearer(), "authorization", "Bearer "},
	} {
		bothKinds(t, func(r *rig) {
			r.serve(signIn, r.perMinute(1, c.key))
			r.expect("OK ResourceExhausted", "hi", c.name, c.prefix+"ann")
			r.expect("OK ResourceExhausted", "hi", c.name, c.prefix+"bob")
			r.expect("OK ResourceExhausted", "hi")
		})
	}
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
