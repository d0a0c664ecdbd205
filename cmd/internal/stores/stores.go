// Package stores opens the shared store that a URL names.
package stores

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/weir/weir/cmd/internal/safeurl"
	weir "github.com/weir/weir/core"
)

// A Connection is an open store.
type Connection struct {
	Store weir.Store
	// Name is its URL, without any password.
	Name string
	io.Closer
}

// patience is how long a server has to answer at start-up.
const patience = 10 * time.Second

var errUnknownKind = errors.New("want redis://HOST, redis+sentinel://HOST/NAME, redis+cluster://HOST, one of those with rediss, postgres://HOST/DATABASE, sqlite:PATH or memory")

// Open connects to the store at a URL. Its errors never hold the password.
func Open(ctx context.Context, location string, logger *slog.Logger) (*Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var open func(context.Context, *url.URL, *slog.Logger) (*Connection, error)
	scheme, rest, _ := strings.Cut(location, ":")
	switch strings.ToLower(scheme) {
	case "redis", "rediss":
		open = openRedis
	case "redis+sentinel", "rediss+sentinel":
		open, location = openSentinel, hostsToQuery(location)
	case "redis+cluster", "rediss+cluster":
		open, location = openCluster, hostsToQuery(location)
	case "postgres", "postgresql":
		open = openPostgres
	case "sqlite":
		return openSQLiteURL(ctx, rest, logger)
	}
	if open == nil || !strings.HasPrefix(rest, "//") {
		return nil, errUnknownKind
	}
	u, err := safeurl.Parse(location)
	if err != nil {
		return nil, err
	}
	c, err := open(ctx, u, logger)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", safeurl.Show(u), err)
	}
	c.Name = safeurl.Show(u)
	return c, nil
}
