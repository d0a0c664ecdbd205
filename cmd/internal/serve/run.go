package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/weir/weir/cmd/internal/proxy"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

// run serves until stop has a signal. It listens only once all else has been checked.
func run(s settings, logger *slog.Logger, stop, reload <-chan os.Signal) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	code := weirconfig.Code{Logger: logger, Standalone: true, Defaults: []weir.Option{weir.WithProduction(true)}}
	var counts storage
	defer counts.close()
	if err := counts.supply(ctx, &code, s, logger); err != nil {
		return err
	}
	limits, err := weirconfig.Load(s.file, code)
	if err != nil {
		return err
	}

	forward := proxy.New(proxy.Settings{Upstream: s.upstream, TrustsPeer: limits.TrustsProxy, Linger: s.timeouts.linger, Logger: logger})
	front, err := listen(s.addr, weirhttp.Guard(limits.Gate())(forward), s.timeouts, logger)
	if err != nil {
		return fmt.Errorf("-addr: %w", err)
	}
	defer front.close()
	servers := []*server{front}
	details := []any{"addr", front.addr(), "upstream", s.upstream, "file", s.file, "store", counts.name()}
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
	logger.Info("weir: finishing the requests in progress", "drain", s.timeouts.drain)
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
