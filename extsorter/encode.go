package extsorter

import (
	"github.com/tungsort/tungsort/memory"
)

// An encodeBuffer is where a caller builds a record before it adds it.
type encodeBuffer struct {
	bytes []byte
	page  *memory.Page // nil while it is small, and on the heap
}

// smallEncodeBuffer is the most that is kept on the heap, as part of a stage's cost.
const smallEncodeBuffer = 4 << 10

// Build lends build an empty buffer, to make a record in and add it. The buffer is charged to the
// budget, and stays valid until build returns, even if the sorter is closed meanwhile.
//
// It has room for size bytes, or for what an earlier call asked for if that was more. If the
// budget or Options.MaxRecordSize does not allow so much, it has less: an append then goes to the
// heap, and the record is added or refused as any other.
func (w *Writer) Build(size int, build func(buf []byte) error) error {
	b := &w.encode
	if size > cap(b.bytes) && !w.ended {
		if err := w.growEncodeBuffer(size); err != nil {
			return err
		}
	}
	if b.page == nil {
		return build(b.bytes)
	}
	return w.buildInPage(build)
}

func (w *Writer) buildInPage(build func(buf []byte) error) error {
	s, t := w.s, &w.s.teardown
	t.mu.Lock()
	closed := s.status.closed.Load()
	if !closed {
		t.borrowers++
	}
	t.mu.Unlock()
	if closed {
		return build(nil)
	}
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.borrowers--
		if t.borrowers == 0 && t.putOff {
			_ = s.closeConsumers() // Close has returned, and nobody is left to tell
		}
	}()
	return build(w.encode.bytes)
}

func (w *Writer) growEncodeBuffer(size int) error {
	b, s := &w.encode, w.s
	if size <= smallEncodeBuffer {
		b.bytes = make([]byte, 0, min(2*size, smallEncodeBuffer))
		return nil
	}
	// A quarter more keeps a slowly growing record from moving each time.
	size = min(size+size/4, s.reservation.widest())
	if size <= cap(b.bytes) {
		return nil
	}
	w.dropEncodeBuffer()
	if w.reserveEncodeBuffer(pageCost(size)) != nil {
		return nil //nolint:nilerr // The caller's append will use the heap.
	}
	err := w.do(func() error {
		return s.control.pin(s.status.ctx, pageCost(size), func() (_ bool, err error) {
			b.page, err = s.mem.TryAllocatePage(size)
			b.bytes = b.page.Bytes()[:0] // within the job, which Close waits for
			return b.page != nil, err
		})
	})
	if b.page == nil {
		_ = w.reserveEncodeBuffer(-pageCost(size)) // lowering never fails
	}
	return err
}

// reserveEncodeBuffer uses, for the sorter's own writer, the memory of the output that is yet to come.
func (w *Writer) reserveEncodeBuffer(n int64) error {
	if w.id == 0 {
		return w.s.reservation.addOutputs(n)
	}
	return w.s.reservation.addOthers(n)
}

func (w *Writer) dropEncodeBuffer() {
	if b := &w.encode; b.page != nil {
		b.page.Free()
		_ = w.reserveEncodeBuffer(-int64(cap(b.bytes))) // lowering never fails
		*b = encodeBuffer{}
	}
}
