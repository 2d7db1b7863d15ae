// Package record lays records out in memory, and compares them.
//
// A record of any size is an entry of a Spark spill stream, with the key's length
// first in its bytes. The numbers are big-endian:
//
//	length (4), prefix (8), key length (4), key, value
//
// Records that all have one key length and one value length need none of that, and
// lie side by side with no header: see [Layout].
package record

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/spillwriter"
)

const (
	// Header is the size of what precedes the key in an entry.
	Header = 16
	// MaxSize is the most that a key and value can have together.
	MaxSize = keyLenMask

	// sparkHeader is the part of the header that an entry's length leaves out.
	sparkHeader = spillwriter.HeaderSize

	// The two top bits of the key length are flags.
	nullFlag   = 1 << 31
	deadFlag   = 1 << 30
	keyLenMask = deadFlag - 1
)

// ErrTooLarge reports a key and value that are larger than a sorter takes.
var ErrTooLarge = errors.New("record too large")

// FoldTooLarge returns the error for a result of Combine that is beyond the limit.
func FoldTooLarge(size, limit int) error {
	return fmt.Errorf("%w: Combine made one of %d bytes, and MaxRecordSize is %d", ErrTooLarge, size, limit)
}

// FoldOverBudget returns the error for a result of Combine that the budget has refused to cover.
func FoldOverBudget(size int, refusal error) error {
	return fmt.Errorf("%w: Combine is making one of %d bytes: %v", ErrTooLarge, size, refusal) //nolint:errorlint // It is of one kind.
}

// A Record is a record taken apart. Its slices are borrowed.
type Record struct {
	Prefix     uint64
	Key, Value []byte
	Null       bool // the prefix is null
}

// Size returns the length of the key and value together.
func (r *Record) Size() int { return len(r.Key) + len(r.Value) }

// Put writes the record at the start of dst as an entry, and returns that entry's size.
func (r *Record) Put(dst []byte) int {
	PutHeader(dst, r.Prefix, len(r.Key), len(r.Value), r.Null)
	n := Header + copy(dst[Header:], r.Key)
	return n + copy(dst[n:], r.Value)
}

// PutHeader writes an entry's header at the start of dst.
func PutHeader(dst []byte, prefix uint64, keyLen, valueLen int, null bool) {
	_ = dst[Header-1]
	spillwriter.PutHeader(dst, prefix, Header-sparkHeader+keyLen+valueLen)
	if null {
		keyLen |= nullFlag
	}
	binary.BigEndian.PutUint32(dst[sparkHeader:], uint32(keyLen))
}

// An Entry is the bytes from the start of an entry on. It may reach past the entry's end.
type Entry []byte

// Size returns the size of the entry, with its header.
func (e Entry) Size() int { return sparkHeader + int(binary.BigEndian.Uint32(e)) }

// SetSize sets the size, after the value has been replaced.
func (e Entry) SetSize(size int) { binary.BigEndian.PutUint32(e, uint32(size-sparkHeader)) }

// Prefix returns the word that is compared before the key.
func (e Entry) Prefix() uint64 { return binary.BigEndian.Uint64(e[4:]) }

// KeyLen returns the length of the key.
func (e Entry) KeyLen() int { return int(binary.BigEndian.Uint32(e[sparkHeader:]) & keyLenMask) }

// Key returns the key.
func (e Entry) Key() []byte {
	end := Header + e.KeyLen()
	return e[Header:end:end]
}

// Value returns the value.
func (e Entry) Value() []byte {
	end := e.Size()
	return e[Header+e.KeyLen() : end : end]
}

// Null reports whether the prefix is null.
func (e Entry) Null() bool { return e[sparkHeader]&(nullFlag>>24) != 0 }

// Dead reports whether Kill was called.
func (e Entry) Dead() bool { return e[sparkHeader]&(deadFlag>>24) != 0 }

// Kill marks a record in a batch as replaced by a later one.
func (e Entry) Kill() { e[sparkHeader] |= deadFlag >> 24 }

// Record takes the entry apart.
func (e Entry) Record() Record { return Record{e.Prefix(), e.Key(), e.Value(), e.Null()} }
