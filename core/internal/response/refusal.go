package response

import (
	"net/http"
	"slices"
	"strings"
	"sync"
)

// A Refusal holds the header values of one in one allocation.
type Refusal struct {
	quota                                                                   quotaValues
	retryAfter, shouldRetry, cacheControl, vary, contentType, contentLength [1]string
}

// Refuse sets the headers that do not depend on the body. They tell of the quota that
// refused, which outdates what earlier middleware has said. seconds is the wait, or 0 if
// waiting would not help.
func (h Header) Refuse(refusing *Quota, quotas []Quota, seconds int64) *Refusal {
	f := new(Refusal)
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
		f.quota.set(h, refusing)
	}
	if refusing.Styles&IETF != 0 {
		describeIETF(h.Header, refusing, quotas)
	}
	if seconds > 0 {
		h.set("Retry-After", hold(&f.retryAfter, countText(seconds)))
	}
	if seconds == 0 || seconds > 60 { // model SDKs would sleep for days
		h.set("X-Should-Retry", hold(&f.shouldRetry, "false"))
	}
	h.set("Cache-Control", hold(&f.cacheControl, "no-store"))
	if vary == nil {
		h.set("Vary", hold(&f.vary, "Accept"))
	} else if !variesByAccept(vary) {
		h.Header["Vary"] = append(slices.Clip(vary), "Accept") // never in place: middleware may share the slice
	}
	return f
}

func variesByAccept(vary []string) bool {
	for name := range strings.SplitSeq(strings.Join(vary, ","), ",") {
		if strings.EqualFold(strings.TrimSpace(name), "Accept") {
			return true
		}
	}
	return false
}

// bodies can be reused because a writer may not keep what it is given. The page, which
// is the longest, fits in one.
var bodies = sync.Pool{New: func() any { return new([1280]byte) }}

// Write sends the status, and the body that r prefers for a reason such as "quota".
func (f *Refusal) Write(w http.ResponseWriter, h Header, r *http.Request, status int, reason string, seconds int64) {
	room := bodies.Get().(*[1280]byte)
	defer bodies.Put(room)
	contentType, body := appendBody(room[:0], r, status, wordsFor(reason, seconds), seconds, f.retryAfter[0])
	h.set("Content-Type", hold(&f.contentType, contentType))
	f.send(w, h, r, status, body)
}

// Replay sends what a responder has written, in place of Write.
func (f *Refusal) Replay(w http.ResponseWriter, h Header, r *http.Request, written *Recorder) {
	if _, typed := h.Header["Content-Type"]; !typed && len(written.body) > 0 {
		h.set("Content-Type", hold(&f.contentType, http.DetectContentType(written.body)))
	}
	f.send(w, h, r, written.status, written.body)
}

func (f *Refusal) send(w http.ResponseWriter, h Header, r *http.Request, status int, body []byte) {
	h.set("Content-Length", hold(&f.contentLength, countText(int64(len(body)))))
	if w.WriteHeader(status); r.Method != http.MethodHead {
		_, _ = w.Write(body) // fails only if the client has gone
	}
}
