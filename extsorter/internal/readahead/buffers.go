package readahead

import (
	"slices"
	"sync"

	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
)

// A disk fills a buffer one stretch of physical memory at a time. A virtual one can be four times as
// fast into a huge page as into small ones, so the buffers of large reads are cut from huge pages.
const (
	hugePage = plan.HugePage
	// leastForHuge is the least allowance that can spare what is rounded off.
	leastForHuge = 4 * hugePage
)

// buffers lend memory for reads, within an allowance. Any goroutine may call them.
type buffers struct {
	mu        sync.Mutex
	allowance int
	// slot is the size of the buffers that huge pages are cut into, or 0 if none are.
	slot int
	// held is all their pages, and huge those that are cut.
	held, huge int
	open       []*slab // those with a slot that is not lent
}

// A slab is a page that is lent whole, or in slots. It is freed once all of it is back.
type slab struct {
	page *memory.Page
	cut  bool
	idle [][]byte
}

// get returns a buffer of at least some size and its slab, or nil if there is no memory.
func (b *buffers) get(mem *memory.Consumer, size int) ([]byte, *slab) {
	b.mu.Lock()
	defer b.mu.Unlock()
	suitsSlot := size <= b.slot && 2*size > b.slot
	// What is left of the allowance after the last huge page is lent in small ones.
	if !suitsSlot || len(b.open) == 0 && b.huge+hugePage > b.allowance {
		p := b.allocate(mem, page.Round(size))
		return p.Bytes(), &slab{page: p}
	}
	if len(b.open) == 0 {
		p := b.allocate(mem, hugePage)
		if p == nil {
			return nil, nil
		}
		slots := slices.Collect(slices.Chunk(p.Bytes()[:hugePage/b.slot*b.slot], b.slot))
		b.huge, b.open = b.huge+hugePage, append(b.open, &slab{page: p, cut: true, idle: slots})
	}
	s := b.open[len(b.open)-1]
	buf := s.idle[len(s.idle)-1]
	if s.idle = s.idle[:len(s.idle)-1]; len(s.idle) == 0 {
		b.open = b.open[:len(b.open)-1]
	}
	return buf, s
}

func (b *buffers) allocate(mem *memory.Consumer, size int) (p *memory.Page) {
	if b.held+size <= b.allowance {
		p, _ = mem.TryAllocatePage(size) // whatever the reason, the stream's caller reads by itself
	}
	b.held += len(p.Bytes())
	return p
}

// put takes a buffer back.
func (b *buffers) put(buf []byte, s *slab) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.cut {
		if s.idle = append(s.idle, buf); len(s.idle) == 1 {
			b.open = append(b.open, s)
		}
		if len(s.idle) < hugePage/b.slot {
			return
		}
		b.huge, b.open = b.huge-hugePage, slices.DeleteFunc(b.open, func(other *slab) bool { return other == s })
	}
	b.held -= len(s.page.Bytes())
	s.page.Free()
}
