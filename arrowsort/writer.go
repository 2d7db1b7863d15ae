package arrowsort

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort/internal/rows"
	"github.com/tungsort/tungsort/page"
)

// extraShare says that an encoder of wide rows may take a further 32nd of the budget.
const extraShare = 32

// A Writer adds batches to a sorter, for one goroutine. A few that live long are best.
type Writer struct {
	sorter  *Sorter
	inner   *tungsort.Writer
	encoder *rows.Encoder // nil after Close
	charged int64         // for the encoder
	bundles bundleMemory
}

// NewWriter returns a writer. Rows with equal keys come out by writer, in the order of
// their creation, and then in the order of Add.
func (s *Sorter) NewWriter() (*Writer, error) {
	w := &Writer{sorter: s, charged: int64(s.layout.EncoderMemory())}
	err := s.whileOpen(func() (err error) {
		if err := s.budget.Acquire(s.ctx, w.charged); err != nil {
			return err
		}
		if w.inner, err = s.inner.NewWriter(); err != nil {
			s.budget.Release(w.charged)
			return err
		}
		extra := s.acquireExtra()
		w.charged += extra
		w.bundles = s.borrowForBundles()
		lend := func(size int, use func([]byte) error) error { return s.budget.lend(s.ctx, size, use) }
		w.encoder = s.layout.NewEncoder(rows.Sink{Writer: w.inner, Limited: s.limited, Slots: w.bundles.page.Bytes()[:w.bundles.slots], Lend: lend}, int(extra))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// acquireExtra charges for a larger buffer for an encoder, if its rows are wide and the
// Arrow side has less than a quarter of the budget so far. It returns the bytes.
func (s *Sorter) acquireExtra() int64 {
	extra := min(int64(s.layout.EncoderExtra()), s.budget.share/extraShare)
	if extra == 0 || s.budget.Usage().Held+extra > s.budget.share/4 || !s.budget.TryAcquire(extra) {
		return 0
	}
	return extra
}

// borrowForBundles returns a worker's part of the memory for bundles, or none if that is not idle.
func (s *Sorter) borrowForBundles() bundleMemory {
	part := min(s.budget.share/bundleShare/int64(s.workers), math.MaxInt32)
	return s.budget.borrow(s.layout.BundleMemory(int(part) - page.Round(1))) // The page is rounded up.
}

// Add copies a batch's rows in. The sorter may retain a column's dictionary until its
// Close. A batch with other types than the schema's is refused, and the sorter stays
// usable. Any other error fails the sort, as when an ordered dictionary does not fit.
func (w *Writer) Add(batch arrow.RecordBatch) error {
	if err := w.sorter.layout.Check(batch); err != nil {
		return err
	}
	return w.add(batch, 0, int(batch.NumRows()), nil)
}

// add adds the rows [from, to) of a batch that is checked, with a suffix after each key.
func (w *Writer) add(batch arrow.RecordBatch, from, to int, suffix []byte) error {
	if w.encoder == nil {
		return fmt.Errorf("the writer is %w", tungsort.ErrClosed)
	}
	s := w.sorter
	return s.whileOpen(func() error {
		if _, err := s.outcome(); err != nil || from == to {
			return err
		}
		err := catch("encoding a batch, which may be malformed", func() error { return w.encoder.Encode(batch, from, to, suffix) })
		s.record(rows.Counts{}, err)
		return err
	})
}

// Close ends the writer's input. It is safe to call twice.
func (w *Writer) Close() error {
	if w.encoder == nil {
		return nil
	}
	w.sorter.record(w.encoder.Counts, nil)
	w.sorter.budget.Release(w.charged)
	w.sorter.budget.giveBack(w.bundles)
	w.encoder = nil
	return w.inner.Close()
}
