// Package buffer gives out charged memory that stays small where the system's pages are large.
// With pages of 16 or 64 KiB, one for each small array would be mostly waste, and
// reservations would be much larger.
package buffer

import (
	"sync"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
)

const (
	leastPage = 4 << 10 // of any system
	// maxOnHeap is the largest Buffer that can be on the heap.
	maxOnHeap = 16 << 10
)

// PartSize returns what a buffer of n bytes takes when it has no page of its own.
func PartSize(n int) int { return (n + leastPage - 1) &^ (leastPage - 1) }

// Parts is the rest of a buffer that others, which live and die with it, are being cut from.
type Parts []byte

// Cut takes the next PartSize(n) bytes, which must be there.
func (p *Parts) Cut(n int) []byte {
	n = PartSize(n)
	part := (*p)[:n:n]
	*p = (*p)[n:]
	return part
}

// A Buffer is charged memory: a page, or a few KiB of the heap where a page would be
// larger. Its content is undefined at first. The zero value is empty.
type Buffer struct {
	page *memory.Page
	heap *[]uint64
	mem  *memory.Consumer
}

// freed has the heap memory of earlier buffers, by size, so that each batch leaves no garbage.
var freed [maxOnHeap/leastPage + 1]sync.Pool

// Size returns the length of a Buffer for n bytes, which is what it is charged.
func Size(n int) int {
	if n <= maxOnHeap {
		return PartSize(n)
	}
	return page.Round(n)
}

// Within returns the largest Size that is at most n, or 0 if there is none.
func Within(n int) int {
	unit := page.Round(1)
	return max(n/unit*unit, min(n, maxOnHeap)/leastPage*leastPage, 0)
}

// Try is [memory.Consumer.TryAllocatePage] for a Buffer.
func Try(mem *memory.Consumer, n int) (b Buffer, ok bool, err error) {
	if size := Size(n); size < page.Round(n) && mem.TryAcquire(int64(size)) {
		if b.heap, ok = freed[size/leastPage].Get().(*[]uint64); !ok {
			b.heap = new(make([]uint64, size/8))
		}
		b.mem = mem
		return b, true, nil
	}
	b.page, err = mem.TryAllocatePage(n)
	return b, b.page != nil, err
}

// Of returns a page as a Buffer.
func Of(p *memory.Page) Buffer { return Buffer{page: p} }

// Longs returns the memory as words, or nil if there is none.
func (b *Buffer) Longs() []uint64 {
	if b.heap != nil {
		return *b.heap
	}
	return b.page.Longs()
}

// Bytes returns the memory, or nil if there is none.
func (b *Buffer) Bytes() []byte {
	if b.heap != nil {
		return asBytes(*b.heap)
	}
	return b.page.Bytes()
}

// Free gives the memory back, and leaves the buffer empty.
func (b *Buffer) Free() {
	if b.page.Free(); b.heap != nil {
		size := 8 * len(*b.heap)
		freed[size/leastPage].Put(b.heap)
		b.mem.Release(int64(size))
	}
	*b = Buffer{}
}
