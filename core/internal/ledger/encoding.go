package ledger

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// An encoded Ledger is a header, its counts, the ids of its grants, and its books. Stores
// keep it, so it must not change; docs/formats.md has the fields. The zero Ledger is empty.
const headerSize, countSize, grantSize, bookSize = 39, 87, 8, 43

// ErrEncoding means that bytes are not an encoded Ledger.
var ErrEncoding = errors.New("not an encoded ledger")

func (l *Ledger) present() (quotas Quotas) {
	for per := range l.Counts {
		if l.Counts[per].End != 0 {
			quotas |= 1 << per
		}
	}
	return quotas
}

func (l *Ledger) size() int {
	size := headerSize + countSize*bits.OnesCount8(uint8(l.present())) + grantSize*len(l.Grants) + bookSize*len(l.Books)
	for i := range l.Books {
		size += len(l.Books[i].applied)
	}
	return size
}

var order = binary.BigEndian

func appendStamps(b []byte, stamps ...int64) []byte {
	for _, stamp := range stamps {
		b = order.AppendUint32(order.AppendUint16(b, uint16(stamp>>32)), uint32(stamp))
	}
	return b
}

func appendAmounts(b []byte, amounts ...int64) []byte {
	for _, amount := range amounts {
		b = order.AppendUint64(b, uint64(amount))
	}
	return b
}

func appendNumbers(b []byte, numbers ...uint32) []byte {
	for _, n := range numbers {
		b = append(b, byte(n>>16), byte(n>>8), byte(n))
	}
	return b
}

// Encode writes l over b, which may be what it was decoded from if it has no books.
func (l *Ledger) Encode(b []byte) []byte {
	if l.Born == 0 {
		return b[:0]
	}
	if size := l.size(); cap(b) < size {
		b = make([]byte, size)
	}
	b = appendStamps(b[:0], l.History, l.Now, l.Born, l.Joined, l.Horizon, l.Mark)
	b = append(b, byte(l.present()), byte(len(l.Grants)), byte(len(l.Books)))
	for per := range l.Counts {
		c := &l.Counts[per]
		if c.End == 0 {
			continue
		}
		b = appendAmounts(appendStamps(b, c.Begin, c.Last, c.End), c.Used, c.Limit, c.Granted, c.Carried)
		if b = append(b, c.Peak<<1); c.Hastened {
			b[len(b)-1] |= 1
		}
		b = appendAmounts(appendStamps(b, c.Earlier.Begin, c.Earlier.Last), c.Earlier.Used, c.Anchor)
		b = order.AppendUint32(order.AppendUint16(order.AppendUint16(b, c.From), c.Told), c.Teller)
	}
	for _, id := range l.Grants {
		b = order.AppendUint64(b, id)
	}
	for i := range l.Books {
		book := &l.Books[i]
		b = append(appendAmounts(appendStamps(order.AppendUint64(b, book.ID), book.Opened, book.Made), book.Sum), byte(book.Quotas))
		b = appendNumbers(order.AppendUint32(b, book.age), book.Round, book.Writes, book.floor)
		b = append(append(b, byte(len(book.applied))), book.applied...)
	}
	return b
}

func stampAt(b []byte) int64   { return int64(order.Uint16(b))<<32 | int64(order.Uint32(b[2:])) }
func numberAt(b []byte) uint32 { return order.Uint32(b) >> 8 }
func amountAt(b []byte) int64  { return int64(order.Uint64(b)) }

// Decode makes l the ledger that Encode wrote, whose books then refer to b. It checks the
// layout and not the numbers.
func (l *Ledger) Decode(b []byte) error {
	if *l = (Ledger{}); len(b) == 0 {
		return nil
	}
	if len(b) < headerSize {
		return ErrEncoding
	}
	l.History, l.Now, l.Born, l.Joined, l.Horizon, l.Mark = stampAt(b), stampAt(b[6:]), stampAt(b[12:]), stampAt(b[18:]), stampAt(b[24:]), stampAt(b[30:])
	present, grants, books := Quotas(b[36]), int(b[37]), int(b[38])
	if b = b[headerSize:]; present>>len(l.Counts) != 0 || len(b) < countSize*bits.OnesCount8(uint8(present))+grantSize*grants {
		return ErrEncoding
	}
	for per := range l.Counts {
		if c := &l.Counts[per]; present.has(per) {
			f := (*[countSize]byte)(b)
			c.Begin, c.Last, c.End = stampAt(f[:]), stampAt(f[6:]), stampAt(f[12:])
			c.Used, c.Limit, c.Granted, c.Carried, c.Hastened = amountAt(f[18:]), amountAt(f[26:]), amountAt(f[34:]), amountAt(f[42:]), f[50]&1 != 0
			c.Earlier.Begin, c.Earlier.Last, c.Earlier.Used, c.Anchor = stampAt(f[51:]), stampAt(f[57:]), amountAt(f[63:]), amountAt(f[71:])
			c.From, c.Told, c.Teller, c.Peak = order.Uint16(f[79:]), order.Uint16(f[81:]), order.Uint32(f[83:]), f[50]>>1
			b = b[countSize:]
		}
	}
	for range grants {
		l.Grants, b = append(l.Grants, order.Uint64(b)), b[grantSize:]
	}
	if books > 0 {
		l.Books = make([]Book, books, books+1)
	}
	for i := range l.Books {
		if len(b) < bookSize || len(b) < bookSize+int(b[bookSize-1]) {
			return ErrEncoding
		}
		end := bookSize + int(b[bookSize-1])
		l.Books[i] = Book{
			ID: order.Uint64(b), Opened: stampAt(b[8:]), Made: stampAt(b[14:]), Sum: amountAt(b[20:]), Quotas: Quotas(b[28]),
			age: order.Uint32(b[29:]), Round: numberAt(b[33:]), Writes: numberAt(b[36:]), floor: numberAt(b[39:]), applied: b[bookSize:end:end],
		}
		b = b[end:]
	}
	if len(b) > 0 {
		return ErrEncoding
	}
	return nil
}
