// Package accounts has the commands "weir usage" and "weir grant", which read and change
// the quotas of a keys file's customers in the store of weir serve.
//
// No output and no error holds a key, so an operand that was not understood is never quoted.
package accounts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/weir/weir/cmd/internal/safeurl"
	"github.com/weir/weir/cmd/internal/stores"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// silent drops what a server would log: a command's failures are its errors.
var silent = slog.New(slog.DiscardHandler)

// rostersIn returns the limiters of a file that have both a keys file and a quota.
func rostersIn(file string, options ...weir.Option) ([]weirconfig.Roster, error) {
	if safeurl.MayHoldPassword(file) {
		return nil, errors.New("want a file of limits, not a URL; a URL goes after -store")
	}
	limits, err := weirconfig.Load(file, weirconfig.Code{Defaults: options, Logger: silent, DoWithout: func(string, string) {}})
	if err != nil {
		return nil, err
	}
	rosters := slices.DeleteFunc(limits.Rosters(), func(r weirconfig.Roster) bool { return !r.HasQuota })
	if len(rosters) == 0 {
		return nil, fmt.Errorf("%s: no limiter has both a keys_file and a quota", file)
	}
	return rosters, nil
}

// openStore opens the store in which weir serve, given the same -store, keeps the file's quotas.
// Unless mayBeNew, a SQLite file must exist: an empty one would say that nobody has used anything.
func openStore(ctx context.Context, flag, file string, mayBeNew bool) (*stores.Connection, error) {
	location, source := stores.Choose(flag)
	if strings.EqualFold(location, "memory") {
		return nil, fmt.Errorf("%s: counts in memory are known only to the weir serve that holds them; use its admin page", source)
	}
	if path, isMissing := stores.MissingFile(location, file); isMissing && !mayBeNew {
		return nil, fmt.Errorf("%s does not exist, so nothing has been counted there; give the -store that weir serve has", path)
	}
	if location == "" {
		return stores.OpenSQLite(ctx, stores.Beside(file), silent)
	}
	c, err := stores.Open(ctx, location, silent)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return c, nil
}

// quotasOf returns where a budget stands under each quota of its rate.
func quotasOf(ctx context.Context, actor weir.Actor) ([]weir.RateUsage, error) {
	usage, err := actor.Usage(ctx)
	return slices.DeleteFunc(usage.Rates, func(u weir.RateUsage) bool { return !u.Rate.HasQuota() }), err
}

func isCalendar(rate weir.Rate) bool { return strings.Contains(rate.String(), "/calendar ") }
