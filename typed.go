package tungsort

import (
	"context"
	"errors"
	"iter"
)

// keptBuffer is the largest encoding buffer that outlasts a call to Add.
const keptBuffer = 1 << 20

// An Encoding turns a T into a key and a value, and back. Its functions run on
// the goroutine that calls the sorter, and must not keep the bytes they are given.
type Encoding[T any] struct {
	// Key appends the bytes that v sorts by to dst. Package sortkey makes them.
	Key func(dst []byte, v T) []byte
	// Value appends what else Decode needs to dst. It may be nil.
	Value func(dst []byte, v T) []byte
	// Decode makes a T from the two, which are read-only.
	Decode func(key, value []byte) (T, error)
}

// A TypedSorter is a [Sorter] of values of type T. It allocates nothing for a
// record beyond what the [Encoding] does. One goroutine at a time may call it and
// its iterator.
//
// A record is encoded on the heap before it is copied in. That buffer is outside
// the budget, and at most 1 MiB of it each for key and value outlasts the call.
type TypedSorter[T any] struct {
	sorter     *Sorter
	encoding   Encoding[T]
	key, value []byte
}

// NewTyped is [New] for values of type T. Options.Compare and Options.Combine see
// the encoded bytes.
func NewTyped[T any](ctx context.Context, encoding Encoding[T], opts Options) (*TypedSorter[T], error) {
	if encoding.Key == nil || encoding.Decode == nil {
		return nil, errors.New("sorter encoding: Key and Decode must both be set")
	}
	s, err := New(ctx, opts)
	if err != nil {
		return nil, err
	}
	return &TypedSorter[T]{sorter: s, encoding: encoding}, nil
}

// Add encodes v and adds it, as [Sorter.Add] does.
func (s *TypedSorter[T]) Add(v T) error {
	s.key = s.encoding.Key(s.key[:0], v)
	if s.encoding.Value != nil {
		s.value = s.encoding.Value(s.value[:0], v)
	}
	err := s.sorter.Add(s.key, s.value)
	if max(cap(s.key), cap(s.value)) > keptBuffer {
		s.key, s.value = nil, nil
	}
	return err
}

// Sorted ends the input, and returns the values in order. It may be called once.
func (s *TypedSorter[T]) Sorted() (*TypedIterator[T], error) {
	records, err := s.sorter.Sorted()
	if err != nil {
		return nil, err
	}
	s.key, s.value = nil, nil
	return &TypedIterator[T]{records: records, decode: s.encoding.Decode}, nil
}

// Spill is [Sorter.Spill].
func (s *TypedSorter[T]) Spill() error { return s.sorter.Spill() }

// Stats is [Sorter.Stats].
func (s *TypedSorter[T]) Stats() Stats { return s.sorter.Stats() }

// Close is [Sorter.Close].
func (s *TypedSorter[T]) Close() error { return s.sorter.Close() }

// A TypedIterator reads a [TypedSorter]'s output. It belongs to the goroutine that
// may call the sorter.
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
