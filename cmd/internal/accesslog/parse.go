package accesslog

import (
	"bytes"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"
)

// The reasons for which a line is skipped.
var (
	errNoTime    = errors.New("there is no time followed by a request")
	errTime      = errors.New("the time is not valid")
	errYear      = errors.New("the year is not between 1971 and 2099")
	errPeer      = errors.New("the client's address is not valid")
	errStatus    = errors.New("no status follows the request")
	errJSON      = errors.New("the JSON is not valid")
	errOwnJSON   = errors.New("the JSON is neither Caddy's, Traefik's nor CloudFront's")
	errMessage   = errors.New("there is a message in place of a request")
	errNoClient  = errors.New("Envoy's X-Forwarded-For is empty, so the client is unknown; turn on use_remote_address")
	errQuotes    = errors.New("a header has quotes that Envoy did not escape, so the client is in doubt")
	errFields    = errors.New("some of the format's fields are missing")
	errNoHTTPLog = errors.New("HAProxy logged a connection in place of a request; add option httplog")
	timeLayouts  = []string{"02/Jan/2006:15:04:05 -0700", time.RFC3339, "2006-01-02T15:04:05Z0700", "2006/01/02 15:04:05"}
)

// errOtherFormat says that a line is for another parser to try.
var errOtherFormat = errors.New("the line has another format")

// A time outside these is a clock that was never set, or beyond what a limiter can count.
var firstTime, lastTime = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// A parser turns the lines of one log into entries.
type parser struct {
	want Want
	json fastjson.Parser
	// columns are those of CloudFront's last #Fields line, if there was one.
	columns []string
	// The last time that was read, which the next line often has too.
	timeText string
	time     time.Time
}

// parse fills e from a line that is not empty.
func (p *parser) parse(line []byte, e *Entry) error {
	*e = Entry{Headers: e.Headers[:0]}
	if err := p.parseAny(withoutPrefix(line), e); err != nil {
		return err
	}
	if e.Time.Before(firstTime) || !e.Time.Before(lastTime) {
		return errYear
	}
	if e.Status < 100 || e.Status > 999 {
		e.Status = 0
	}
	if e.User == "-" || e.User == `""` {
		e.User = ""
	}
	if !p.want.Details {
		e.Method, e.Host, e.Target, e.User = "", "", "", ""
	}
	return nil
}

// parseAny tells the formats apart by what comes before anything that a client wrote.
func (p *parser) parseAny(raw []byte, e *Entry) error {
	if len(raw) == 0 {
		return errMessage
	} else if raw[0] == '{' {
		return p.parseJSON(raw, e)
	}
	line := string(raw)
	first, _, _ := strings.Cut(line, " ")
	switch {
	case line[0] == '#' || strings.Contains(first, "\t"):
		return p.parseCloudFront(line, e)
	case slices.Contains(albTypes, first):
		return p.parseALB(line, e)
	}
	// The common format is tried first, for speed. No line of the others has its start.
	err := p.parseCommon(line, e)
	if errors.Is(err, errNoTime) || errors.Is(err, errPeer) {
		for _, parse := range [...]func(string, *Entry) error{p.parseEnvoy, p.parseHAProxy} {
			*e = Entry{Headers: e.Headers[:0]}
			if err := parse(line, e); !errors.Is(err, errOtherFormat) {
				return err
			}
		}
	}
	return err
}

// prefix is what "docker compose logs" and "kubectl logs --prefix" put before each line,
// in colour or not, and with a time or not.
var prefix = regexp.MustCompile(`^((\x1b\[[\d;]+m)?[\w.-]+ +\|( ?\x1b\[0m)?|\[pod/[\w./-]+\]) *(\d{4}-[\d-]+T[\d:]+\.\d{9}\S+ +)?`)

func withoutPrefix(line []byte) []byte {
	if _, rest, _ := bytes.Cut(line, []byte(" ")); line[0] != '[' && !bytes.HasPrefix(bytes.TrimLeft(rest, " "), []byte("|")) {
		return line // as most do, and much sooner than the expression would
	}
	return line[len(prefix.Find(line)):]
}

func (p *parser) parseTime(text string) (time.Time, error) {
	if text == p.timeText && text != "" {
		return p.time, nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			p.timeText, p.time = text, t
			return t, nil
		}
	}
	return time.Time{}, errTime
}

// parseAddress reads an address with or without a port. It returns the zero Addr for
// anything else.
func parseAddress(text string) netip.Addr {
	if len(text) < len("::") {
		return netip.Addr{} // usually a dash, for which errors would be made in vain
	}
	addr, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		addr = withPort.Addr()
	}
	return addr.WithZone("")
}

// lastAddress is parseAddress for the last entry of a list.
func lastAddress(list string) netip.Addr {
	return parseAddress(strings.TrimSpace(list[strings.LastIndexByte(list, ',')+1:]))
}

// mayEndInAddress is quicker than lastAddress, and also passes a port in any form.
func mayEndInAddress(list []byte) bool {
	last := bytes.TrimSpace(list[bytes.LastIndexByte(list, ',')+1:])
	return bytes.ContainsAny(last, ".:") && len(bytes.TrimLeft(last, "0123456789abcdefABCDEF.:[]")) == 0
}

func (e *Entry) setPeer(text string) error {
	if e.Peer = parseAddress(text); !e.Peer.IsValid() && text != "unix:" && text != "@" {
		return errPeer
	}
	return nil
}

// setRequest reads a line such as "GET / HTTP/1.1".
func (e *Entry) setRequest(line string) {
	e.Method, e.Target, _ = strings.Cut(line, " ")
	if protocol := strings.LastIndex(e.Target, " HTTP/"); protocol >= 0 {
		e.Target = e.Target[:protocol]
	}
}

// setPeerWithPort is for logs that always add a port, and put no brackets around IPv6.
func (e *Entry) setPeerWithPort(text string) error {
	host := text[:max(0, strings.LastIndexByte(text, ':'))]
	if host == "unix" {
		return nil
	}
	return e.setPeer(host)
}

// addIfWanted is addHeader for one that is kept only on request.
func (p *parser) addIfWanted(e *Entry, name, value string) {
	if p.want.header(name) {
		e.addHeader(name, value)
	}
}

// addHeader leaves out what a log has in place of a value, which would else be a key
// that all clients share.
func (e *Entry) addHeader(name, value string) {
	if value != "" && value != "-" && value != "REDACTED" {
		e.Headers = append(e.Headers, Header{name, value})
	}
}
