package rows

import (
	"math/bits"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// leastBuffer is Arrow's alignment.
const leastBuffer = 64

// A Pool is an Arrow allocator that reuses the buffers of released batches. Left to
// the collector, they would pile up until they matched the program's live heap.
// Capacities are powers of two. Any goroutine may call it.
type Pool struct {
	source memory.Allocator

	mu        sync.Mutex
	idle      [bits.UintSize][][]byte // by the logarithm of the capacity
	idleBytes int
	limit     int
}

// NewPool returns a pool that keeps at most limit idle bytes.
func NewPool(source memory.Allocator, limit int) *Pool { return &Pool{source: source, limit: limit} }

// Allocate returns size bytes, whose content is undefined.
func (p *Pool) Allocate(size int) []byte {
	class := classOf(size)
	if b := p.reuse(class); b != nil {
		return b[:size]
	}
	return p.source.Allocate(1 << class)[: size : 1<<class]
}

// classOf returns the logarithm of the capacity of a buffer for size bytes.
func classOf(size int) int { return bits.Len(uint(max(size, leastBuffer) - 1)) }

func (p *Pool) reuse(class int) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle[class]) - 1
	if last < 0 {
		return nil
	}
	b := p.idle[class][last]
	p.idle[class][last] = nil
	p.idle[class] = p.idle[class][:last]
	p.idleBytes -= len(b)
	return b
}

// Reallocate moves b's content to a buffer of the given size.
func (p *Pool) Reallocate(size int, b []byte) []byte {
	moved := p.Allocate(size)
	copy(moved, b)
	p.Free(b)
	return moved
}

// Free takes a buffer back.
func (p *Pool) Free(b []byte) {
	if b = b[:cap(b)]; len(b) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(b) > p.limit {
		p.source.Free(b)
		return
	}
	if p.idleBytes+len(b) > p.limit {
		p.drain() // It may be full of sizes that are no longer asked for.
	}
	class := bits.Len(uint(len(b) - 1))
	p.idle[class] = append(p.idle[class], b)
	p.idleBytes += len(b)
}

// Close frees the idle buffers. Those that come back later are freed at once.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limit = 0
	p.drain()
}

func (p *Pool) drain() {
	for class, buffers := range p.idle {
		for _, b := range buffers {
			p.source.Free(b)
		}
		p.idle[class] = nil
	}
	p.idleBytes = 0
}

// A buffer is a slice that grows in a pool.
type buffer struct {
	bytes []byte
	pool  *Pool
}

// reserve makes room for n more bytes.
func (b *buffer) reserve(n int) {
	if length := len(b.bytes); length+n > cap(b.bytes) {
		b.bytes = b.pool.Reallocate(length+n, b.bytes)[:length]
	}
}

// growth returns the bytes that reserve(n) would allocate.
func (b *buffer) growth(n int) int {
	if len(b.bytes)+n <= cap(b.bytes) {
		return 0
	}
	return 1 << classOf(len(b.bytes)+n)
}

// extend adds n bytes, whose content is undefined, and returns them.
func (b *buffer) extend(n int) []byte {
	b.reserve(n)
	b.bytes = b.bytes[:len(b.bytes)+n]
	return b.bytes[len(b.bytes)-n:]
}

// take hands the bytes over to Arrow, which returns them to the pool.
func (b *buffer) take() *memory.Buffer {
	taken := memory.NewBufferWithAllocator(b.bytes, b.pool)
	b.bytes = nil
	return taken
}

func (b *buffer) free() {
	b.pool.Free(b.bytes)
	b.bytes = nil
}
