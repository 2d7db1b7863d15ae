package memory

import "unsafe"

// Longs returns the page's memory as an array of words.
func (p *Page) Longs() []uint64 {
	// Safe: a page.Source aligns to 8, and words hold no pointers.
	b := p.Bytes()
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/8)
}
