package memory

import (
	"cmp"
	"slices"

	"github.com/tungsort/tungsort/page"
)

// A pool keeps freed pages for reuse, since faulting in a fresh page costs more
// than filling it. It lives in the idle part of the budget, and is trimmed
// whenever that shrinks. The manager's lock guards it.
type pool struct {
	source  page.Source
	reuse   bool
	shelves []shelf // least recently used first
	bytes   int64
	err     error // the first failure to unmap
}

// A shelf holds the free pages of one size.
type shelf struct {
	size  int
	pages [][]byte
}

// shelf returns the shelf for a size, as the most recently used.
func (p *pool) shelf(size int) *shelf {
	last := len(p.shelves) - 1
	for i := last; i >= 0; i-- {
		if s := p.shelves[i]; s.size == size {
			copy(p.shelves[i:], p.shelves[i+1:])
			p.shelves[last] = s
			return &p.shelves[last]
		}
	}
	p.shelves = append(p.shelves, shelf{size: size})
	return &p.shelves[last+1]
}

// get returns a kept page of this size, or nil.
func (p *pool) get(size int) []byte {
	if p.bytes == 0 {
		return nil
	}
	return p.pop(p.shelf(size))
}

func (p *pool) pop(s *shelf) []byte {
	n := len(s.pages) - 1
	if n < 0 {
		return nil
	}
	b := s.pages[n]
	s.pages[n] = nil
	s.pages = s.pages[:n]
	p.bytes -= int64(len(b))
	return b
}

func (p *pool) put(b []byte) {
	if !p.reuse {
		p.unmap(b)
		return
	}
	s := p.shelf(len(b))
	s.pages = append(s.pages, b)
	p.bytes += int64(len(b))
}

// trim unmaps pages until at most room bytes are kept.
func (p *pool) trim(room int64) {
	for p.bytes > max(room, 0) {
		if b := p.pop(&p.shelves[0]); b != nil {
			p.unmap(b)
		} else {
			p.shelves = slices.Delete(p.shelves, 0, 1)
		}
	}
}

func (p *pool) unmap(b []byte) { p.err = cmp.Or(p.err, p.source.Unmap(b)) }

// close empties the pool, and reports once any page that could not be unmapped.
func (p *pool) close() error {
	p.trim(0)
	err := p.err
	p.err = nil
	return err
}
