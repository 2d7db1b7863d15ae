package tungsort

import (
	"context"
	"io"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/internal/setup"
)

// A Result is a sorted output that does not change. Any goroutines may read any ranges of
// it, any number of times. Its memory can be spilled like a sorter's. A read that fails ends
// its own iterator, and leaves the result and its other iterators unharmed.
type Result struct {
	inner *extsorter.Result
}

// A Range is the keys from From up to, but not including, To, in the order of the output.
// Nil is the open end, so the zero Range is everything. An empty key is not nil.
type Range struct{ From, To []byte }

// Open returns saved results, which [Result.WriteTo] or [Save] wrote, as one. Ties go to the
// earlier section, and the options' Combine, Unique and Limit apply to the whole. The sections
// must stay readable until Close, and are read by several goroutines at once.
//
// Open refuses a result whose order is not that of the options' Descending, Compare and
// Prefix, though it cannot tell one function from another. A cut or damaged result is an
// [ErrCorrupt], here or when its records are read, and one of a later version matches
// errors.ErrUnsupported.
func Open(ctx context.Context, opts Options, sections ...*io.SectionReader) (*Result, error) {
	e, err := setup.Open(ctx, opts.setup(), sections)
	if err != nil {
		return nil, err
	}
	return &Result{e}, nil
}

// Split returns at most n ranges that cover the output, in order, with about equal bytes in
// each. Equal keys stay together. It reserves the memory to read all the ranges at once, until
// Close or the next Split: there are fewer if n would not fit.
//
// Only Combine knows how large its results are, so with one, Split first folds the whole output.
// It need not if n records of Options.MaxRecordSize take no more than a quarter of the budget.
func (r *Result) Split(n int) ([]Range, error) {
	parts, err := r.inner.Split(n)
	if err != nil {
		return nil, err
	}
	ranges := make([]Range, len(parts))
	for i, part := range parts[1:] {
		ranges[i].To, ranges[i+1].From = part.From.Key, part.From.Key
	}
	return ranges, nil
}

// Read returns the records of a range. It seeks to its start through each run's index, which
// leaves out keys of more than 8 KiB. The iterator's end or Close leaves the result open. Each
// iterator but the first reserves 32 KiB, or the widest record: if the budget cannot cover that,
// the error is [ErrOutOfMemory], and the result stays usable.
func (r *Result) Read(keys Range) (*Iterator, error) {
	return r.ReadContext(context.Background(), keys)
}

// ReadContext is Read for an iterator that also fails once ctx is done, even while it waits for a
// read of a saved result. Other iterators go on.
func (r *Result) ReadContext(ctx context.Context, keys Range) (*Iterator, error) {
	return newIterator(r.inner.Read(ctx, extsorter.Range{From: boundAt(keys.From), To: boundAt(keys.To)}))
}

func boundAt(key []byte) *extsorter.Bound {
	if key == nil {
		return nil
	}
	return &extsorter.Bound{Key: key}
}

// WriteTo saves the whole output as one file for [Open], compressed with the options' Codec.
// It writes strictly in sequence, and returns the bytes written. After an error of w's, what
// it was given is of no use, but the result is unharmed.
func (r *Result) WriteTo(w io.Writer) (int64, error) { return r.inner.WriteTo(w) }

// Stats is [Sorter.Stats].
func (r *Result) Stats() Stats { return r.inner.Stats() }

// Close closes the iterators, none of which may be in use, and the sorter. It is safe to
// call twice.
func (r *Result) Close() error { return r.inner.Close() }
