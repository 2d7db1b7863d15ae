package insorter

import (
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/memory"
)

// An array is a page of words to sort, and as many again of scratch space. The
// scratch space is taken early so that sorting needs no memory.
type array struct {
	mem           *memory.Consumer
	page, scratch buffer.Buffer
}

// grow replaces both pages by ones of size bytes, and keeps the first used words.
// It changes nothing unless it returns true.
func (a *array) grow(size, used int) (bool, error) {
	page, ok, err := buffer.Try(a.mem, size)
	if !ok {
		return false, err
	}
	scratch, ok, err := buffer.Try(a.mem, size)
	if !ok {
		page.Free()
		return false, err
	}
	copy(page.Longs(), a.page.Longs()[:used])
	a.free()
	a.page, a.scratch = page, scratch
	return true, nil
}

func (a *array) free() {
	a.page.Free()
	a.scratch.Free()
}
