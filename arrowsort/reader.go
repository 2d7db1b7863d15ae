package arrowsort

import (
	"cmp"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/compute/exec"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort/internal/rows"
)

// A reader is an array.RecordReader over an iterator's rows.
type reader struct {
	references atomic.Int64
	sorter     *Sorter
	pool       *rows.Pool
	batches    batchSource // nil after the end
	cleanUp    func() error
	current    arrow.RecordBatch
	err        error
}

// A batchSource decodes an iterator's rows.
type batchSource interface {
	// next returns the next batch, or io.EOF.
	next() (arrow.RecordBatch, error)
	// stop ends the use of the iterator.
	stop()
}

// newReader returns a reader whose memory is charged already. It calls cleanUp when it
// has done with the iterator.
func (s *Sorter) newReader(it *tungsort.Iterator, plan outputPlan, cleanUp func() error) *reader {
	r := &reader{sorter: s, pool: rows.NewPool(exec.GetAllocator(s.ctx), plan.idle(s.layout)), cleanUp: cleanUp}
	r.references.Store(1)
	newDecoder := func() *rows.Decoder { return s.layout.NewDecoder(r.pool, plan.batchCost, plan.largest) }
	if plan.workers == 1 {
		r.batches = &inline{cursor: rows.NewCursor(it), decoder: newDecoder(), more: true}
	} else {
		r.batches = startRing(rows.NewCursor(it), plan, newDecoder)
	}
	return r
}

func (r *reader) Schema() *arrow.Schema          { return r.sorter.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *reader) Record() arrow.RecordBatch      { return r.current }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.references.Add(1) }

func (r *reader) Release() {
	if r.references.Add(-1) == 0 {
		r.releaseCurrent()
		r.end(nil)
	}
}

func (r *reader) Next() bool {
	r.releaseCurrent()
	if r.batches == nil {
		return false
	}
	err := r.sorter.whileOpen(func() (err error) {
		r.current, err = r.batches.next()
		return err
	})
	if err == io.EOF { //nolint:errorlint // A wrapped one is scratch space that was cut short.
		r.end(nil)
	} else if err != nil {
		r.end(err)
	}
	return err == nil
}

func (r *reader) releaseCurrent() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}

// end frees all that the reader holds, the first time that it is called.
func (r *reader) end(err error) {
	if r.batches == nil {
		return
	}
	r.batches.stop()
	r.batches = nil
	r.pool.Close()
	r.err = cmp.Or(err, r.cleanUp())
}

// inline decodes on the caller's goroutine.
type inline struct {
	cursor  *rows.Cursor
	decoder *rows.Decoder
	more    bool
}

func (d *inline) stop() {}

func (d *inline) next() (arrow.RecordBatch, error) {
	if d.decoder.Len() == 0 && d.more {
		d.more = d.decoder.Fill(d.cursor)
	}
	if d.decoder.Len() == 0 {
		return nil, cmp.Or(d.cursor.Err(), io.EOF)
	}
	return d.decoder.Decode()
}
