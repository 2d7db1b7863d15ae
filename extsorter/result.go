package extsorter

import (
	"bytes"
	"context"

	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/record"
)

// A Result is a sorted output that does not change. Any goroutines may read any ranges of it, any
// number of times. Its memory can be spilled like a sorter's. A read that fails ends its own
// iterator, and leaves the result and its other iterators unharmed.
type Result struct {
	s *UnsafeExternalSorter
}

// A Bound is a place in the order of the output, just before the records that are equal to it.
type Bound struct {
	// Prefix is what Insert would be given. It is not looked at if Add could tell it from the key:
	// if the order is ByKey, or there is an Options.Prefix.
	Prefix uint64
	Key    []byte
	Null   bool
}

// A Range is the records from From up to, but not including, To. Nil is the open end, so the zero
// Range is everything.
type Range struct{ From, To *Bound }

// Finish ends the input, in place of Sorted, and returns an output that any goroutines may read
// any part of. While a further writer is open, it returns an error that does not stick.
func (s *UnsafeExternalSorter) Finish() (*Result, error) {
	if _, err := s.endInput(true); err != nil {
		return nil, err
	}
	s.callbacks.concurrent.Store(true)
	err := s.do(func() error {
		if err := s.cacheIndexes(); err != nil {
			return err
		}
		return s.control.satisfy(s.status.ctx, &plan.Need{Kind: plan.Cut, MayCombine: true}, nil)
	})
	if err != nil {
		return nil, err
	}
	return &Result{s}, nil
}

// Read returns the records of a range. It seeks to its start through each run's index, which leaves
// out keys of more than 8 KiB. The iterator fails once ctx or the sorter's context is done, even in
// the middle of a read from a saved result. Its end or Close leaves the result open.
//
// Each iterator but the first reserves 32 KiB, or the widest record. If the budget cannot cover that,
// the error is memory.ErrOutOfMemory, and the result stays usable.
func (r *Result) Read(ctx context.Context, part Range) (*Iterator, error) {
	s := r.s
	if err := s.doAlone(func() error { return contextError(ctx) }); err != nil {
		return nil, err
	}
	it, err := s.newIterator(request{from: s.recordOf(part.From), to: s.recordOf(part.To)})
	if err == nil && ctx.Done() != nil && ctx.Done() != s.status.ctx.Done() {
		both, cancel := context.WithCancel(ctx)
		unlink := context.AfterFunc(s.status.ctx, cancel)
		it.output.reader.ctx, it.output.reader.release = both, func() {
			unlink()
			cancel()
		}
	}
	return it, err
}

func (s *UnsafeExternalSorter) recordOf(b *Bound) *record.Record {
	if b == nil {
		return nil
	}
	r := &record.Record{Prefix: b.Prefix, Key: bytes.Clone(b.Key), Null: b.Null}
	if b.Null {
		r.Prefix = 0
	} else if s.order.ByKey || s.config.Prefix != nil {
		r.Prefix = s.prefixOf(b.Key)
	}
	return r
}

// Stats is [UnsafeExternalSorter.Stats].
func (r *Result) Stats() Stats { return r.s.Stats() }

// Close closes the iterators, none of which may be in use, and the sorter. It is safe to call twice.
func (r *Result) Close() error { return r.s.Close() }
