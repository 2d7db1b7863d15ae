package tungsort

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/tungsort/tungsort/extsorter"
)

// An Encoding turns a T into a key and a value, and back. Its functions run on
// the goroutine that adds or reads the T, and must not keep the bytes they are given.
type Encoding[T any] struct {
	// Key appends the bytes that v sorts by to dst. Package sortkey makes them.
	Key func(dst []byte, v T) []byte
	// Value appends what else Decode needs to dst. It may be nil.
	Value func(dst []byte, v T) []byte
	// TryKey and TryValue take the place of Key and Value where encoding can fail. Add
	// returns their error as it is, and the sorter stays usable.
	TryKey, TryValue func(dst []byte, v T) ([]byte, error)
	// Decode makes a T from the two, which are read-only.
	Decode func(key, value []byte) (T, error)
}

// A TypedSorter is a [Sorter] of values of type T. It allocates nothing for a
// record beyond what the [Encoding] does. One goroutine at a time may call it and
// its iterator.
type TypedSorter[T any] struct {
	sorter *Sorter
	in     TypedWriter[T]
}

// NewTyped is [New] for values of type T. Options.Compare and Options.Combine see
// the encoded bytes.
func NewTyped[T any](ctx context.Context, encoding Encoding[T], opts Options) (*TypedSorter[T], error) {
	switch {
	case encoding.Key == nil && encoding.TryKey == nil || encoding.Decode == nil:
		return nil, errors.New("sorter encoding: Key and Decode must both be set, or TryKey in place of Key")
	case encoding.Key != nil && encoding.TryKey != nil || encoding.Value != nil && encoding.TryValue != nil:
		return nil, errors.New("sorter encoding: TryKey and TryValue take the place of Key and Value: set one of each")
	}
	s, err := New(ctx, opts)
	if err != nil {
		return nil, err
	}
	return &TypedSorter[T]{s, TypedWriter[T]{in: s.in, encoding: encoding, limited: opts.Limit > 0}}, nil
}

// Add encodes v and adds it, as [Sorter.Add] does.
func (s *TypedSorter[T]) Add(v T) error { return s.in.Add(v) }

// Sorted ends the input, and returns the values in order. It may be called once.
func (s *TypedSorter[T]) Sorted() (*TypedIterator[T], error) {
	records, err := s.sorter.Sorted()
	if err != nil {
		return nil, err
	}
	return &TypedIterator[T]{records: records, decode: s.in.encoding.Decode}, nil
}

// NewWriter is [Sorter.NewWriter].
func (s *TypedSorter[T]) NewWriter() (*TypedWriter[T], error) {
	w, err := s.sorter.NewWriter()
	if err != nil {
		return nil, err
	}
	return &TypedWriter[T]{in: w.in, encoding: s.in.encoding, limited: s.in.limited}, nil
}

// Finish is [Sorter.Finish].
func (s *TypedSorter[T]) Finish() (*TypedResult[T], error) {
	r, err := s.sorter.Finish()
	if err != nil {
		return nil, err
	}
	return &TypedResult[T]{r, s.in.encoding.Decode}, nil
}

// Spill is [Sorter.Spill].
func (s *TypedSorter[T]) Spill() error { return s.sorter.Spill() }

// Stats is [Sorter.Stats].
func (s *TypedSorter[T]) Stats() Stats { return s.sorter.Stats() }

// Close is [Sorter.Close].
func (s *TypedSorter[T]) Close() error { return s.sorter.Close() }

// A TypedWriter is a [Writer] of values of type T.
type TypedWriter[T any] struct {
	in       *extsorter.Writer
	encoding Encoding[T]
	limited  bool
	size     int // of the largest record so far
}

