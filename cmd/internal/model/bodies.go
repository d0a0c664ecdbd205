package model

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"
)

const (
	maxBody = 32 << 20
	// maxHeld is the memory for all the bodies in a process, and maxShare that for one payer's.
	maxHeld  = 256 << 20
	maxShare = 2 * (maxBody + 1)
	// firstRoom is what a body gets before any of it has come, whatever length it claims.
	firstRoom = 16 << 10
)

var (
	tooLarge = &Refusal{Status: http.StatusRequestEntityTooLarge, Message: "The request's body is over 32 MiB."}
	noRoom   = &Refusal{Status: http.StatusServiceUnavailable, Message: "Too many large requests are in progress."}
)

// Bodies is the memory for the bodies that wait to be sent on. The zero value is empty.
// It is safe for concurrent use.
type Bodies struct {
	mu     sync.Mutex
	total  int
	shares map[string]int // by payer, of those that hold any
}

// change adds n bytes to what a payer holds, if they fit.
func (b *Bodies) change(payer string, n int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.total+n > maxHeld || b.shares[payer]+n > maxShare {
		return false
	}
	if b.shares == nil {
		b.shares = map[string]int{}
	}
	b.total += n
	if b.shares[payer] += n; b.shares[payer] == 0 {
		delete(b.shares, payer)
	}
	return true
}

// A heldBody counts against its Bodies until it is released.
type heldBody struct {
	data    []byte
	release func() // may be called again, from any goroutine
}

func (b *Bodies) read(r *http.Request, payer string) (*heldBody, *Refusal) {
	if r.ContentLength > maxBody {
		return nil, tooLarge
	}
	most := maxBody + 1 // one more, to find the end
	if r.ContentLength >= 0 {
		most = int(r.ContentLength) + 1
	}
	var data []byte
	for refusal := (*Refusal)(nil); ; {
		if room := min(max(4*cap(data), firstRoom), most); len(data) < cap(data) {
			n, err := r.Body.Read(data[len(data):cap(data)])
			if data = data[:len(data)+n]; len(data) == most {
				refusal = tooLarge
			} else if err == io.EOF {
				held := cap(data)
				return &heldBody{data, sync.OnceFunc(func() { b.change(payer, -held) })}, nil
			} else if err != nil {
				refusal = badRequest("The request's body broke off.")
			}
		} else if b.change(payer, room-cap(data)) {
			data = append(make([]byte, 0, room), data...)
		} else {
			refusal = noRoom
		}
		if refusal != nil {
			b.change(payer, -cap(data))
			return nil, refusal
		}
	}
}

// A preview lets a limiter that keys on a field read the body, without keeping it once it is sent.
type preview struct {
	body *heldBody
	read int
}

func (p *preview) Read(b []byte) (int, error) {
	if p.read >= len(p.body.data) {
		return 0, io.EOF
	}
	n := copy(b, p.body.data[p.read:])
	p.read += n
	return n, nil
}

// open returns the body with any patch, and its length. Reading it to the end releases it.
func (h *heldBody) open(p *patch) (io.Reader, int64) {
	if p == nil {
		p = new(patch)
	}
	data := h.data
	h.data = nil // a MultiReader lets go of each part that it has read
	return io.MultiReader(bytes.NewReader(data[:p.from]), strings.NewReader(p.text), bytes.NewReader(data[p.to:]), atEnd(h.release)),
		int64(len(data)+len(p.text)) - (p.to - p.from)
}

// atEnd is an empty reader that calls a function.
type atEnd func()

func (f atEnd) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}
