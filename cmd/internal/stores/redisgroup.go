package stores

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"
)

// hostList finds the second and later hosts of redis+cluster://a:1,b:2, which no URL may have.
var hostList = regexp.MustCompile(`^([^/]*//(?:[^/?#]*@)?[^/?#@,]*),([\w.:,\[\]-]*)((?:[/?].*)?)$`)

// hostsToQuery moves them to where go-redis reads them.
func hostsToQuery(location string) string {
	parts := hostList.FindStringSubmatch(location)
	if parts == nil {
		return location
	}
	more := url.Values{"addr": strings.Split(parts[2], ",")}.Encode()
	if strings.Contains(parts[3], "?") {
		return parts[1] + parts[3] + "&" + more
	}
	return parts[1] + parts[3] + "?" + more
}

// forGoRedis returns u with its plain scheme, and with port wherever a host has none.
func forGoRedis(u url.URL, query url.Values, port string) string {
	withPort := func(host string) string {
		h := url.URL{Host: host}
		return net.JoinHostPort(h.Hostname(), cmp.Or(h.Port(), port))
	}
	for i, host := range query["addr"] {
		query["addr"][i] = withPort(host)
	}
	u.Scheme, _, _ = strings.Cut(u.Scheme, "+")
	u.Host, u.RawQuery = withPort(u.Host), query.Encode()
	return u.String()
}

// openSentinel reads redis+sentinel://USER:PASSWORD@HOST,HOST/NAME/DATABASE. As in redis://, the
// user and password are those of the server that has the data.
func openSentinel(ctx context.Context, u *url.URL, logger *slog.Logger) (*Connection, error) {
	plain, query := *u, u.Query()
	name, database, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	if name == "" {
		return nil, errors.New("name the primary as the Sentinels do, as in redis+sentinel://HOST,HOST/mymaster")
	}
	plain.User, plain.Path = url.UserPassword(query.Get("sentinel_username"), query.Get("sentinel_password")), "/"+database
	query.Del("sentinel_username")
	query.Del("sentinel_password")
	options, err := redis.ParseFailoverURL(forGoRedis(plain, query, "26379"))
	if err != nil {
		return nil, err
	}
	options.MasterName, options.ContextTimeoutEnabled, options.Username = name, true, u.User.Username()
	if options.Password, _ = u.User.Password(); options.TLSConfig != nil {
		options.TLSConfig.ServerName = "" // each server has its own
	}
	client := redis.NewFailoverClient(options)
	if err = checkSentinels(ctx, options); err == nil {
		err = checkGroup(client.Get(ctx, "weir:a").Err())
	}
	return connect(client, err, u, logger)
}

// checkSentinels returns nil once one of them knows the primary.
func checkSentinels(ctx context.Context, o *redis.FailoverOptions) (err error) {
	for _, addr := range o.SentinelAddrs {
		sentinel := redis.NewSentinelClient(&redis.Options{
			Addr: addr, Username: o.SentinelUsername, Password: o.SentinelPassword, TLSConfig: o.TLSConfig,
			DialTimeout: probePatience, ReadTimeout: probePatience, MaxRetries: -1, DialerRetries: 1,
		})
		err = sentinel.GetMasterAddrByName(ctx, o.MasterName).Err()
		switch _ = sentinel.Close(); {
		case err == nil:
			return nil
		case errors.Is(err, redis.Nil):
			return fmt.Errorf("the Sentinel at %s knows no primary named %q", addr, o.MasterName)
		case redis.HasErrorPrefix(err, "unknown command"):
			return fmt.Errorf("%s is no Sentinel; for a single server write redis://", addr)
		case isMistake(err):
			return fmt.Errorf("the Sentinel at %s, whose password goes in ?sentinel_password=: %w", addr, err)
		}
	}
	return outage{err}
}

func openCluster(ctx context.Context, u *url.URL, logger *slog.Logger) (*Connection, error) {
	if path := strings.Trim(u.Path, "/"); path != "" && path != "0" {
		return nil, errors.New("a cluster has only the database 0, so leave the path out")
	}
	options, err := redis.ParseClusterURL(forGoRedis(*u, u.Query(), "6379"))
	if err != nil {
		return nil, err
	}
	if options.ContextTimeoutEnabled = true; options.TLSConfig != nil {
		options.TLSConfig.ServerName = "" // each server has its own
	}
	client := redis.NewClusterClient(options)
	if err = client.Get(ctx, "weir:a").Err(); err != nil && strings.Contains(err.Error(), "cluster support disabled") {
		err = errors.New("this is no node of a cluster; for a single server write redis://")
	} else {
		err = checkGroup(err)
	}
	return connect(client, err, u, logger)
}

// checkGroup judges the result of reading a key that is not there.
func checkGroup(err error) error {
	switch {
	case err == nil || errors.Is(err, redis.Nil) || redis.IsPermissionError(err) && strings.Contains(err.Error(), "key"):
		return nil
	case isMistake(err):
		return err
	}
	return outage{err}
}
