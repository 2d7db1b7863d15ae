package spool

import (
	"encoding/binary"
	"math/bits"

	"github.com/tungsort/tungsort/internal/arena"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
)

const (
	minChunk = 256
	maxChunk = 16 << 10 // an arena's least page, so that chunks tile every page
	linkSize = 8
)

// A bucketBatch gives each partition a list of chunks, and needs no sort. A chunk
// starts with the address of the next, and records run on from one to the next.
type bucketBatch struct {
	mem   *memory.Consumer
	arena arena.Arena
	quota int64
	chunk int // a power of two
	count int // of partitions
	table *memory.Page
	heads []uint64 // the address of each partition's first chunk
	tails []uint64 // and of its next byte, or 0 if it has no chunk
}

// chunkSize keeps part-filled chunks to an eighth of the quota. It returns 0 if
// there are too many partitions for that.
func chunkSize(partitions int, quota int64) int {
	size := min(quota/8/int64(partitions), maxChunk)
	if size < minChunk {
		return 0
	}
	return 1 << (bits.Len64(uint64(size)) - 1)
}

func (b *bucketBatch) add(st staged) staged {
	if b.table == nil {
		return st
	}
	records, mask := st.records, uint64(b.chunk-1)
	for i, p := range st.partitions {
		size := int(binary.BigEndian.Uint32(records))
		record, tail := records[arena.Header:][:size], b.tails[p]
		if size <= int(-tail&mask) {
			dst := b.arena.At(pointer.Address(tail))
			copy(dst, record)
			// Ask for the next record's place: the processor follows only a few streams.
			prefetch.Range(&dst[size-1], prefetch.Span(size+64))
			b.tails[p] = tail + uint64(size)
		} else if !b.addAcross(p, record) {
			return staged{records, st.partitions[i:]}
		}
		records = records[arena.Header+size:]
	}
	return staged{}
}

// chunksFor returns the bytes of the new chunks that a record needs.
func (b *bucketBatch) chunksFor(p uint64, size int) int {
	beyond, each := size-int(-b.tails[p]&uint64(b.chunk-1)), b.chunk-linkSize
	return (beyond + each - 1) / each * b.chunk
}

// addAcross adds a record that needs more chunks, if the arena has them all.
func (b *bucketBatch) addAcross(p uint64, record []byte) bool {
	if b.chunksFor(p, len(record)) > b.arena.Room() {
		return false
	}
	for tail := b.tails[p]; ; {
		n := min(int(-tail&uint64(b.chunk-1)), len(record))
		copy(b.arena.At(pointer.Address(tail)), record[:n])
		if record, tail = record[n:], tail+uint64(n); len(record) == 0 {
			b.tails[p] = tail
			return true
		}
		next, _ := b.arena.Take(b.chunk)
		if tail == 0 {
			b.heads[p] = uint64(next)
		} else {
			binary.LittleEndian.PutUint64(b.arena.At(pointer.Address(tail-uint64(b.chunk))), uint64(next))
		}
		tail = uint64(next) + linkSize
	}
}

func (b *bucketBatch) grow(st staged) (bool, int64, error) {
	tableSize := 16 * b.count
	if b.table != nil {
		need := b.chunksFor(st.partitions[0], len(st.first()))
		return growArena(&b.arena, need, b.quota-b.arena.Held()-int64(tableSize))
	}
	table, err := b.mem.TryAllocatePage(tableSize)
	if table == nil {
		return false, int64(tableSize), err
	}
	b.table, b.heads, b.tails = table, table.Longs()[:b.count], table.Longs()[b.count:][:b.count]
	clear(b.tails)
	return true, 0, nil
}

func (b *bucketBatch) open() source { return &bucketSource{bucketBatch: b} }

func (b *bucketBatch) free() {
	b.arena.Free()
	b.table.Free()
}

type bucketSource struct {
	*bucketBatch
	next int
}

func (s *bucketSource) partition() int {
	for ; s.next < len(s.tails); s.next++ {
		if s.tails[s.next] != 0 {
			return s.next
		}
	}
	return ended
}

func (s *bucketSource) emit(sink *Sink) error {
	at, tail := s.heads[s.next], s.tails[s.next]
	for tail-at > uint64(s.chunk) {
		chunk := s.arena.At(pointer.Address(at))[:s.chunk]
		sink.Encode(chunk[linkSize:])
		at = binary.LittleEndian.Uint64(chunk)
	}
	sink.Encode(s.arena.At(pointer.Address(at))[linkSize : tail-at])
	s.next++
	return nil
}
