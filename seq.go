package tungsort

import (
	"context"
	"iter"
)

// SortSeq returns the values in order, for a range loop. Each loop reads all of values into a
// sorter of its own, and frees its memory and disk space when it ends, breaks or panics.
//
// An error comes once, with a zero T, and is the last thing that the loop gets. If values
// can fail, have it cancel ctx with its error as the cause: the loop then gets that error,
// and none of the values.
func SortSeq[T any](ctx context.Context, values iter.Seq[T], encoding Encoding[T], opts Options) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		s, err := NewTyped(ctx, encoding, opts)
		if err != nil {
			yield(*new(T), err)
			return
		}
		defer s.Close() //nolint:errcheck // After a break or an error, there is nobody left to tell.
		if err := sortAndYield(ctx, s, values, yield); err != nil {
			yield(*new(T), err)
		}
	}
}

// sortAndYield returns nil if the loop breaks.
func sortAndYield[T any](ctx context.Context, s *TypedSorter[T], values iter.Seq[T], yield func(T, error) bool) error {
	for v := range values {
		// The sorter looks at ctx only now and then, which is too seldom for an input that trickles in.
		if ctx.Err() != nil {
			break
		}
		if err := s.Add(v); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	it, err := s.Sorted()
	if err != nil {
		return err
	}
	for it.Next() {
		if !yield(it.Value(), nil) {
			return nil
		}
	}
	if err := it.Err(); err != nil {
		return err
	}
	return s.Close()
}
