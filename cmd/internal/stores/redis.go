package stores

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/url"
	"strings"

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
	// A read shows more than PING: a node of a cluster refuses keys of different slots.
	switch err := client.MGet(ctx, "weir:a", "weir:b").Err(); {
	case err == nil || redis.IsPermissionError(err) && !strings.Contains(err.Error(), "select"):
	case redis.HasErrorPrefix(err, "CROSSSLOT"):
		return nil, errors.Join(errors.New("this is a node of a cluster, but weir serve needs a single server"), client.Close())
	case isMistake(err):
		return nil, errors.Join(err, client.Close())
	default:
		logger.Warn("weir: the store does not answer, so each limiter follows its failure setting until it does", "store", safeurl.Show(u), "error", err)
	}
	return &Connection{Store: weirredis.New(client), Closer: client}, nil
}

func isMistake(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || redis.IsAuthError(err) || redis.IsPermissionError(err) ||
		redis.HasErrorPrefix(err, "DB index") || redis.HasErrorPrefix(err, "AUTH") || redis.HasErrorPrefix(err, "SELECT")
}
