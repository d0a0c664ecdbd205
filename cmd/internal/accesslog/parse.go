package accesslog

import (
	"bytes"
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/valyala/fastjson"
)

// The reasons for which a line is skipped.
var (
	errNoTime   = errors.New("there is no time followed by a request")
	errTime     = errors.New("the time is not valid")
	errYear     = errors.New("the year is not between 1971 and 2099")
	errPeer     = errors.New("the client's address is not valid")
	errStatus   = errors.New("no status follows the request")
	errJSON     = errors.New("the JSON is not valid")
	errOwnJSON  = errors.New("the JSON is neither Caddy's nor Traefik's")
	errMessage  = errors.New("there is a message in place of a request")
	timeLayouts = []string{"02/Jan/2006:15:04:05 -0700", time.RFC3339, "2006-01-02T15:04:05Z0700", "2006/01/02 15:04:05"}
)

// A time outside these is a clock that was never set, or beyond what a limiter can count.
var firstTime, lastTime = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// A parser turns lines into entries.
type parser struct {
	want Want
	json fastjson.Parser
	// The last time that was read, which the next line often has too.
	timeText string
	time     time.Time
}

// parse fills e from a line that is not empty.
func (p *parser) parse(line []byte, e *Entry) (err error) {
	*e = Entry{Headers: e.Headers[:0]}
	if line[0] == '{' {
		err = p.parseJSON(line, e)
	} else {
		err = p.parseCommon(string(line), e)
	}
	if err != nil {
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

// addHeader leaves out what a log has in place of a value, which would else be a key
// that all clients share.
func (e *Entry) addHeader(name, value string) {
	if value != "" && value != "-" && value != "REDACTED" {
		e.Headers = append(e.Headers, Header{name, value})
	}
}
