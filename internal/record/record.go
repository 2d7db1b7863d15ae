// Package record lays out the external sorter's records, and orders them.
//
// In an arena a record is its payload behind a length. In a segment it is an
// entry of a Spark spill stream:
//
//	segment   count (4), entries
//	entry     payload length (4), rank (8), payload
//	payload   key length (4), key, value
//
// All are big-endian. The key length's two top bits are flags.
package record

import "encoding/binary"

const (
	// CountSize is the size of a segment's count.
	CountSize = 4
	// EntryHeader is the size of what precedes the payload in an entry.
	EntryHeader = 12
	// PayloadHeader is the size of what precedes the key in a payload.
	PayloadHeader = 4
	// SegmentOverhead is what a segment of one record adds to its key and value.
	SegmentOverhead = CountSize + EntryHeader + PayloadHeader
	// MaxSize is the most that a key and value can have together.
	MaxSize = keyLenMask

	nullFlag   = 1 << 31
	deadFlag   = 1 << 30
	keyLenMask = deadFlag - 1
)

// A Record is a record taken apart. Its slices are borrowed.
type Record struct {
	Prefix     uint64
	Key, Value []byte
	Null       bool
}

// PayloadSize returns the size of the record's payload.
func (r *Record) PayloadSize() int { return PayloadHeader + len(r.Key) + len(r.Value) }

// Put writes a payload into dst behind its length, as an arena keeps it.
func Put(dst, key, value []byte, null bool) {
	head := uint64(PayloadHeader+len(key)+len(value))<<32 | uint64(len(key))
	if null {
		head |= nullFlag
	}
	binary.BigEndian.PutUint64(dst, head)
	copy(dst[8:], key)
	copy(dst[8+len(key):], value)
}

// A Payload is a key and a value. Key, Null and Dead need only its start.
type Payload []byte

// KeyLen returns the length of the key.
func (p Payload) KeyLen() int { return int(binary.BigEndian.Uint32(p) & keyLenMask) }

// Key returns the key.
func (p Payload) Key() []byte {
	end := PayloadHeader + p.KeyLen()
	return p[PayloadHeader:end:end]
}

// Value returns the value.
func (p Payload) Value() []byte {
	return p[PayloadHeader+p.KeyLen() : len(p) : len(p)]
}

// Null reports whether the record's prefix is null.
func (p Payload) Null() bool { return p[0]&(nullFlag>>24) != 0 }

// Dead reports whether Kill was called.
func (p Payload) Dead() bool { return p[0]&(deadFlag>>24) != 0 }

// Kill marks a record in an arena as replaced by a later one.
func (p Payload) Kill() { p[0] |= deadFlag >> 24 }

// An Entry is the bytes of a segment from the start of an entry on.
type Entry []byte

// Size returns the size of the entry.
func (e Entry) Size() int { return EntryHeader + int(binary.BigEndian.Uint32(e)) }

// SetPayloadSize sets the length of the payload.
func (e Entry) SetPayloadSize(n int) { binary.BigEndian.PutUint32(e, uint32(n)) }

// Rank returns the word that the merge compares first: see [Order].
func (e Entry) Rank() uint64 { return binary.BigEndian.Uint64(e[4:]) }

// SetRank sets the rank.
func (e Entry) SetRank(rank uint64) { binary.BigEndian.PutUint64(e[4:], rank) }

// Payload returns the payload.
func (e Entry) Payload() Payload { return Payload(e[EntryHeader:e.Size()]) }

// A Segment is a whole spill stream of one or more entries, or empty.
type Segment []byte

// Seal writes the count before the entries in b.
func Seal(b []byte, count int) Segment {
	if count == 0 {
		return nil
	}
	binary.BigEndian.PutUint32(b, uint32(count))
	return b
}

// Count returns the number of entries.
func (s Segment) Count() int {
	if len(s) == 0 {
		return 0
	}
	return int(binary.BigEndian.Uint32(s))
}

// Skip returns the segment without its first n entries, fewer than all. It
// writes the new count over the end of the last one skipped.
func (s Segment) Skip(n int) Segment {
	return Seal(s[s.offset(n)-CountSize:], s.Count()-n)
}

// Cut returns the segment with at most n entries.
func (s Segment) Cut(n int) Segment {
	if n >= s.Count() {
		return s
	}
	return Seal(s[:s.offset(n)], n)
}

// offset returns where entry n starts.
func (s Segment) offset(n int) int {
	at := CountSize
	for range n {
		at += Entry(s[at:]).Size()
	}
	return at
}

// First returns the first entry.
func (s Segment) First() Entry { return Entry(s[CountSize:]) }