// Add encodes v and adds it, as [Sorter.Add] does. If the Limit has ruled its key out, its value
// is not encoded.
func (w *TypedWriter[T]) Add(v T) error {
	return w.in.Build(w.size, func(buf []byte) error {
		e := &w.encoding
		key, err := encode(buf, v, e.Key, e.TryKey)
		if err != nil {
			return err
		}
		var value []byte
		if !w.limited || w.in.Wants(key) {
			// A record that outgrows the buffer goes by way of the heap, once.
			used := min(len(key), cap(buf))
			if value, err = encode(buf[used:used], v, e.Value, e.TryValue); err != nil {
				return err
			}
		}
		if err := w.in.Add(key, value); err != nil {
			return err
		}
		w.size = max(w.size, len(key)+len(value))
		return nil
	})
}

func encode[T any](dst []byte, v T, plain func([]byte, T) []byte, try func([]byte, T) ([]byte, error)) ([]byte, error) {
	switch {
	case plain != nil:
		return plain(dst, v), nil
	case try != nil:
		return try(dst, v)
	}
	return nil, nil
}

// Close is [Writer.Close].
func (w *TypedWriter[T]) Close() error { return w.in.Close() }

// A TypedResult is a [Result] of values of type T.
type TypedResult[T any] struct {
	result *Result
	decode func(key, value []byte) (T, error)
}

// OpenTyped is [Open] for values of type T. Of the encoding, it needs only Decode.
func OpenTyped[T any](ctx context.Context, encoding Encoding[T], opts Options, sections ...*io.SectionReader) (*TypedResult[T], error) {
	if encoding.Decode == nil {
		return nil, errors.New("sorter encoding: Decode must be set")
	}
	r, err := Open(ctx, opts, sections...)
	if err != nil {
		return nil, err
	}
	return &TypedResult[T]{r, encoding.Decode}, nil
}

// Split is [Result.Split]. The bounds are encoded keys.
func (r *TypedResult[T]) Split(n int) ([]Range, error) { return r.result.Split(n) }

// Read is [Result.Read].
func (r *TypedResult[T]) Read(keys Range) (*TypedIterator[T], error) {
	return r.ReadContext(context.Background(), keys)
}

// ReadContext is [Result.ReadContext].
func (r *TypedResult[T]) ReadContext(ctx context.Context, keys Range) (*TypedIterator[T], error) {
	records, err := r.result.ReadContext(ctx, keys)
	if err != nil {
		return nil, err
	}
	return &TypedIterator[T]{records: records, decode: r.decode}, nil
}

// WriteTo is [Result.WriteTo].
func (r *TypedResult[T]) WriteTo(w io.Writer) (int64, error) { return r.result.WriteTo(w) }

// Stats is [Result.Stats].
func (r *TypedResult[T]) Stats() Stats { return r.result.Stats() }

// Close is [Result.Close].
func (r *TypedResult[T]) Close() error { return r.result.Close() }

// A TypedIterator reads a [TypedSorter]'s output, or a part of it. One goroutine at a
// time may call it.
type TypedIterator[T any] struct {
	records *Iterator
	decode  func(key, value []byte) (T, error)
	value   T
	err     error // Decode's
}

// Next decodes the next value. It returns false at the end, or after an error.
func (it *TypedIterator[T]) Next() bool {
	if it.err == nil && it.records.Next() {
		if it.value, it.err = it.decode(it.records.Key(), it.records.Value()); it.err == nil {
			return true
		}
	}
	it.value = *new(T)
	return false
}

// Value returns the current value, which is the caller's to keep.
func (it *TypedIterator[T]) Value() T { return it.value }

// Err returns the error that ended the iteration, if one did: the sorter's, or
// Decode's as it was returned.
func (it *TypedIterator[T]) Err() error {
	if it.err != nil {
		return it.err
	}
	return it.records.Err()
}

// All returns the remaining values for a range loop. Check Err after the loop.
func (it *TypedIterator[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for it.Next() {
			if !yield(it.value) {
				return
			}
		}
	}
}

// Close is [Iterator.Close].
func (it *TypedIterator[T]) Close() error { return it.records.Close() }
