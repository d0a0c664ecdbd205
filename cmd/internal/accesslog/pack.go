package accesslog

import (
	"encoding/binary"
	"net/netip"
)

// pack appends an entry that is to wait. As bytes it takes a tenth of the room and gives
// the collector nothing to follow. It is a count of headers and its
// status, then each text after its length. All numbers are varints.
func pack(b []byte, e *Entry) []byte {
	b = binary.AppendUvarint(b, uint64(len(e.Headers)))
	b = binary.AppendUvarint(b, uint64(e.Status))
	b = binary.AppendUvarint(b, uint64(e.Peer.BitLen()/8))
	b, _ = e.Peer.AppendBinary(b) // it cannot fail
	for _, text := range e.texts() {
		b = appendText(b, *text)
	}
	for _, h := range e.Headers {
		b = appendText(appendText(b, h.Name), h.Value)
	}
	return b
}

func (e *Entry) texts() [5]*string {
	return [...]*string{&e.PeerName, &e.Method, &e.Host, &e.Target, &e.User}
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// A cursor is what is left to read of a packed entry.
type cursor string

func (c *cursor) number() int {
	n, size := binary.Uvarint([]byte((*c)[:min(len(*c), binary.MaxVarintLen32)]))
	*c = (*c)[size:]
	return int(n)
}

func (c *cursor) text() string {
	n := c.number()
	text := string((*c)[:n])
	*c = (*c)[n:]
	return text
}

// unpack fills all of e but its Time.
func (c *cursor) unpack(e *Entry) {
	headers := c.number()
	e.Status = c.number()
	e.Peer, _ = netip.AddrFromSlice([]byte(c.text()))
	for _, text := range e.texts() {
		*text = c.text()
	}
	e.Headers = e.Headers[:0]
	for range headers {
		e.Headers = append(e.Headers, Header{c.text(), c.text()})
	}
}
