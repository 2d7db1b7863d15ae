package arena

import (
	"encoding/binary"

	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

const (
	entryHeader = Header + 8
	ahead       = prefetch.Ahead
)

// Gather copies records to dst as entries of a Spark spill stream: each pair's
// record, with the pair's prefix between its length and its bytes. It stops after
// most, or before one that does not fit, and returns the bytes and records copied.
// Every record must have at least 4 bytes, and typical is about their usual size.
func (a *Arena) Gather(dst []byte, pairs []radix.Pair, most, typical int) (size, count int) {
	return gather(dst, pairs, min(most, len(pairs)), a.views, prefetch.Span(typical-1))
}

// gatherGo is Gather from a list of pages. It prefetches span bytes of each record
// some way ahead, as the copy otherwise waits for memory on every one.
func gatherGo(dst []byte, pairs []radix.Pair, most int, pages [][]byte, span int) (size, count int) {
	at := func(p radix.Pair) []byte {
		addr := pointer.Address(p.Pointer)
		return pages[addr.Page()][addr.Offset():]
	}
	for ; count < most; count++ {
		if count+ahead < len(pairs) {
			prefetch.Range(&at(pairs[count+ahead])[0], span)
		}
		record := at(pairs[count])
		length := binary.BigEndian.Uint32(record)
		end := size + entryHeader + int(length)
		if end > len(dst) {
			break
		}
		binary.BigEndian.PutUint32(dst[size:], length)
		binary.BigEndian.PutUint64(dst[size+Header:], pairs[count].Prefix)
		copy(dst[size+entryHeader:end], record[Header:])
		size = end
	}
	return size, count
}
