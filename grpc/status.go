package weirgrpc

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	weir "github.com/weir/weir/core"
)

// pushbackHeader tells a client's retry policy how many milliseconds to wait, or with
// a negative number not to retry.
const pushbackHeader = "Grpc-Retry-Pushback-Ms"

// maxPushback is the most that clients can read, about 25 days. One that was told so much
// of a longer wait would only be refused again, so it is told not to retry.
const maxPushback = math.MaxInt32 * time.Millisecond

// refuse returns the error for a refusal, and turns its headers into a trailer's.
func refuse(header http.Header, refusal *weir.Refusal) error {
	cause := refusal.Err()
	seconds, _ := strconv.Atoi(header.Get("Retry-After"))
	code, wait := codes.Unavailable, time.Duration(seconds)*time.Second
	if refused := new(weir.RefusedError); errors.As(cause, &refused) {
		code, wait = codes.ResourceExhausted, refused.Decision.RetryAfter
	}
	answer, pushback := status.New(code, cause.Error()), int64(-1)
	if wait > 0 {
		// WithDetails fails only for the code OK.
		answer, _ = answer.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(wait)})
	}
	if wait > 0 && wait <= maxPushback {
		pushback = (wait + time.Millisecond - 1).Milliseconds()
	}
	header.Set(pushbackHeader, strconv.FormatInt(pushback, 10))
	header.Del("Cache-Control") // these two are about an HTTP body
	header.Del("Vary")
	return &refusalError{answer, cause}
}

// A refusalError is a status for the client, and Weir's own error for outer interceptors.
type refusalError struct {
	status *status.Status
	cause  error
}

func (e *refusalError) Error() string              { return e.status.String() }
func (e *refusalError) GRPCStatus() *status.Status { return e.status }
func (e *refusalError) Unwrap() error              { return e.cause }

// statusOf returns the HTTP status that matches a handler's result. It returns 0 for
// an error with no code, since an outer interceptor may yet give it any.
func statusOf(err error) int {
	result, hasCode := status.FromError(err)
	if !hasCode {
		if result = status.FromContextError(err); result.Code() == codes.Unknown {
			return 0
		}
	}
	if code := result.Code(); code < codes.Code(len(httpStatuses)) {
		return httpStatuses[code]
	}
	return http.StatusInternalServerError
}

// httpStatuses is the mapping that google.rpc.Code defines.
var httpStatuses = [...]int{
	codes.OK:                 http.StatusOK,
	codes.Canceled:           499, // Client Closed Request
	codes.Unknown:            http.StatusInternalServerError,
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
	codes.NotFound:           http.StatusNotFound,
	codes.AlreadyExists:      http.StatusConflict,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.FailedPrecondition: http.StatusBadRequest,
	codes.Aborted:            http.StatusConflict,
	codes.OutOfRange:         http.StatusBadRequest,
	codes.Unimplemented:      http.StatusNotImplemented,
	codes.Internal:           http.StatusInternalServerError,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.DataLoss:           http.StatusInternalServerError,
	codes.Unauthenticated:    http.StatusUnauthorized,
}
