package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"github.com/weir/weir/cmd/internal/proxy"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// run serves until stop has a signal. It listens only once all else has been checked.
func run(s settings, logger *slog.Logger, stop, reload <-chan os.Signal) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	code := codeFor(s, logger)
	var counts storage
	defer counts.close()
	if err := counts.supply(ctx, &code, s, logger); err != nil {
		return err
	}
	usage := &usageLog{path: s.usageLog, out: s.stdout, logger: logger}
	if err := usage.open(); err != nil {
		return fmt.Errorf("-usage-log: %w", err)
	}
	defer usage.close()
	if s.usageLog != "" {
		code.Proxy.OnCharge = usage.record
	}
	limits, err := weirconfig.Load(s.file, code)
	if err != nil {
		return err
	}

	forward := proxy.New(proxy.Settings{Upstream: s.upstream, Key: s.upstreamKey, TrustsPeer: limits.TrustsProxy, KeyHeaders: limits.KeyHeaders, Linger: s.timeouts.linger, Logger: logger})
	handler, role := forward.ForBrowsers(newFront(limits, forward.Forward, s.upstreamKey != "")), slog.Any("upstream", s.upstream)
	if s.asker != nil {
		allow := func(http.ResponseWriter, *http.Request, proxy.Order) bool { return false }
		handler, role = s.asker.Handler(newFront(limits, allow, false), logger), slog.String("forward-auth", s.asker.Name)
	}
	public, err := listen(s.addr, handler, s.timeouts, logger)
	if err != nil {
		return fmt.Errorf("-addr: %w", err)
	}
	defer public.close()
	servers := []*server{public}
	details := []any{"addr", public.addr(), role, "file", s.file, "store", counts.name()}
	if s.admin != "" {
		admin, err := listen(s.admin, adminRoutes(limits, s.adminPassword, public.draining.Load, logger), s.timeouts, logger)
		if err != nil {
			return fmt.Errorf("-admin: %w", err)
		}
		defer admin.close()
		servers, details = append(servers, admin), append(details, "admin", admin.addr())
	} else if s.adminPassword != "" {
		logger.Warn("weir: WEIR_ADMIN_PASSWORD is set, but the admin page also needs -admin HOST:PORT")
	}
	if s.upstream != nil && s.upstream.Is(public.addr()) {
		return fmt.Errorf("-upstream: %v is where weir serve itself listens, so requests would go round for ever; choose another -addr", s.upstream)
	}

	failed := make(chan error, len(servers))
	for _, server := range servers {
		go func() { failed <- server.serve() }()
	}
	go limits.Watch(ctx)
	go reloadOn(ctx, reload, limits, usage, logger.With("file", s.file))
	logger.Info("weir: serving", details...)

	select {
	case <-stop:
	case err = <-failed:
	}
	logger.Info("weir: finishing the requests in progress", "drain", s.timeouts.drain)
	return errors.Join(err, shutDown(public, forward, limits.Registry(), s.timeouts, stop, logger))
}

// codeFor returns all that serve gives the file but its store.
func codeFor(s settings, logger *slog.Logger) weirconfig.Code {
	code := weirconfig.Code{
		Logger: logger, Standalone: true, Defaults: []weir.Option{weir.WithProduction(true)},
		Proxy: &weirconfig.Proxy{
			ModelServer: forModelSDKs, Estimate: estimate, Model: func(r weir.Request) string { return modelOf(r.Context()) },
			NeedsKeys: s.upstreamKey != "",
		},
	}
	if s.asker != nil {
		code.Proxy.HeadersOnly, code.Proxy.AsksTwice = true, s.asker.AsksTwice
		code.Defaults = append(code.Defaults, weir.WithTrustedProxies(0)) // the peer is the client that the asker names
	}
	return code
}

func reloadOn(ctx context.Context, signals <-chan os.Signal, limits *weirconfig.Limits, usage *usageLog, logger *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		if err := usage.open(); err != nil {
			logger.Error("weir: the usage log cannot be reopened, so it goes on in the old file", "error", err)
		}
		if err := limits.Reload(); err != nil {
			logger.Error("weir: the file cannot be used, so the running limits stay in force", "error", err)
		} else {
			logger.Info("weir: the limits were reloaded")
		}
	}
}
