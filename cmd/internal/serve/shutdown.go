package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/weir/weir/cmd/internal/proxy"
	weir "github.com/weir/weir/core"
)

// shutDown waits for public's requests and then for the store to take what it is owed,
// until the drain's time is up or a further signal comes. Requests that are cut off
// still settle and give back their places.
func shutDown(public *server, forward *proxy.Proxy, limiters *weir.Registry, t timeouts, stop <-chan os.Signal, logger *slog.Logger) error {
	draining, cutShort := context.WithTimeout(context.Background(), t.drain)
	defer cutShort()
	go func() {
		select {
		case <-stop:
			cutShort()
		case <-draining.Done():
		}
	}()
	if left := public.drain(draining); left > 0 {
		logger.Warn("weir: cutting off the requests that have not finished", "requests", left)
	}
	public.close() // first, so that no response that is cut can look complete
	forward.Close()

	flushing, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer time.AfterFunc(t.settle, func() { <-draining.Done(); giveUp() }).Stop()
	var err error
	if left := public.await(flushing); left > 0 {
		err = fmt.Errorf("%d requests had not settled", left)
	}
	if slices.ContainsFunc(limiters.Limiters(), func(l *weir.Limiter) bool { return l.Status().Backlog > 0 }) {
		logger.Info("weir: waiting for the store to take the backlog")
	}
	if err := errors.Join(err, limiters.Flush(flushing)); err != nil {
		return fmt.Errorf("stopped with changes that never reached the store: %w", err)
	}
	logger.Info("weir: stopped")
	return nil
}
