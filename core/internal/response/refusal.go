package response

import (
	"net/http"
	"slices"
	"strings"
)

// Refuse sets the headers that do not depend on the body. They tell of the quota that
// refused, which outdates what earlier middleware has said. seconds is the wait, or 0 if
// waiting would not help.
func (h Header) Refuse(refusing *Quota, quotas []Quota, seconds int64) {
	m := rooms.Get().(*room)
	var vary []string
	if len(h.Header) > 0 {
		vary = h.Header["Vary"]
		for _, name := range [...]string{limitHeader, remainingHeader, resetHeader, ietfHeader} {
			delete(h.Header, name)
		}
		if refusing.Styles&IETF == 0 {
			delete(h.Header, ietfPolicyHeader)
		}
	}
	if refusing.Styles&XRateLimit != 0 {
		m.describe(h, refusing)
	}
	if refusing.Styles&IETF != 0 {
		describeIETF(h.Header, refusing, quotas)
	}
	v := m.take(h, 4)
	if seconds > 0 {
		h.set("Retry-After", v.hold(0, m.text(seconds)))
	}
	if seconds == 0 || seconds > 60 { // model SDKs would sleep for days
		h.set("X-Should-Retry", v.hold(1, "false"))
	}
	h.set("Cache-Control", v.hold(2, "no-store"))
	if vary == nil {
		h.set("Vary", v.hold(3, "Accept"))
	} else if !variesByAccept(vary) {
		h.Header["Vary"] = append(slices.Clip(vary), "Accept") // never in place: middleware may share the slice
	}
	rooms.Put(m)
}

func variesByAccept(vary []string) bool {
	for name := range strings.SplitSeq(strings.Join(vary, ","), ",") {
		if strings.EqualFold(strings.TrimSpace(name), "Accept") {
			return true
		}
	}
	return false
}

// Send writes the status, and the body that r prefers for a reason such as "quota".
func (h Header) Send(w http.ResponseWriter, r *http.Request, status int, reason string, seconds int64) {
	m := rooms.Get().(*room)
	contentType, body := appendBody(m.body[:0], r, status, wordsFor(reason, seconds), seconds)
	m.send(w, h, r, status, contentType, body)
	rooms.Put(m)
}

// Replay sends what a responder has written, in place of Send.
func (h Header) Replay(w http.ResponseWriter, r *http.Request, written *Recorder) {
	m, contentType := rooms.Get().(*room), ""
	if _, typed := h.Header["Content-Type"]; !typed && len(written.body) > 0 {
		contentType = http.DetectContentType(written.body)
	}
	m.send(w, h, r, written.status, contentType, written.body)
	rooms.Put(m)
}

func (m *room) send(w http.ResponseWriter, h Header, r *http.Request, status int, contentType string, body []byte) {
	v := m.take(h, 2)
	if contentType != "" {
		h.set("Content-Type", v.hold(0, contentType))
	}
	h.set("Content-Length", v.hold(1, m.text(int64(len(body)))))
	if w.WriteHeader(status); r.Method != http.MethodHead {
		_, _ = w.Write(body) // fails only if the client has gone
	}
}
