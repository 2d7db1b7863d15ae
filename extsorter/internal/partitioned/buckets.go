package partitioned

import (
	"encoding/binary"
	"math/bits"

	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
)

const (
	minChunk, maxChunk = 256, 16 << 10
	linkSize           = 8
)

// buckets give each partition a list of chunks, and need no sort. A chunk starts with the
// offset of the next, and records run on from one to the next.
type buckets struct {
	page  *memory.Page
	data  []byte // the chunks that are in use; its capacity is the page's
	chunk int    // a power of two
	table buffer.Buffer
	heads []uint64 // the offset of each partition's first chunk
	tails []uint64 // and of its next byte, or 0 if it has no chunk
}

// chunkSize keeps part-filled chunks to an eighth of a batch. It returns 0 if there are too many
// partitions for that, or too little memory to be sure of room for a record.
func chunkSize(partitions int, batch int64) int {
	size := min(batch/8/int64(partitions), maxChunk)
	if size < minChunk || batch < int64(2*page.Round(2*MaxRecord)) {
		return 0
	}
	return 1 << (bits.Len64(uint64(size)) - 1)
}

func newBuckets(o *Options, size, chunk int) (_ grouping, ok bool, err error) {
	b, n := &buckets{chunk: chunk}, o.Partitions
	if b.table, ok, err = buffer.Try(o.Mem, 16*n); !ok {
		return b, false, err
	}
	b.heads, b.tails = b.table.Longs()[:n], b.table.Longs()[n:][:n]
	clear(b.tails)
	b.page, err = o.Mem.TryAllocatePage(buffer.Within(size - len(b.table.Bytes())))
	b.data = b.page.Bytes()[:0]
	return b, b.page != nil, err
}

func (b *buckets) held() int64 { return int64(cap(b.data) + len(b.table.Bytes())) }

func (b *buckets) add(entries []byte, most int) (count, size int) {
	all, mask := b.data[:cap(b.data)], uint64(b.chunk-1)
	for ; count < most; count++ {
		e := record.Entry(entries[size:])
		p, value := e.Prefix(), e[record.Header:e.Size()]
		if tail := b.tails[p]; len(value) <= int(-tail&mask) {
			dst := all[tail:]
			copy(dst, value)
			// Ask for the next record's place: the processor follows only a few streams.
			prefetch.Range(&dst[len(value)-1], prefetch.Span(len(value)+64))
			b.tails[p] = tail + uint64(len(value))
		} else if !b.addValue(int(p), value) {
			break
		}
		size += record.Header + len(value)
	}
	return count, size
}

func (b *buckets) addValue(p int, value []byte) bool {
	tail, mask, each := int(b.tails[p]), b.chunk-1, b.chunk-linkSize
	if beyond := len(value) - (-tail & mask); (beyond+each-1)/each*b.chunk > cap(b.data)-len(b.data) {
		return false
	}
	for {
		n := copy(b.data[tail:tail+(-tail&mask)], value)
		value, tail = value[n:], tail+n
		if len(value) == 0 {
			b.tails[p] = uint64(tail)
			return true
		}
		next := len(b.data)
		if tail == 0 {
			b.heads[p] = uint64(next)
		} else {
			binary.LittleEndian.PutUint64(b.data[tail-b.chunk:], uint64(next))
		}
		b.data, tail = b.data[:next+b.chunk], next+linkSize
	}
}

func (b *buckets) each(show func(partition int, bytes []byte) bool) {
	for p, tail := range b.tails {
		if tail == 0 {
			continue
		}
		at := b.heads[p]
		for ; tail-at > uint64(b.chunk); at = binary.LittleEndian.Uint64(b.data[at:]) {
			if !show(p, b.data[at+linkSize:at+uint64(b.chunk)]) {
				return
			}
		}
		if !show(p, b.data[at+linkSize:tail]) {
			return
		}
	}
}

func (b *buckets) writeTo(pieces *pieceWriter) { b.each(pieces.add) }

func (b *buckets) free() {
	b.page.Free()
	b.table.Free()
}
