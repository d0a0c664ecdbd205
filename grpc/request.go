package weirgrpc

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	weir "github.com/weir/weir/core"
)

type (
	userKey struct{}
	// unknownMethodKey marks a call whose method is whatever name the client chose.
	unknownMethodKey struct{}
)

// SetUser returns a copy of ctx whose user is id. Call it in an earlier interceptor,
// once the user is verified, and pass the result on.
func SetUser(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, userKey{}, id)
}

// Request returns the call that ctx belongs to as a limiter or registry takes it,
// for use in a handler.
func Request(ctx context.Context) weir.Request {
	method, _ := grpc.Method(ctx)
	return newRequest(ctx, method)
}

func newRequest(ctx context.Context, method string) weir.Request {
	if !strings.HasPrefix(method, "/") {
		method = "/" + method // some versions of the server take either spelling
	}
	incoming, _ := metadata.FromIncomingContext(ctx)
	r := http.Request{
		Method: http.MethodPost, URL: &url.URL{Path: method}, RequestURI: method,
		Proto: "HTTP/2.0", ProtoMajor: 2,
		Header: make(http.Header, len(incoming)), Body: http.NoBody,
	}
	for name, values := range incoming {
		if name != ":authority" {
			r.Header[http.CanonicalHeaderKey(name)] = values
		} else if len(values) > 0 {
			r.Host = values[0]
		}
	}
	if client, ok := peer.FromContext(ctx); ok {
		if client.Addr != nil {
			r.RemoteAddr = client.Addr.String()
		}
		if secure, ok := client.AuthInfo.(credentials.TLSInfo); ok {
			r.TLS = &secure.State
		}
	}
	return weir.NewRequest(r.WithContext(ctx), router{})
}

type router struct{}

func (router) Route(r *http.Request) string {
	if r.Context().Value(unknownMethodKey{}) != nil {
		return ""
	}
	return r.URL.Path
}

func (router) User(r *http.Request) string {
	id, _ := r.Context().Value(userKey{}).(string)
	return id
}

func (router) Value(*http.Request, any) any { return nil }
