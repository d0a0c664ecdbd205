package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/weir/weir/cmd/internal/proxy"
	"github.com/weir/weir/cmd/internal/stores"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

// run serves until stop has a signal. It listens only once all else has been checked.
func run(s settings, logger *slog.Logger, stop, reload <-chan os.Signal) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	code, storeName := weirconfig.Code{Logger: logger, Standalone: true}, "memory"
	if s.store != "" {
		c, err := stores.Open(ctx, s.store, logger)
		if err != nil {
			return fmt.Errorf("%s: %w", s.storeSource, err)
		}
		defer c.Close()
		code.Defaults, storeName = []weir.Option{weir.WithStore(c.Store)}, c.Name
	}
	limits, err := weirconfig.Load(s.file, code)
	if err != nil {
		return err
	}

	forward := proxy.New(proxy.Settings{Upstream: s.upstream, TrustsPeer: limits.TrustsProxy, KeyHeaders: limits.KeyHeaders, Linger: s.timeouts.linger, Logger: logger})
	front, err := listen(s.addr, forward.ForBrowsers(weirhttp.Guard(limits.Gate())(forward)), s.timeouts, logger)
	if err != nil {
		return fmt.Errorf("-addr: %w", err)
	}
	defer front.close()
	servers := []*server{front}
	details := []any{"addr", front.addr(), "upstream", s.upstream, "file", s.file, "store", storeName}
	if s.admin != "" {
		admin, err := listen(s.admin, adminRoutes(limits, s.adminPassword, front.draining.Load, logger), s.timeouts, logger)
		if err != nil {
			return fmt.Errorf("-admin: %w", err)
		}
		defer admin.close()
		servers, details = append(servers, admin), append(details, "admin", admin.addr())
	} else if s.adminPassword != "" {
		logger.Warn("weir: WEIR_ADMIN_PASSWORD is set, but the admin page also needs -admin HOST:PORT")
	}
	if s.upstream.Is(front.addr()) {
		return fmt.Errorf("-upstream: %v is where weir serve itself listens, so requests would go round for ever; choose another -addr", s.upstream)
	}

	failed := make(chan error, len(servers))
	for _, server := range servers {
		go func() { failed <- server.serve() }()
	}
	go limits.Watch(ctx)
	go reloadOn(ctx, reload, limits, logger.With("file", s.file))
	logger.Info("weir: serving", details...)

	select {
	case <-stop:
	case err = <-failed:
	}
	logger.Info("weir: finishing the requests in progress")
	return errors.Join(err, shutDown(front, forward, limits.Registry(), s.timeouts, stop, logger))
}

func reloadOn(ctx context.Context, signals <-chan os.Signal, limits *weirconfig.Limits, logger *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		if err := limits.Reload(); err != nil {
			logger.Error("weir: the file cannot be used, so the running limits stay in force", "error", err)
		} else {
			logger.Info("weir: the limits were reloaded")
		}
	}
}

// shutDown drains front, until a further signal at the latest, and then gives the store
// what it is owed. Requests that are cut off still settle and give back their places.
func shutDown(front *server, forward *proxy.Proxy, limiters *weir.Registry, t timeouts, stop <-chan os.Signal, logger *slog.Logger) error {
	draining, cutShort := context.WithTimeout(context.Background(), t.drain)
	defer cutShort()
	go func() {
		select {
		case <-stop:
			cutShort()
		case <-draining.Done():
		}
	}()
	if left := front.drain(draining); left > 0 {
		logger.Warn("weir: cutting off the requests that have not finished", "requests", left)
	}
	forward.Close()
	front.close()

	flushing, cancel := context.WithTimeout(context.Background(), t.flush)
	defer cancel()
	front.await(flushing)
	if err := limiters.Flush(flushing); err != nil {
		return fmt.Errorf("stopped with changes that never reached the store: %w", err)
	}
	logger.Info("weir: stopped")
	return nil
}
