package accesslog

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// envoyStart ends at the quote that opens X-Forwarded-For. Istio has more fields after the flags.
	envoyStart   = regexp.MustCompile(`^[^"]*?\[(\d{4}-\S+)\] "(\S+) (\S+) (\S+)" (\d+) [\w,-]+ (?:.*?" )??\d+ \d+ [\d-]+ [\d-]+ "`)
	envoyMessage = regexp.MustCompile(`^\[\d{4}-[\d :.-]+\]\[\d+\]\[`)
)

// parseEnvoy reads Envoy's default format, and Istio's, which adds to it:
//
//	[time] "request" status flags received sent duration upstream "forwarded for" "agent" "id" "host" "upstream"
//
// There is no field for the peer. Envoy appends it to X-Forwarded-For if use_remote_address
// is on, and otherwise takes that header's last entry for the client.
func (p *parser) parseEnvoy(line string, e *Entry) (err error) {
	if envoyMessage.MatchString(line) {
		return errMessage
	}
	if !strings.Contains(line, `Z] "`) {
		return errOtherFormat
	}
	start := envoyStart.FindStringSubmatch(line)
	if start == nil {
		return errOtherFormat
	} else if start[4] == "-" { // no protocol, so a TCP connection
		return errMessage
	}
	if e.Time, err = p.parseTime(start[1]); err != nil {
		return err
	}
	e.Method, e.Target = start[2], start[3]
	e.Status, _ = strconv.Atoi(start[5])

	quoted := strings.Split(line[len(start[0]):], `" "`)
	if len(quoted) < 5 {
		return errFields
	} else if len(quoted) > 5 {
		return errQuotes
	}
	e.Host = quoted[3]
	p.addIfWanted(e, "User-Agent", quoted[1])
	chain := quoted[0]
	if chain == "-" {
		// Istio goes on with a cluster, two local addresses and the peer.
		if more := strings.Fields(quoted[4]); len(more) > 4 {
			return e.setPeer(more[4])
		}
		return errNoClient
	}
	comma := strings.LastIndexByte(chain, ',')
	e.addHeader(ForwardedFor, chain[:max(0, comma)])
	return e.setPeer(strings.TrimSpace(chain[comma+1:]))
}
