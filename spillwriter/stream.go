package spillwriter

import (
	"encoding/binary"
	"fmt"
)

// This file is for a stream that is built or read where it lies in memory. A sorter that
// keeps its records behind their headers spills one with a single copy.

const (
	// CountSize is the size of the count that a stream starts with.
	CountSize = 4
	// HeaderSize is the size of the length and the prefix before each payload.
	HeaderSize = 4 + 8
)

// PutCount writes the number of records at the start of a stream.
func PutCount(stream []byte, count int) { binary.BigEndian.PutUint32(stream, uint32(count)) }

// PutHeader writes, at the start of dst, what comes before a payload of the given length.
func PutHeader(dst []byte, prefix uint64, length int) {
	binary.BigEndian.PutUint64(dst[4:], prefix)
	binary.BigEndian.PutUint32(dst, uint32(length))
}

// Parse checks a whole stream that has no codec, and returns its records, each behind its
// header, and their number. They are a part of the stream. Damage matches codec.ErrCorrupt.
func Parse(stream []byte) (records []byte, count int, err error) {
	if len(stream) < CountSize {
		return nil, 0, corrupt(int64(len(stream)), "the file ends inside the count")
	}
	count = int(binary.BigEndian.Uint32(stream))
	at := CountSize
	for i := range count {
		if len(stream)-at < HeaderSize {
			return nil, 0, corrupt(int64(len(stream)), fmt.Sprintf("the file ends before record %d of %d", i+1, count))
		}
		at += HeaderSize + int(binary.BigEndian.Uint32(stream[at:]))
	}
	if at != len(stream) {
		return nil, 0, corrupt(int64(min(at, len(stream))), fmt.Sprintf("the file does not end with the last of %d records", count))
	}
	return stream[CountSize:at], count, nil
}
