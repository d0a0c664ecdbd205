package model

import (
	"bytes"
	"io"
	"sync"
)

type tapeBuffer = [32 << 10]byte

var tapeBuffers = sync.Pool{New: func() any { return new(tapeBuffer) }}

// maxHeldEvent is many times the length of an event that has only the usage.
const maxHeldEvent = 8 << 10

// A tape is a [source] that passes on what has been read from it, before it waits for more.
// Of its buffer, [:sent] has been passed on, [:next] has been read, and [:end] has come.
type tape struct {
	from            io.Reader
	pass            func([]byte) bool // false if nobody wants more
	buffer          *tapeBuffer
	sent, next, end int
	err             error // of from, or io.ErrClosedPipe if nobody wants more

	// While holding, what follows held may yet be cut out.
	holding bool
	held    int
}

func (t *tape) peek() []byte {
	for t.next == t.end && t.err == nil {
		t.fill()
	}
	return t.buffer[t.next:t.end]
}

func (t *tape) advance(n int) { t.next += n }

func (t *tape) fill() {
	keepFrom := t.end
	if t.holding = t.holding && t.end-t.held <= maxHeldEvent; t.holding {
		keepFrom = t.held
	}
	t.send(keepFrom)
	t.end = copy(t.buffer[:], t.buffer[keepFrom:t.end])
	if t.sent, t.held, t.next = 0, 0, t.end; t.err == nil {
		var n int
		n, t.err = t.from.Read(t.buffer[t.end:])
		t.end += n
	}
}

func (t *tape) send(upTo int) {
	if upTo > t.sent && t.pass != nil && !t.pass(t.buffer[t.sent:upTo]) {
		t.pass, t.err = nil, io.ErrClosedPipe
	}
	t.sent = upTo
}

// hold keeps back what is read from now on, in place of what it held before.
func (t *tape) hold() { t.holding, t.held = true, t.next }

// cut drops what has been held, unless it was too long for that.
func (t *tape) cut() {
	if t.holding {
		t.send(t.held)
		t.sent, t.holding = t.next, false
	}
}

// An event is a [source] of the data lines of one server-sent event.
type event struct {
	tape          *tape
	inData, ended bool
	hasFields     bool
	stray         int64 // bytes in lines that are no part of such events
}

func (e *event) peek() []byte {
	for !e.inData && !e.ended {
		e.startLine()
	}
	if e.ended {
		return nil
	}
	line := e.tape.peek()
	if i := bytes.IndexByte(line, '\n'); i >= 0 {
		return line[:i+1]
	}
	return line
}

func (e *event) advance(n int) {
	e.tape.advance(n)
	e.inData = n == 0 || e.tape.buffer[e.tape.next-1] != '\n'
}

// startLine reads a line's name, and the rest too unless it is data.
func (e *event) startLine() {
	name := make([]byte, 0, len("retry:"))
	for len(name) < cap(name) && (len(name) == 0 || name[len(name)-1] != ':' && name[len(name)-1] != '\n') {
		in := e.tape.peek()
		if len(in) == 0 {
			e.ended = true
			return
		}
		name = append(name, in[0])
		e.tape.advance(1)
	}
	switch string(name) {
	case "\n", "\r\n":
		e.ended = true
	case "data:":
		e.inData, e.hasFields = true, true
	case "event:", "id:", "retry:":
		e.hasFields = true
		e.skipLine()
	case ":":
		if e.skipLine(); e.tape.holding && !e.hasFields {
			e.tape.hold() // a comment that keeps the connection alive must not wait
		}
	default:
		if e.stray += int64(len(name)); name[len(name)-1] != '\n' {
			e.stray += e.skipLine()
		}
	}
}

func (e *event) skipLine() (size int64) {
	for e.inData = true; e.inData; {
		line := e.peek()
		if len(line) == 0 {
			e.inData, e.ended = false, true
			break
		}
		size += int64(len(line))
		e.advance(len(line))
	}
	return size
}

// drain reads the rest of a source, and returns its length.
func drain(s source) (size int64) {
	for part := s.peek(); len(part) > 0; part = s.peek() {
		size += int64(len(part))
		s.advance(len(part))
	}
	return size
}
