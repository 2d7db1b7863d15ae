package record

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/radix"
)

// MaxFixed is the size of the largest record that has a fixed layout.
const MaxFixed = 1 << 10

// A Layout says how records lie side by side. The zero value is a stream of entries.
// In a fixed layout, each record is a key of KeyLen bytes and then a value, Size bytes
// in all. Only records that are ordered by their keys' bytes have one.
type Layout struct{ KeyLen, Size int }

// Fixed reports whether the records have one size and no headers.
func (l Layout) Fixed() bool { return l.Size > 0 }

// FitsPair reports whether a record fits a radix.Pair: its key in the prefix, and its
// value in the pointer.
func (l Layout) FitsPair() bool { return l.Fixed() && l.KeyLen <= 8 && l.Size-l.KeyLen <= 8 }

// Holds reports whether a record can have the layout.
func (l Layout) Holds(r *Record) bool {
	return !l.Fixed() || len(r.Key) == l.KeyLen && r.Size() == l.Size
}

// HoldsEntry reports whether an entry's record can have a fixed layout.
func (l Layout) HoldsEntry(e Entry) bool { return e.Size() == Header+l.Size && e.KeyLen() == l.KeyLen }

// SizeOf returns the size of the record that b starts with.
func (l Layout) SizeOf(b []byte) int {
	if l.Fixed() {
		return l.Size
	}
	return Entry(b).Size()
}

// Prefix returns the prefix of the record that b starts with.
func (l Layout) Prefix(b []byte) uint64 {
	if l.Fixed() {
		return keys.Prefix(b[:l.KeyLen])
	}
	return Entry(b).Prefix()
}

// Key returns the key of the record that b starts with.
func (l Layout) Key(b []byte) []byte {
	if l.Fixed() {
		return b[:l.KeyLen:l.KeyLen]
	}
	return Entry(b).Key()
}

// Value returns the value of the record that b starts with.
func (l Layout) Value(b []byte) []byte {
	if l.Fixed() {
		return b[l.KeyLen:l.Size:l.Size]
	}
	return Entry(b).Value()
}

// Record takes apart the record that b starts with.
func (l Layout) Record(b []byte) Record {
	if l.Fixed() {
		key := b[:l.KeyLen:l.KeyLen]
		return Record{Prefix: keys.Prefix(key), Key: key, Value: b[l.KeyLen:l.Size:l.Size]}
	}
	return Entry(b).Record()
}

// OffsetSize is what an entry takes in a block's table of offsets.
const OffsetSize = 4

// A Block is some records in one buffer. They lie side by side, unless it is Scattered.
type Block struct {
	Layout
	Data  []byte
	Count int
	// Offsets says where each record starts. A block of entries can be searched only if it
	// has them. The first record's offset is last, so that the table and the records can
	// fill one buffer from its two ends.
	Offsets []byte
	// Scattered says that only Offsets gives the order of the records.
	Scattered bool
}

// Offset returns where record i of a block that can be searched starts.
func (b *Block) Offset(i int) int {
	if b.Offsets == nil {
		return i * b.Size
	}
	return int(binary.LittleEndian.Uint32(b.Offsets[len(b.Offsets)-OffsetSize*(i+1):]))
}

// OffsetsOf returns the part of the table that is for count records from number from on.
func (b *Block) OffsetsOf(from, count int) []byte {
	end := len(b.Offsets) - OffsetSize*from
	return b.Offsets[end-OffsetSize*count : end]
}

// PutOffsets fills a table of offsets with those that the pairs point to.
func PutOffsets(table []byte, pairs []radix.Pair) {
	for i := len(pairs) - 1; i >= 0 && len(table) >= OffsetSize; i, table = i-1, table[OffsetSize:] {
		binary.LittleEndian.PutUint32(table, uint32(pairs[i].Pointer))
	}
}

