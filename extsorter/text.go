package extsorter

import (
	"cmp"
	"io"

	"github.com/tungsort/tungsort/extsorter/internal/merge"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

// WriteSorted is Sorted for output that goes to a stream. It has the workers turn the records
// into bytes, and writes those to w in order, in large blocks. Then it closes the sorter. Format
// appends a record's bytes to dst, at most 16 more than the key and the value have together, and
// runs on several goroutines at once.
//
// While w is busy, neighbours can take all the sorter's memory but the bytes being written.
func (s *UnsafeExternalSorter) WriteSorted(w io.Writer, format func(dst, key, value []byte) []byte) error {
	if s.config.folds() || s.config.Limit > 0 {
		return s.writeRecords(w, format)
	}
	return s.writeText(w, &textOutput{format: format})
}

// A textOutput makes a reader's blocks the text that workers have made of the records.
type textOutput struct {
	format func(dst, key, value []byte) []byte
	// observe, if set, is shown the records and their text, in order, before they are handed out.
	observe func(records *record.Sorted, text []byte) error
	// page holds the last block, unless the reader's output does.
	page *memory.Page
	part record.Sorted
}

func (r *reader) nextText() (block record.Block, err error) {
	t := r.text
	t.page.Free()
	err = r.withMerge(func(m *merge.Merge) error {
		s, err := m.Next()
		if s == nil {
			return err
		}
		block.Data, block.Count, t.page = m.Formatted()
		if t.page == nil || block.Count == 0 {
			block.Data, block.Count = merge.Format(r.output.Bytes(), s, t.format)
		}
		t.part = *s
		t.part.Pairs = s.Pairs[:block.Count]
		s.Skip(block.Count)
		if t.observe != nil {
			return t.observe(&t.part, block.Data)
		}
		return nil
	})
	return block, err
}

// writeText writes what the workers have formatted.
func (s *UnsafeExternalSorter) writeText(w io.Writer, text *textOutput) error {
	it, err := s.consume(text)
	if err != nil {
		return err
	}
	for block := it.nextBlock(); block.Count > 0; block = it.nextBlock() {
		if err = s.do(func() error { return write(w, block.Data) }); err != nil {
			break
		}
	}
	return cmp.Or(err, it.Err(), s.Close())
}

// writeRecords formats the iterator's own output, which a fold or a Limit has to go through.
func (s *UnsafeExternalSorter) writeRecords(w io.Writer, format func(dst, key, value []byte) []byte) error {
	it, err := s.consume(nil)
	if err != nil {
		return err
	}
	buf := make([]byte, 0, s.chargeText())
	text := buf
	for err == nil && it.Next() {
		key, value := it.Key(), it.Value()
		need := len(key) + len(value) + record.Header
		if len(text)+need > cap(text) {
			err, text = s.do(func() error { return write(w, text) }), buf
		}
		switch {
		case err != nil:
		case need <= cap(text):
			text = format(text, key, value)
		default:
			err = s.do(func() error { return s.writeWide(w, need, func(dst []byte) []byte { return format(dst, key, value) }) })
		}
	}
	if err = cmp.Or(err, it.Err()); err == nil {
		err = write(w, text)
	}
	return cmp.Or(err, s.Close())
}

// chargeText returns the size of a buffer for text, which the sorter is charged for. It must be on the
// heap, since the iterator closes the sorter at its end, before the last text is written. If no more
// can be reserved, it takes the place of the stage, which the sorter has done with.
func (s *UnsafeExternalSorter) chargeText() int {
	const size, more = 64 << 10, 64<<10 - plan.StageSize
	if s.reservation.addOthers(more) != nil || s.control.pin(s.status.ctx, more, func() (bool, error) { return s.mem.TryAcquire(more), nil }) != nil {
		return plan.StageSize
	}
	return size
}

// writeWide formats one wide record in a page of its own. That may be the working memory, since
// the sorter has no other reader.
func (s *UnsafeExternalSorter) writeWide(w io.Writer, size int, format func(dst []byte) []byte) error {
	if beyond := pageCost(size) - s.reservation.current.Load().working; beyond > 0 {
		if err := s.reservation.addOthers(beyond); err != nil {
			return record.FoldOverBudget(size-record.Header, err)
		}
		defer s.reservation.addOthers(-beyond) //nolint:errcheck // Lowering never fails.
	}
	page, err := s.pinPage(size)
	if err != nil {
		return err
	}
	defer page.Free()
	return write(w, format(page.Bytes()[:0]))
}

func write(w io.Writer, text []byte) error {
	if len(text) == 0 {
		return nil
	}
	n, err := w.Write(text)
	if err == nil && n < len(text) {
		return io.ErrShortWrite
	}
	return err
}
