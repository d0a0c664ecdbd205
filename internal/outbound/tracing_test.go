package outbound_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

func traceRefusal(e weir.Event) {
	if e.Outcome == weir.Allowed {
		return
	}
	trace.SpanFromContext(e.Context()).AddEvent("rate limited", trace.WithAttributes(
		attribute.String("weir.limiter", e.Limiter),
		attribute.String("weir.reason", string(e.Decision.Reason())),
		attribute.Float64("weir.retry_after", e.Decision.RetryAfter.Seconds()),
		attribute.Bool("weir.shadow", e.Shadow),
	))
}

func TestRefusalIsOnItsSpan(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test")
	now := time.Now()
	limits := weir.NewRegistry(weir.WithObserver(traceRefusal), weir.WithClock(func() time.Time { return now }))
	handler := weirhttp.Limit(limits.For("in").Rate(weir.Window(1, time.Minute)).MustRegister())(http.NotFoundHandler())
	client := &http.Client{Transport: weirhttp.Transport(nil, limits.For("out").Rate(weir.Window(1, time.Hour)).MustRegister())}
	server := serve(t, http.NotFoundHandler())

	for _, name := range []string{"first", "second"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		ctx, span := tracer.Start(ctx, name)
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		r, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
		must(t, err)
		if response, err := client.Do(r); err == nil {
			must(t, response.Body.Close())
		} else if !errors.Is(err, weir.ErrRateLimited) {
			t.Error(err)
		}
		span.End()
		cancel()
	}

	var got []string
	for _, span := range spans.Ended() {
		for _, event := range span.Events() {
			line := span.Name() + ": " + event.Name
			for _, a := range event.Attributes {
				line += fmt.Sprint(" ", a.Value.AsInterface())
			}
			got = append(got, line)
		}
	}
	if want := []string{"second: rate limited in rate 60 false", "second: rate limited out rate 3600 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
