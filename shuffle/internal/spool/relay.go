package spool

import (
	"io"

	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/memory"
)

// relayBuffers is how many buffers a relay adds to its sink's own.
const relayBuffers = 3

// A relay writes a sink's full buffers on another goroutine, while the next fills.
type relay struct {
	pages []*memory.Page
	full  chan []byte
	empty chan emptied // closed when the goroutine ends
}

type emptied struct {
	buf []byte
	err error // the first so far
}

// startRelay returns nil if no memory is idle.
func startRelay(mem *memory.Consumer, w io.Writer) *relay {
	r := &relay{full: make(chan []byte, relayBuffers+1), empty: make(chan emptied, relayBuffers+1)}
	for range relayBuffers {
		if p, _ := mem.TryAllocatePage(BufferSize); p != nil { // a sink can do without
			r.pages = append(r.pages, p)
			r.empty <- emptied{buf: p.Bytes()[:0:BufferSize]}
		}
	}
	if r.pages == nil {
		return nil
	}
	go func() {
		defer close(r.empty)
		var err error
		for buf := range r.full {
			if err == nil {
				err = panics.Catch(func() error { return writeAll(w, buf) })
			}
			r.empty <- emptied{buf, err}
		}
	}()
	return r
}

// swap takes a buffer to write, and returns one to fill.
func (r *relay) swap(buf []byte) ([]byte, error) {
	r.full <- buf
	e := <-r.empty
	return e.buf, e.err
}

// stop waits for the writes, and frees the buffers.
func (r *relay) stop() (err error) {
	if r == nil {
		return nil
	}
	close(r.full)
	for e := range r.empty {
		err = e.err
	}
	for _, p := range r.pages {
		p.Free()
	}
	return err
}
