package stores

import (
	"context"
	"errors"
	"log/slog"
	"net/url"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/weir/weir/cmd/internal/safeurl"
	weirredis "github.com/weir/weir/redis"
)

// go-redis would print each failed dial, where the limiters log an outage once.
func init() { logging.Disable() }

// openRedis succeeds while Redis is down, so that a restart during an outage does not
// take the application with it. It fails for a mistake that no wait would cure.
func openRedis(ctx context.Context, u *url.URL, logger *slog.Logger) (*Connection, error) {
	options, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, err
	}
	options.ContextTimeoutEnabled = true
	client := redis.NewClient(options)
	return connect(client, checkRedis(ctx, client), u, logger)
}

// connect returns the store on a client whose check ended with err.
func connect(client redis.UniversalClient, err error, u *url.URL, logger *slog.Logger) (*Connection, error) {
	if errors.As(err, new(outage)) {
		logger.Warn("weir: the store does not answer, so each limiter follows its failure setting until it does", "store", safeurl.Show(u), "error", err)
	} else if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return &Connection{Store: weirredis.New(client), Closer: client}, nil
}
