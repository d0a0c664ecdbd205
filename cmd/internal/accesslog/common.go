package accesslog

import (
	"regexp"
	"strconv"
	"strings"
)

// parseCommon reads the common format, and what the combined one and nginx add to it:
//
//	peer ident user [time] "request" status size "referrer" "agent" "forwarded for"
//
// Everything after the status may be missing, as in a line that was cut off.
func (p *parser) parseCommon(line string, e *Entry) (err error) {
	// A client can put a time in its user name, but not a quote that isn't escaped.
	front, rest, found := strings.Cut(line, `] "`)
	bracket := strings.LastIndex(front, " [")
	if !found || bracket < 0 {
		return errNoTime
	}
	if e.Time, err = p.parseTime(front[bracket+2:]); err != nil {
		return err
	}
	if err := e.setParties(front[:bracket]); err != nil {
		return err
	}
	request, rest, found := e.cutRequest(rest)
	if !found {
		return errStatus
	}
	if p.want.Details {
		e.User = unescape(e.User)
		e.setRequest(unescape(request))
	}
	p.addHeaders(rest, e)
	return nil
}

// cutRequest cuts s around the first quote that a status follows, and sets that status.
// An earlier quote is in the target, where Traefik does not escape it.
func (e *Entry) cutRequest(s string) (request, rest string, found bool) {
	for rest = s; ; {
		if _, rest, found = cutQuoted(rest); !found {
			return "", "", false
		}
		if !strings.HasPrefix(rest, " ") {
			continue
		}
		status, after, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
		if n, err := strconv.Atoi(status); err == nil && len(status) == 3 || status == "-" || status == "0" {
			e.Status = n
			return s[:len(s)-len(rest)-1], after, true
		}
	}
}

// hostName wants a letter in the last label, so that half an address is no name.
var hostName = regexp.MustCompile(`^([\w-]+\.)*[A-Za-z][\w-]*$`)

// setParties reads the fields before the time.
func (e *Entry) setParties(fields string) error {
	// Traefik writes the whole of X-Forwarded-For in place of the peer.
	end := 0
	for {
		space := strings.IndexByte(fields[end:], ' ')
		if space < 0 {
			return errPeer
		}
		if end += space + 1; !strings.HasSuffix(fields[:end], ", ") {
			break
		}
	}
	peer := fields[:end-1]
	ident, user, _ := strings.Cut(fields[end:], " ")
	if parseAddress(ident).IsValid() {
		// Apache's vhost_combined starts with the site. Of two addresses, either might be the peer.
		if parseAddress(peer).IsValid() && !strings.Contains(peer, ":") {
			return errPeer
		}
		e.Host, peer = peer, ident
		_, user, _ = strings.Cut(user, " ")
	}
	e.User = user
	if comma := strings.LastIndexByte(peer, ','); comma >= 0 {
		e.addHeader(ForwardedFor, peer)
		peer = strings.TrimSpace(peer[comma+1:])
	}
	err := e.setPeer(peer)
	// With other fields, the name is that of whatever collected the log.
	if err != nil && ident == "-" && user != "" && !strings.Contains(user, " ") && hostName.MatchString(peer) {
		e.PeerName, err = peer, nil
	}
	return err
}

// addHeaders reads the quoted fields that follow the status.
func (p *parser) addHeaders(rest string, e *Entry) {
	for i := 0; ; i++ {
		_, opened, _ := strings.Cut(rest, `"`)
		field, after, closed := cutQuoted(opened)
		switch rest = after; {
		case !closed:
			return
		case rest == "" && i != 1 && lastAddress(field).IsValid():
			e.addHeader(ForwardedFor, field)
		case i == 0 && p.want.header("Referer"):
			e.addHeader("Referer", unescape(field))
		case i == 1 && p.want.header("User-Agent"):
			e.addHeader("User-Agent", unescape(field))
		}
	}
}

// cutQuoted cuts s around its first quote that is not escaped.
func cutQuoted(s string) (field, rest string, closed bool) {
	for from := 0; ; {
		i := strings.IndexByte(s[from:], '"')
		if i < 0 {
			return s, "", false
		}
		i += from
		if backslashes := i - len(strings.TrimRight(s[:i], `\`)); backslashes%2 == 0 {
			return s[:i], s[i+1:], true
		}
		from = i + 1
	}
}

// unescape undoes nginx's \x22 and Apache's \", both of which Go has too.
func unescape(field string) string {
	if strings.Contains(field, `\`) {
		if text, err := strconv.Unquote(`"` + field + `"`); err == nil {
			return text
		}
	}
	return field
}
