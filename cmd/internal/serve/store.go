package serve

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/cmd/internal/stores"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// A storage is where the limiters keep their counts. With no -store that is memory, until
// a file has a quota: then it opens weir.db, which may be during a reload.
type storage struct {
	open atomic.Pointer[stores.Connection]
}

// supply tells code of the store that s asks for.
func (st *storage) supply(ctx context.Context, code *weirconfig.Code, s settings, logger *slog.Logger) error {
	switch {
	case s.store == "":
		code.QuotaStore = func() (weir.Store, error) {
			c, err := stores.OpenSQLite(ctx, stores.Beside(s.file), logger)
			if err != nil {
				return nil, fmt.Errorf("its quota cannot be kept beside the file: %w; let weir serve write to that folder, "+
					"or start it with -store sqlite:PATH, or with -store memory to hand quotas out again at each restart", err)
			}
			st.open.Store(c)
			logger.Info("weir: limiters that have a quota are kept in a file, and the others in memory", "store", c.Name)
			return c.Store, nil
		}
	case strings.EqualFold(s.store, "memory"):
		code.Defaults = append(code.Defaults, weir.WithoutFindings("calendar-in-memory"))
	default:
		c, err := stores.Open(ctx, s.store, logger)
		if err != nil {
			return fmt.Errorf("%s: %w", s.storeSource, err)
		}
		st.open.Store(c)
		code.Defaults = append(code.Defaults, weir.WithStore(c.Store))
	}
	return nil
}

func (st *storage) name() string {
	if c := st.open.Load(); c != nil {
		return c.Name
	}
	return "memory"
}

func (st *storage) close() {
	if c := st.open.Load(); c != nil {
		_ = c.Close()
	}
}
