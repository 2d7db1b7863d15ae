package arrowsort

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tungsort/tungsort"
)

// Sort reads all of in, and returns its rows in the order of the keys. Rows with equal
// keys keep their order. The output has in's schema, and batches of at most about 1 MiB
// and one row, or 2 KiB for each column if that is more. Where the budget allows, all its
// batches have the same dictionary for a column. See [New] for the options.
//
// The caller still owns in, and must release the reader that is returned. Its memory
// and disk space are given back at that point, or at its end if that is sooner. Check
// its Err after the last batch.
func Sort(ctx context.Context, in array.RecordReader, keys []Key, opts tungsort.Options) (out array.RecordReader, err error) {
	s, err := New(ctx, in.Schema(), keys, opts)
	if err != nil {
		return nil, err
	}
	defer func() {
		if out == nil { // also if in panics
			err = errors.Join(err, s.Close())
		}
	}()
	writers := s.workers
	if opts.Unique {
		writers = 1 // Several would need chunk numbers in the keys, which would hide equal ones.
	}
	if err := s.addAll(in, writers); err != nil {
		return nil, err
	}
	totals, err := s.endInput()
	if err != nil {
		return nil, err
	}
	// The decoders are charged first, since the merge may take all that is left.
	plan, err := s.acquireOutput(planOutput(s.layout, totals, s.workers, s.outputAllowance()))
	if err != nil {
		return nil, err
	}
	it, err := s.inner.Sorted()
	if err != nil {
		return nil, err
	}
	return s.newReader(it, plan, s.Close), nil
}

// endOfInput returns the error that ended a reader. Some report their end as io.EOF.
func endOfInput(in array.RecordReader) error {
	if err := in.Err(); err != nil && err != io.EOF { //nolint:errorlint // A wrapped one is input that was cut short.
		return fmt.Errorf("reading the input: %w", err)
	}
	return nil
}
