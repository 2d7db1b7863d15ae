package arrowsort

import (
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort/internal/rows"
)

// unsplitReaders is how many readers to plan for until Split is called.
const unsplitReaders = 4

// A Result is a sorter's output. Any goroutines may read any ranges of it, any number
// of times.
type Result struct {
	sorter *Sorter
	inner  *tungsort.Result
	totals rows.Totals

	mu   sync.Mutex
	plan outputPlan // of each reader
}

// Finish ends the input. While a writer is open it returns an error, which does not stick.
// It fails if the batches' ordered dictionaries do not give their values one order.
func (s *Sorter) Finish() (*Result, error) {
	r := &Result{sorter: s}
	err := s.whileOpen(func() (err error) {
		if _, err = s.outcome(); err != nil {
			return err
		}
		if r.inner, err = s.inner.Finish(); err != nil {
			return err
		}
		r.totals, err = s.endInput()
		return err
	})
	if err != nil {
		return nil, err
	}
	r.plan = planOutput(s.layout, r.totals, 1, s.outputAllowance()/unsplitReaders)
	return r, nil
}

// A Range is a part of a [Result], from its Split. The zero Range is everything.
type Range struct{ keys tungsort.Range }

// Split returns at most n ranges that cover the output, in order, of about equal bytes.
// Equal keys stay together. It makes sure that so many readers fit the budget at once,
// and returns fewer if they cannot.
func (r *Result) Split(n int) (ranges []Range, err error) {
	s := r.sorter
	err = s.whileOpen(func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		for allowance := s.outputAllowance(); n > 0; n /= 2 {
			plan := planOutput(s.layout, r.totals, 1, allowance/int64(n))
			each := plan.memory(s.layout)
			n = int(min(int64(n), max(allowance/each, 1)))
			err := s.budget.SetReserve(s.ctx, s.dictionaries.balance()+int64(n)*each)
			if err == nil {
				r.plan = plan
				break
			} else if n == 1 || !errors.Is(err, tungsort.ErrOutOfMemory) {
				return err
			}
		}
		parts, err := r.inner.Split(n)
		for _, keys := range parts {
			ranges = append(ranges, Range{keys})
		}
		return err
	})
	return ranges, err
}

// Read returns the rows of a range from Split, or all rows for the zero Range. The
// reader decodes on the goroutine that calls it. Release it before closing the Result.
func (r *Result) Read(part Range) (reader array.RecordReader, err error) {
	r.mu.Lock()
	plan := r.plan
	r.mu.Unlock()
	s := r.sorter
	err = s.whileOpen(func() error {
		if plan, err = s.acquireOutput(plan); err != nil {
			return err
		}
		it, err := r.inner.Read(part.keys)
		done := func() { s.budget.Release(plan.memory(s.layout)) }
		if err != nil {
			done()
			return err
		}
		reader = s.newReader(it, plan, func() error {
			defer done()
			return it.Close()
		})
		return nil
	})
	return reader, err
}

// Stats returns the sorter's counts.
func (r *Result) Stats() tungsort.Stats { return r.sorter.Stats() }

// Close closes the sorter. It is safe to call twice.
func (r *Result) Close() error { return r.sorter.Close() }
