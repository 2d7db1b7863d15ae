package memory

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tungsort/tungsort/memory/internal/pool"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/pointer"
)

// A Page is a block of memory off the Go heap, charged to one consumer. It must
// hold no Go pointers. Its bytes belong to the caller until Free, or the
// consumer's Close; touching them afterwards can crash the process.
type Page struct {
	bytes      []byte
	span       *pool.Span
	owner      *Consumer
	prev, next *Page
}

// AllocatePage acquires a page as [Consumer.Acquire] does bytes. The page's
// length, which is charged, is size rounded up by [page.Round]. Its content is
// undefined.
//
// If the system refuses to map a page beyond the reservation, consumers are asked
// to spill and it is tried again. Within the reservation, or when nobody has more to
// give, that is an [ErrOutOfMemory].
func (c *Consumer) AllocatePage(ctx context.Context, size int) (*Page, error) {
	m, n := c.m, pageCost(size)
	m.mu.Lock()
	defer m.mu.Unlock()
	var relief *claim
	for owed := m.held; ; { // a bound, since others may take again what they spill
		if err := c.demand(ctx, claim{bytes: n, reach: reachNeeded}); err != nil {
			return nil, err
		}
		p, refused, err := c.newPage(n)
		if err == nil || c.closed {
			return p, err
		}
		if !refused || owed <= 0 {
			return nil, m.refuse(ctx, err)
		}
		if relief == nil {
			relief = &claim{asker: c, bytes: n, reach: reachSystem}
		}
		freed := m.spillOne(ctx, relief)
		if freed == 0 {
			if other := cmp.Or(ctx.Err(), c.usable(n)); other != nil {
				return nil, other
			}
			return nil, m.refuse(ctx, err)
		}
		owed -= freed
	}
}

// TryAllocatePage is AllocatePage from idle or reserved memory alone. It asks
// nobody to spill, and returns a nil page and no error if there is too little, or
// if the system refuses to map a page beyond the reservation.
func (c *Consumer) TryAllocatePage(size int) (*Page, error) {
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	n := pageCost(size)
	if !c.fits(n) {
		return nil, c.usable(n)
	}
	p, refused, err := c.newPage(n)
	if refused {
		return nil, nil
	}
	return p, err
}

// pageCost rounds size up, unless it is negative or rounding would overflow.
func pageCost(size int) int64 {
	if size < 0 {
		return int64(size)
	}
	return int64(max(page.Round(size), size))
}

// newPage charges and maps a page that fits. If that fails, refused says whether
// the system turned down memory beyond the reservation, which a spill may cure.
func (c *Consumer) newPage(size int64) (p *Page, refused bool, err error) {
	m := c.m
	beyond := size > 0 && c.held+size > c.reserved
	span := m.pool.Get(int(size))
	if span != nil {
		c.set(c.held+size, c.reserved)
	} else {
		c.take(size)
		span, err = m.pool.Map(int(size), m.room())
	}
	switch {
	case c.closed: // while m.mu was released; Close has dropped the charge
		if span != nil {
			m.pool.Put(span)
			m.pool.Trim(m.room())
		}
		return nil, false, c.usable(size)
	case err != nil:
		c.set(c.held-size, c.reserved)
		return nil, beyond, fmt.Errorf("%w: %w", ErrOutOfMemory, err)
	}
	p = &Page{bytes: span.Bytes(), span: span, owner: c, next: c.pages}
	if p.next != nil {
		p.next.prev = p
	}
	c.pages = p
	return p, false, nil
}

// Bytes returns the page's memory, or nil for a page that is freed or nil.
func (p *Page) Bytes() []byte {
	if p == nil {
		return nil
	}
	return p.bytes
}

// Free gives the page back. It does nothing to a page that is freed or nil.
func (p *Page) Free() {
	if p == nil {
		return
	}
	m := p.owner.m
	m.mu.Lock()
	defer m.mu.Unlock()
	if p.bytes != nil {
		p.free()
		m.pool.Trim(m.room())
	}
}

// free hands the page to the pool, which the caller must then trim.
func (p *Page) free() {
	c := p.owner
	if p.prev != nil {
		p.prev.next = p.next
	} else {
		c.pages = p.next
	}
	if p.next != nil {
		p.next.prev = p.prev
	}
	c.m.pool.Put(p.span)
	c.set(c.held-int64(len(p.bytes)), c.reserved)
	p.bytes, p.span, p.prev, p.next = nil, nil, nil, nil
}

// A PageTable numbers pages, so that a [pointer.Address] can name a byte in
// one. The zero value is empty. Any number of goroutines may call At while none
// changes the table.
type PageTable struct {
	pages []*Page
	bytes [][]byte // of each page, to save At a load
}

// Add takes over a page and returns the address of its first byte. A table with
// 8,192 pages refuses with [pointer.ErrOutOfRange].
func (t *PageTable) Add(p *Page) (pointer.Address, error) {
	addr, err := pointer.NewAddress(len(t.pages), 0)
	if t.pages == nil {
		t.pages, t.bytes = make([]*Page, 0, 8), make([][]byte, 0, 8)
	}
	if err == nil {
		t.pages, t.bytes = append(t.pages, p), append(t.bytes, p.bytes)
	}
	return addr, err
}

// At returns the bytes from an address to the end of its page.
func (t *PageTable) At(a pointer.Address) []byte { return t.bytes[a.Page()][a.Offset():] }

// Len returns the number of pages.
func (t *PageTable) Len() int { return len(t.pages) }

// Truncate frees all but the first n pages; Truncate(0) empties the table.
func (t *PageTable) Truncate(n int) {
	for _, p := range t.pages[n:] {
		p.Free()
	}
	t.pages, t.bytes = t.pages[:n], t.bytes[:n]
}
