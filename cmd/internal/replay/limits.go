package replay

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// rateName names the limiter of -rate.
const rateName = "rate"

// newRun builds the limiters that s asks for.
func newRun(s settings) (*run, error) {
	r := &run{byName: map[string]*trial{}, request: newRequest()}
	// The core's findings are about a program, and advise in Go. A report has warnings instead.
	silent := slog.New(slog.DiscardHandler)
	options := []weir.Option{
		weir.WithClock(r.clock.now), weir.WithLogger(silent), weir.WithObserver(r.observe),
		weir.WithoutFindings("calendar-in-memory"), weir.WithUser(func(weir.Request) string { return r.entry.User }),
	}
	var limiters []*weir.Limiter
	lacks := map[string][]string{}
	switch {
	case s.file != nil && s.rate != nil:
		return nil, errors.New("replay takes -limits or -rate, not both")
	case s.file != nil:
		limits, err := weirconfig.Load(*s.file, weirconfig.Code{
			Defaults: options, Logger: silent,
			DoWithout: func(limiter, setting string) { lacks[limiter] = append(lacks[limiter], setting) },
		})
		if err != nil {
			return nil, err
		}
		r.gate, limiters, r.hasFile = limits.Gate(), limits.Registry().Limiters(), true
	case s.rate != nil:
		rate, err := weir.ParseRate(*s.rate)
		if err != nil {
			return nil, fmt.Errorf("-rate: %s", strings.TrimPrefix(err.Error(), "weir: "))
		}
		limiter, err := weir.New(rate, append(options, weir.WithName(rateName))...)
		if err != nil {
			return nil, err
		}
		r.gate, limiters = weir.NewGate(limiter), []*weir.Limiter{limiter}
	}
	for _, l := range limiters {
		t := newTrial(l, lacks[l.Name()])
		if r.hasFile {
			t.clients = new(census[string])
		}
		r.trials, r.byName[l.Name()] = append(r.trials, t), t
	}
	return r, r.trust(s.proxies)
}

// trust settles whose proxy settings say who a line's client is: the flag's, else
// those of the file's first limiter on addresses, else those of its first.
func (r *run) trust(proxies *string) (err error) {
	if proxies != nil {
		if r.proxies, err = strconv.Atoi(strings.TrimSpace(*proxies)); err != nil || r.proxies < 0 || r.proxies > maxProxies {
			return fmt.Errorf("-trusted-proxies %q: want a count of proxies, from 0 to %d", *proxies, maxProxies)
		}
	} else if r.hasFile && len(r.trials) > 0 {
		onAddresses := slices.IndexFunc(r.trials, func(t *trial) bool { return t.key == "ip" })
		r.addresses, r.fileTrusts = r.trials[max(onAddresses, 0)].limiter, true
		return nil
	}
	r.addresses, err = weir.New(weir.Unlimited(), weir.WithTrustedProxies(r.proxies))
	return err
}
