package accesslog

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// haproxyStart passes over what syslog puts first. A connection that failed has no timers.
	haproxyStart = regexp.MustCompile(`^(?:[^"]*?[ >])??([^ >]+:\d+) \[(\d\d/\w{3}/[\d:]+\.\d{3})\] \S+(?: \S+ [\d/+-]+ (-?\d+) )?`)
	// haproxyPlain is all that it logs of a request without option httplog.
	haproxyPlain = regexp.MustCompile(`^[^"]*Connect from \S+ to \S+ \(`)
)

// parseHAProxy reads the format of option httplog, which option httpslog extends:
//
//	peer:port [time] frontend backend/server timers status size … {headers} "request"
//
// The time is local, with no zone. The captured headers have no names, so they are not used.
func (*parser) parseHAProxy(line string, e *Entry) (err error) {
	start := haproxyStart.FindStringSubmatch(line)
	if start == nil {
		if haproxyPlain.MatchString(line) {
			return errNoHTTPLog
		}
		return errOtherFormat
	}
	if start[3] == "" {
		return errMessage
	}
	// Clients' quotes are written as #22, and a long line is cut off before the second.
	_, request, found := strings.Cut(line[len(start[0]):], ` "`)
	if !found {
		return errNoHTTPLog
	}
	if e.Time, err = time.ParseInLocation("02/Jan/2006:15:04:05", start[2], time.Local); err != nil {
		return errTime
	}
	e.Status, _ = strconv.Atoi(start[3])
	request, _, _ = strings.Cut(request, `"`)
	if strings.Contains(request, "#") {
		request = percentDecoded(strings.ReplaceAll(strings.ReplaceAll(request, "%", "%25"), "#", "%"))
	}
	e.setRequest(request)
	return e.setPeerWithPort(start[1])
}

func percentDecoded(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
