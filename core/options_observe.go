package weir

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/core/internal/doctor"
)

// WithName names a limiter in logs, events, findings and a shared store.
func WithName(name string) Option {
	return func(s *settings) error {
		if strings.TrimSpace(name) == "" {
			return fmt.Errorf("WithName(%q): the name is empty", name)
		}
		s.name = name
		return nil
	}
}

// WithClock decides quota by now, in a shared store too. It is called
// concurrently, and a step back of up to an hour counts as standing still. Timeouts, the
// breaker and the sleep in [Actor.Wait] use real time.
func WithClock(now func() time.Time) Option {
	return func(s *settings) error {
		s.now = now
		return nilFunc("WithClock", now == nil)
	}
}

// WithLogger sets where findings and outages are logged. The default is
// [slog.Default]. Keys are never logged.
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) error {
		if logger == nil {
			return errors.New("WithLogger: the logger is nil")
		}
		s.logger = logger
		return nil
	}
}

// WithObserver calls fn after each decision, on the request's goroutine, so it
// must be quick and safe for concurrent use. Repeats add up.
func WithObserver(fn func(Event)) Option {
	return func(s *settings) error {
		s.observers = append(s.observers, fn)
		return nilFunc("WithObserver", fn == nil)
	}
}

// WithProduction tells [Limiter.Doctor] whether this is production. Without
// it, production is where APP_ENV is production, prod or staging, or GIN_MODE
// is release.
func WithProduction(production bool) Option {
	return func(s *settings) error {
		s.production = &production
		return nil
	}
}

// WithoutFindings silences the findings with the given codes. Repeats add up.
func WithoutFindings(codes ...string) Option {
	codes = slices.Clone(codes)
	return func(s *settings) error {
		for _, code := range codes {
			if known := doctor.Codes(); !slices.Contains(known, code) {
				return fmt.Errorf("WithoutFindings(%q): the codes are %s", code, strings.Join(known, ", "))
			}
		}
		s.silenced = append(s.silenced, codes...)
		return nil
	}
}

// WithFixes replaces the Fix of the findings whose codes are in fixes. It is for a program
// whose users set its limits in something other than Go, such as a file.
func WithFixes(fixes map[string]string) Option {
	fixes = maps.Clone(fixes)
	return func(s *settings) error {
		s.fixes = fixes
		return nil
	}
}
