package weirgrpc

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

type quotaKey struct{}

// A quotaMetadata holds back the headers that a call's interceptors write, until
// the response begins. Metadata that has been set cannot be replaced by an inner
// interceptor's, and as a header it would stop the client from retrying a failure.
//
// The outermost interceptor makes it and calls finish.
type quotaMetadata struct {
	call context.Context
	// header is never changed once stored, since an interceptor in between may run the
	// rest of the chain in a goroutine and return without it.
	header atomic.Pointer[http.Header]
	sent   sync.Once
}

// draft returns a copy of the headers so far.
func (q *quotaMetadata) draft() http.Header {
	if earlier := q.header.Load(); earlier != nil {
		return maps.Clone(*earlier)
	}
	return http.Header{}
}

// finish hands the headers to gRPC, the first time that it is called.
func (q *quotaMetadata) finish(asHeader bool) {
	q.sent.Do(func() {
		header := q.header.Load()
		if header == nil {
			return
		}
		md := make(metadata.MD, len(*header))
		for name, values := range *header {
			md.Set(name, values...)
		}
		// SetHeader fails if the handler has sent its own, and both do if the client has gone.
		if !asHeader || grpc.SetHeader(q.call, md) != nil {
			_ = grpc.SetTrailer(q.call, md)
		}
	})
}

// A limitedStream has the handler's context, and sends the quota with its headers.
type limitedStream struct {
	grpc.ServerStream
	ctx   context.Context
	quota *quotaMetadata
}

func (s *limitedStream) Context() context.Context { return s.ctx }

func (s *limitedStream) SendHeader(md metadata.MD) error {
	s.quota.finish(true)
	return s.ServerStream.SendHeader(md)
}

func (s *limitedStream) SendMsg(message any) error {
	s.quota.finish(true)
	return s.ServerStream.SendMsg(message)
}
