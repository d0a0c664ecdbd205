// Package serve is the command "weir serve", a reverse proxy behind the limits of a file.
//
// A request passes, in order, the timeouts of package stall, the front with the file's
// gate, and package proxy. This package reads the command line, joins those, and runs them
// from start-up to shutdown.
package serve

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/cmd/internal/cli"
	"github.com/weir/weir/cmd/internal/forwardauth"
	"github.com/weir/weir/cmd/internal/proxy"
	"github.com/weir/weir/cmd/internal/safeurl"
	"github.com/weir/weir/cmd/internal/stores"
	weir "github.com/weir/weir/core"
)

// Command is "weir serve".
var Command = cli.Command{
	Name: "serve",
	Usage: `weir serve -upstream URL [-addr HOST:PORT] [-store URL] [-admin HOST:PORT] [-drain DURATION] FILE
        Pass requests on to an application, within the limits in FILE.
        -upstream      the application, as in http://127.0.0.1:3000; also https:// and h2c://.
                       $WEIR_UPSTREAM_KEY is sent to it in place of each listed key
        -forward-auth  caddy, traefik or nginx, in place of -upstream: answer that proxy's
                       question about each request
        -addr          where to listen; the default is 127.0.0.1:8080, and 0.0.0.0:8080 is public
        -store         redis://, redis+sentinel://, redis+cluster://, postgres://, sqlite:PATH or
                       memory; the default is $WEIR_STORE, or else weir.db beside FILE for
                       quotas and memory for the rest
        -admin         where to serve /metrics, /healthz and, if $WEIR_ADMIN_PASSWORD is set,
                       the admin page
        -usage-log     a file to get a JSON line for each charge to a quota; - is standard output
        -drain         how long a stop waits for requests and the store; the default is 10m`,
	Setup: setup,
}

// settings are the command line and the environment, checked.
type settings struct {
	file          string
	upstream      *proxy.Upstream // nil if there is an asker
	upstreamKey   string          // "" to pass the customer's on
	asker         *forwardauth.Asker
	addr          string
	store         string // "" for the default
	storeSource   string // the flag or variable that gave it
	admin         string // "" for no listener
	adminPassword string // "" for no page
	usageLog      string // "" for none, and "-" for stdout
	stdout        io.Writer
	timeouts      timeouts
}

type timeouts struct {
	header time.Duration // for a request's headers
	stall  time.Duration // for each further read and write
	idle   time.Duration // between requests
	linger time.Duration // for a cost, after the client has gone
	drain  time.Duration // for requests in progress and the store, at a shutdown
	settle time.Duration // for the store after the last request, even beyond drain
}

var usualTimeouts = timeouts{
	header: 10 * time.Second,
	stall:  time.Minute,
	// Longer than that of a load balancer in front, which would otherwise now and
	// then send a request on a connection that is closing.
	idle:   11 * time.Minute,
	linger: 10 * time.Minute,
	drain:  10 * time.Minute,
	// Enough for a working store, and little of a supervisor's grace period.
	settle: 3 * time.Second,
}

// heapFloor is allocated and never touched. The collector paces itself by the live heap, which
// in a proxy is so small that it would otherwise run dozens of times a second.
const heapFloor = 16 << 20

type flags struct{ upstream, forwardAuth, addr, store, admin, drain, usageLog string }

func setup(set *flag.FlagSet) func(files []string, stdout, stderr io.Writer) error {
	var f flags
	set.StringVar(&f.upstream, "upstream", "", "")
	set.StringVar(&f.forwardAuth, "forward-auth", "", "")
	set.StringVar(&f.addr, "addr", "127.0.0.1:8080", "")
	set.StringVar(&f.store, "store", "", "")
	set.StringVar(&f.admin, "admin", "", "")
	set.StringVar(&f.usageLog, "usage-log", "", "")
	set.StringVar(&f.drain, "drain", "", "")
	repeated := cli.WatchRepeats(set)
	return func(files []string, stdout, stderr io.Writer) error {
		s, err := f.check(files)
		if err = cmp.Or(repeated(), err); err != nil {
			return err
		}
		s.stdout = stdout
		signal.Ignore(syscall.SIGPIPE) // or a reader of the usage log that goes away would end the process
		defer runtime.KeepAlive(make([]byte, heapFloor))
		stop, reload := make(chan os.Signal, 2), make(chan os.Signal, 1)
		signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
		defer signal.Stop(stop)
		signal.Notify(reload, syscall.SIGHUP)
		defer signal.Stop(reload)
		return run(s, slog.New(slog.NewTextHandler(stderr, nil)), stop, reload)
	}
}

func (f flags) check(files []string) (s settings, err error) {
	switch {
	case len(files) != 1:
		return s, fmt.Errorf("serve takes one file, not %d", len(files))
	case safeurl.MayHoldPassword(files[0]):
		return s, errors.New("serve takes a file of limits, not a URL; a URL goes after -upstream or -store")
	}
	// A secret that is mounted from a file often ends with a line break.
	s = settings{
		file: files[0], usageLog: f.usageLog, timeouts: usualTimeouts,
		adminPassword: strings.TrimRight(os.Getenv("WEIR_ADMIN_PASSWORD"), "\r\n"),
	}
	s.store, s.storeSource = stores.Choose(f.store)
	if f.drain != "" {
		if s.timeouts.drain, err = weir.ParseDuration(f.drain); err != nil || s.timeouts.drain < 0 {
			return s, fmt.Errorf("-drain %q: want a length of time, as in 25s or 10m", f.drain)
		}
	}
	if err := f.checkRole(&s); err != nil {
		return s, err
	}
	if s.addr, err = listenAddress("-addr", f.addr); err == nil && f.admin != "" {
		s.admin, err = listenAddress("-admin", f.admin)
	}
	return s, err
}

// checkRole settles whether serve stands before an application or beside a proxy.
func (f flags) checkRole(s *settings) (err error) {
	key, hasKey := os.LookupEnv("WEIR_UPSTREAM_KEY")
	switch s.upstreamKey = strings.TrimSpace(key); {
	case f.upstream == "" && f.forwardAuth == "":
		return errors.New("serve needs the application's address, as in -upstream http://127.0.0.1:3000, or else -forward-auth")
	case f.forwardAuth != "" && (f.upstream != "" || hasKey):
		return errors.New("-forward-auth passes no request on, so it takes neither -upstream nor WEIR_UPSTREAM_KEY")
	case f.forwardAuth != "":
		if s.asker, err = forwardauth.Named(f.forwardAuth); err != nil {
			return fmt.Errorf("-forward-auth: %w", err)
		}
		return nil
	case hasKey && (s.upstreamKey == "" || strings.ContainsFunc(s.upstreamKey, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' })):
		return errors.New("WEIR_UPSTREAM_KEY is empty or has a space, a quotation mark or text outside ASCII; give the key alone, without Bearer")
	}
	if s.upstream, err = proxy.ParseUpstream(strings.TrimSpace(f.upstream)); err != nil {
		return fmt.Errorf("-upstream: %w", err)
	}
	if hasKey && s.upstream.HasUser() {
		return errors.New("-upstream has a user, and WEIR_UPSTREAM_KEY is set too; give one")
	}
	return nil
}

// listenAddress reads HOST:PORT. With no host it means loopback, so that nothing
// becomes public unless that was asked for.
func listenAddress(flag, text string) (string, error) {
	const advice = "want HOST:PORT, as in 127.0.0.1:8080"
	if safeurl.MayHoldPassword(text) {
		return "", fmt.Errorf("%s: %s, not a URL", flag, advice)
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		port = text
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%s %q: %s", flag, text, advice)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}
