package lines

import (
	"cmp"
	"io"

	"github.com/tungsort/tungsort/memory"
)

// WriterBlocks is the most blocks that a Writer holds.
const WriterBlocks = 4

// A Writer gathers lines into blocks. It is for one goroutine, and its first
// error sticks.
type Writer struct {
	terminator byte
	sink       io.Writer
	page       *memory.Page
	block      []byte // being filled
	used       int
	err        error

	// Blocks go round through these two when another goroutine writes them.
	filled  chan []byte
	written chan result
}

type result struct {
	block []byte
	err   error
}

// NewWriter returns a writer to sink, which stays the caller's to close. With
// background set, one block is written while the next fills.
func (f *Format) NewWriter(sink io.Writer, background bool) (*Writer, error) {
	blocks := 1
	if background {
		blocks = WriterBlocks
	}
	page, err := f.Allocate(blocks * f.Block)
	if err != nil {
		return nil, err
	}
	block := func(i int) []byte { return page.Bytes()[i*f.Block : (i+1)*f.Block : (i+1)*f.Block] }
	w := &Writer{terminator: f.Terminator, sink: sink, page: page, block: block(0)}
	if background {
		w.filled, w.written = make(chan []byte, blocks), make(chan result, blocks)
		for i := 1; i < blocks; i++ {
			w.written <- result{block: block(i)}
		}
		go drain(sink, w.filled, w.written)
	}
	return w, nil
}

func drain(sink io.Writer, filled <-chan []byte, written chan<- result) {
	defer close(written)
	var err error
	for block := range filled {
		if err == nil {
			_, err = sink.Write(block)
		}
		written <- result{block[:cap(block)], err}
	}
}

// WriteLine adds a line and its terminator.
func (w *Writer) WriteLine(line []byte) error {
	if len(line) >= len(w.block)-w.used {
		line = w.fillBlocks(line)
	}
	if w.err != nil {
		return w.err
	}
	end := w.used + copy(w.block[w.used:], line)
	w.block[end] = w.terminator
	w.used = end + 1
	return nil
}

// WritePart adds the start of a line. The WriteLine that ends the line reports any error.
func (w *Writer) WritePart(text []byte) {
	rest := w.fillBlocks(text)
	if w.err == nil {
		w.used += copy(w.block[w.used:], rest)
	}
}

// fillBlocks writes text until the rest leaves room in the block, and returns that.
func (w *Writer) fillBlocks(text []byte) (rest []byte) {
	for len(text) >= len(w.block)-w.used && w.err == nil {
		n := copy(w.block[w.used:], text)
		w.used, text = w.used+n, text[n:]
		w.flush()
	}
	return text
}

func (w *Writer) flush() {
	if w.filled == nil {
		_, w.err = w.sink.Write(w.block[:w.used])
	} else {
		w.filled <- w.block[:w.used]
		r := <-w.written
		w.block, w.err = r.block, r.err
	}
	w.used = 0
}

// Close writes what is left and gives the memory back. It is safe to call twice.
func (w *Writer) Close() error {
	if w.used > 0 && w.err == nil {
		w.flush()
	}
	if w.filled != nil {
		close(w.filled)
		for r := range w.written {
			w.err = cmp.Or(w.err, r.err)
		}
		w.filled = nil
	}
	w.page.Free()
	w.block = nil
	return w.err
}
