package accesslog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// albTypes are the words with which a line of an Application Load Balancer begins.
var albTypes = []string{"http", "https", "h2", "grpcs", "ws", "wss"}

// parseALB reads a line of an Application Load Balancer:
//
//	type end name peer:port target:port 3×seconds status target-status received sent "request" "agent" … priority start …
func (p *parser) parseALB(line string, e *Entry) (err error) {
	front, rest, _ := strings.Cut(line, ` "`)
	fields := strings.Fields(front)
	request, rest, found := strings.Cut(rest, `" "`)
	if len(fields) != 12 || !found {
		return errFields
	}
	agent, rest, _ := cutQuoted(rest)
	// A limiter sees the start, and a WebSocket's may be hours before its end.
	at := fields[1]
	for field := range strings.SplitSeq(rest, " ") {
		if len(field) == len(at) && field[len(field)-1] == 'Z' && field[0] != '"' {
			at = field // the last, since a client can write in the trace id before it
		}
	}
	if e.Time, err = p.parseTime(at); err != nil {
		return err
	}
	e.Status, _ = strconv.Atoi(fields[8])
	e.setRequest(unescape(request))
	p.addIfWanted(e, "User-Agent", unescape(agent))
	return e.setPeerWithPort(fields[3])
}

// cloudFrontColumns begin the default format, for a log that has lost its #Fields line.
var cloudFrontColumns = strings.Fields(`date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status
	cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol
	cs-bytes time-taken x-forwarded-for`)

// maxColumns is several times what CloudFront has, and bounds the search for each.
const maxColumns = 256

// parseCloudFront reads a line of CloudFront's standard log, whose values have tabs between them.
func (p *parser) parseCloudFront(line string, e *Entry) error {
	if line[0] == '#' {
		if names, ok := strings.CutPrefix(line, "#Fields:"); ok {
			p.columns = strings.Fields(names)
			p.columns = p.columns[:min(len(p.columns), maxColumns)]
		}
		return errMessage
	}
	columns, values := p.columns, strings.Split(line, "\t")
	if columns == nil {
		columns = cloudFrontColumns
	}
	if len(values) < len(columns) {
		return errFields
	}
	return p.fillFromCloudFront(func(name string) string {
		if i := slices.Index(columns, name); i >= 0 {
			return values[i]
		}
		return ""
	}, e)
}

// fillFromCloudFront takes values that were percent-encoded once more than they were sent.
func (p *parser) fillFromCloudFront(encoded func(name string) string, e *Entry) (err error) {
	field := func(name string) string {
		if value := encoded(name); value != "-" {
			return percentDecoded(value)
		}
		return ""
	}
	if e.Time, err = time.Parse(time.DateTime, field("date")+" "+field("time")); err != nil {
		return errTime
	}
	e.Status, _ = strconv.Atoi(field("sc-status"))
	e.Method, e.Host, e.Target = field("cs-method"), cmp.Or(field("x-host-header"), field("cs(Host)")), field("cs-uri-stem")
	if query := field("cs-uri-query"); query != "" {
		e.Target += "?" + query
	}
	e.addHeader(ForwardedFor, unescape(field("x-forwarded-for")))
	p.addIfWanted(e, "Referer", field("cs(Referer)"))
	p.addIfWanted(e, "User-Agent", field("cs(User-Agent)"))
	return e.setPeer(field("c-ip"))
}
