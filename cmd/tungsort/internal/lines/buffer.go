// Package lines reads and writes terminated lines in large blocks, in memory
// that is charged to a budget.
package lines

import "github.com/tungsort/tungsort/memory"

// An Allocator returns a page of at least size bytes.
type Allocator func(size int) (*memory.Page, error)

// A Buffer is one block of memory that stands aside for a larger page while
// something long passes through. It is for one goroutine.
type Buffer struct {
	allocate    Allocator
	block, long *memory.Page
	limit       int
	bytes       []byte
}

// NewBuffer returns a buffer of one block that can grow to limit bytes.
func NewBuffer(allocate Allocator, block, limit int) (*Buffer, error) {
	page, err := allocate(block)
	if err != nil {
		return nil, err
	}
	return &Buffer{allocate: allocate, block: page, limit: limit, bytes: page.Bytes()}, nil
}

// PeakGrowth returns the most that a Buffer holds beside its block, which is
// while it copies from half of its limit into all of it.
func PeakGrowth(limit int) int64 {
	const rounding = 2 * 64 << 10 // two pages, on any system
	return int64(limit) + int64(limit)/2 + rounding
}

// Bytes returns the memory, which lasts until Grow, Shrink or Free.
func (b *Buffer) Bytes() []byte { return b.bytes }

// Full reports whether the buffer has grown to its limit.
func (b *Buffer) Full() bool { return len(b.bytes) >= b.limit }

// Grown reports whether the buffer is larger than its block.
func (b *Buffer) Grown() bool { return b.long != nil }

// Grow enlarges a buffer that is not Full, and keeps its first keep bytes.
func (b *Buffer) Grow(keep int) error {
	size := b.limit
	for size/2 > len(b.bytes) {
		size /= 2
	}
	page, err := b.allocate(size)
	if err != nil {
		return err
	}
	copy(page.Bytes(), b.bytes[:keep])
	b.long.Free()
	b.long, b.bytes = page, page.Bytes()[:size]
	return nil
}

// Shrink returns to the block, and moves keep to its start.
func (b *Buffer) Shrink(keep []byte) {
	b.bytes = b.block.Bytes()
	copy(b.bytes, keep)
	b.long.Free()
	b.long = nil
}

// Free gives the memory back. It is safe to call twice.
func (b *Buffer) Free() {
	b.block.Free()
	b.long.Free()
	*b = Buffer{}
}
