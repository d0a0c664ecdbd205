package model

import (
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
)

// A Response is the body of a call's response. It gives the same bytes as they arrive, less
// a usage that the client did not ask for, and reads the usage from them. Its memory does
// not depend on the body. It is for one goroutine.
type Response struct {
	call *Call
	body io.Closer

	// The decoder pulls bytes, and so does the relay, so the first runs as a coroutine.
	next    func() ([]byte, bool)
	stop    func()
	pending []byte
	tape    tape
	scanner

	counts [maxSlots]int64
	roles  [maxSlots]role // of the counts that have been reported
	// The bytes of text since the output was last reported, and since that report last rose.
	sinceReport, sinceRise int64
	unparsed               int64
	now                    sighting
}

// A sighting is what one event or JSON document has had so far.
type sighting struct {
	text       int64
	reported   role
	outputRose bool
	hasChoices bool
}

// Watch puts a Response in the place of res's body, which must not be compressed.
func (c *Call) Watch(res *http.Response) *Response {
	r := &Response{call: c, body: res.Body, tape: tape{from: res.Body}}
	r.next, r.stop = iter.Pull(r.run)
	if res.Body = r; c.askUsage != nil {
		res.ContentLength = -1
		res.Header.Del("Content-Length")
	}
	return r
}

func (r *Response) Read(p []byte) (int, error) {
	if len(r.pending) == 0 {
		var more bool
		if r.pending, more = r.next(); !more {
			return 0, r.tape.err
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

// Close may be called again.
func (r *Response) Close() error {
	r.stop()
	if r.pending = nil; r.tape.err == nil {
		r.tape.err = io.ErrClosedPipe
	}
	return r.body.Close()
}

// run tells the format by its first byte, since servers differ in what they call it.
func (r *Response) run(pass func([]byte) bool) {
	t := &r.tape
	t.pass, t.buffer = pass, tapeBuffers.Get().(*tapeBuffer)
	defer tapeBuffers.Put(t.buffer)
	first := t.peek()
	for ; len(first) > 0 && strings.IndexByte(" \t\r\n\ufeff", first[0]) >= 0; first = t.peek() {
		t.advance(1)
	}
	if len(first) > 0 && (first[0] == '{' || first[0] == '[') {
		r.documents(t)
	} else {
		r.events()
	}
	t.send(t.end)
}

func (r *Response) events() {
	t, e := &r.tape, new(event)
	for t.err == nil || t.next < t.end {
		if *e = (event{tape: t}); r.call.askUsage != nil {
			t.hold()
		}
		if last := r.documents(e); last.reported != 0 && !last.hasChoices {
			t.cut()
		}
		r.unparsed += e.stray
	}
}

// documents reads JSON values to the end of in, and returns what the last one had.
func (r *Response) documents(in source) (last sighting) {
	if r.clipper = (clipper{source: in}); !errors.Is(r.err, io.EOF) { // after a clean end it can go on
		r.Reset(&r.clipper, lenient...)
	}
	r.err = nil
	for kind := r.kind(); kind != 0; kind = r.kind() {
		switch kind {
		case '[', ']': // one list may have all the documents
			r.step()
		case '{':
			r.value(r.call.dialect.response)
			last = r.conclude()
		default:
			r.unparsed += r.allText()
		}
	}
	if !errors.Is(r.err, io.EOF) && !errors.Is(r.err, io.ErrUnexpectedEOF) {
		if rest := int64(len(r.UnreadBuffer())) + drain(in); rest > int64(len(" [DONE]\r\n")) {
			r.unparsed += rest
		}
	}
	if errors.Is(r.err, errEndless) {
		r.scanner = scanner{} // for a small buffer again
	}
	return last
}

func (r *Response) value(f *field) {
	if f == nil {
		r.skip()
		return
	}
	switch kind := r.kind(); {
	case f.role&outputText != 0:
		r.now.text += r.allText()
	case f.role&counts != 0 && kind == '0':
		r.report(f)
	case kind == '{':
		r.now.hasChoices = r.now.hasChoices || f.role&choiceList != 0
		for r.step(); r.more(); {
			r.value(f.below[string(r.word())])
		}
	case kind == '[' && r.StackDepth() < maxNesting:
		for r.step(); r.more(); {
			r.value(f)
		}
	default:
		r.skip()
	}
}

func (r *Response) report(f *field) {
	if n, ok := r.count(); ok {
		r.now.reported |= f.role
		r.now.outputRose = r.now.outputRose || f.role&outputCount != 0 && n > r.counts[f.slot]
		r.counts[f.slot], r.roles[f.slot] = n, f.role
	}
}

// conclude ends a document. A report covers the text beside it, whichever came first.
func (r *Response) conclude() (seen sighting) {
	seen, r.now = r.now, sighting{}
	if r.sinceReport += seen.text; seen.reported&outputCount != 0 {
		r.sinceReport = 0
	}
	if r.sinceRise += seen.text; seen.outputRose {
		r.sinceRise = 0
	}
	return seen
}

// sum adds up the counts that have a role.
func (r *Response) sum(of role) (n int64, reported bool) {
	for slot, has := range r.roles {
		if has&of != 0 {
			n, reported = n+r.counts[slot], true
		}
	}
	return n, reported
}

// Usage returns what has been reported, and a guess for what has not. Call it after Close.
func (r *Response) Usage() (u Usage, anyReported bool) {
	input, hasInput := r.sum(inputCount)
	output, hasOutput := r.sum(outputCount)
	total, hasTotal := r.sum(totalCount)
	cached, _ := r.sum(cachedCount)
	anyReported = hasInput || hasOutput || hasTotal

	unreported := r.sinceReport
	if isWhole := errors.Is(r.tape.err, io.EOF); !isWhole {
		// Some servers send zeros until the last event.
		unreported, hasInput, hasTotal = r.sinceRise, input > 0, total > 0
	} else if !hasOutput && hasInput && total > input {
		unreported = 0 // the total tells it
	}
	if !hasOutput && !hasTotal {
		unreported += r.unparsed
	}
	if output += guess(unreported); !hasInput && hasTotal {
		input = max(total-output, 0)
	} else if !hasInput {
		input = guess(r.call.text)
	}
	// A total may have tokens of thought that no other field has.
	return Usage{Input: input, Cached: min(cached, input), Output: max(output, total-input)}, anyReported
}