// SizeBetween returns the bytes of the records from number from up to number to, in a block
// that can be searched. For a scattered block it is an estimate.
func (b *Block) SizeBetween(from, to int) int {
	switch {
	case from == to:
		return 0
	case b.Scattered:
		return int(int64(len(b.Data)) * int64(to-from) / int64(b.Count))
	case to == b.Count:
		return len(b.Data) - b.Offset(from)
	}
	return b.Offset(to) - b.Offset(from)
}

// Prefetch asks for the first of the records from number from up to number to.
func (b *Block) Prefetch(from, to int) {
	if !b.Scattered {
		prefetch.Range(&b.Data[b.Offset(from)], min(b.SizeBetween(from, to), 1024))
		return
	}
	for i := from; i < min(to, from+prefetch.Ahead); i++ {
		prefetch.Range(&b.Data[b.Offset(i)], Header)
	}
}

// At returns record i of a block that can be searched.
func (b *Block) At(i int) Record { return b.Record(b.Data[b.Offset(i):]) }

// Split cuts a block that is not scattered after n records, by walking them.
// The parts cannot be searched.
func (b Block) Split(n int) (head, tail Block) {
	at := len(b.Data)
	if n = min(n, b.Count); b.Fixed() {
		at = n * b.Size
	} else if n < b.Count {
		at = 0
		for range n {
			at += Entry(b.Data[at:]).Size()
		}
	}
	return Block{Layout: b.Layout, Data: b.Data[:at], Count: n}, Block{Layout: b.Layout, Data: b.Data[at:], Count: b.Count - n}
}

// WithoutHeaders gives entries that lie side by side a fixed layout, in place, if they can all
// have it. Any other block is returned as it is.
func (b Block) WithoutHeaders(layout Layout) Block {
	size := Header + layout.Size
	if b.Fixed() || len(b.Data) != b.Count*size {
		return b
	}
	for at := 0; at < len(b.Data); at += size {
		if !layout.HoldsEntry(b.Data[at:]) {
			return b
		}
	}
	for i := range b.Count {
		copy(b.Data[i*layout.Size:], b.Data[i*size+Header:(i+1)*size])
	}
	return Block{Layout: layout, Data: b.Data[:b.Count*layout.Size], Count: b.Count}
}

// A Builder fills a buffer with a block that can be searched.
type Builder struct {
	Block
	buf []byte
}

// NewBuilder returns a builder that works in buf.
func NewBuilder(layout Layout, buf []byte) Builder {
	b := Builder{Block{Layout: layout, Data: buf[:0]}, buf}
	if !layout.Fixed() {
		b.Offsets = buf
	}
	return b
}

// Free returns the bytes that are left for records and their offsets.
func (b *Builder) Free() int {
	if b.Fixed() {
		return len(b.buf) - len(b.Data)
	}
	return len(b.buf) - len(b.Data) - OffsetSize*b.Count
}

// Room returns the space for the next records, if there are at most count of them.
func (b *Builder) Room(count int) []byte {
	free := b.Free()
	if !b.Fixed() {
		free = max(free-OffsetSize*count, 0)
	}
	return b.buf[len(b.Data):][:free]
}

// Commit adds the count records, of size bytes in all, that have been written in Room.
func (b *Builder) Commit(size, count int) {
	at := len(b.Data)
	b.Data = b.buf[:at+size]
	if !b.Fixed() {
		for slot := len(b.buf) - OffsetSize*(b.Count+1); at < len(b.Data); slot -= OffsetSize {
			binary.LittleEndian.PutUint32(b.buf[slot:], uint32(at))
			at += Entry(b.Data[at:]).Size()
		}
	}
	b.Count += count
}

// Append adds a record to a block of entries, and reports whether there was room.
func (b *Builder) Append(r *Record) bool {
	room := b.Room(1)
	if len(room) < Header+r.Size() {
		return false
	}
	b.Commit(r.Put(room), 1)
	return true
}
