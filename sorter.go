package tungsort

import (
	"context"
	"iter"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/internal/budgeted"
)

// Stats say what a sorter has done: records, runs, merge passes, bytes spilled
// and peak memory.
type Stats = extsorter.Stats

// Records is a sequence of keys and values, such as an [Iterator].
type Records = extsorter.Records

// A Sorter is a stable sort of keys and values that spills to disk. One goroutine
// at a time may call it and its iterator; to stop it from another, cancel its
// context.
//
// Every error but Add's [ErrRecordTooLarge] and a call out of turn sticks, and
// leaves only Close to call.
type Sorter struct {
	inner budgeted.Sorter
}

// New returns an empty sorter. It reserves opts.LeastMemory, and from then on can
// always make progress by spilling. Once ctx is done, the sorter fails with its
// error.
func New(ctx context.Context, opts Options) (*Sorter, error) {
	inner, err := budgeted.New(ctx, opts.budgeted())
	if err != nil {
		return nil, err
	}
	return &Sorter{inner}, nil
}

// Add copies a record in. A key and value beyond MaxRecordSize are refused with
// [ErrRecordTooLarge], and the sorter stays usable. Other errors, cancellation
// among them, may surface some records after their cause.
func (s *Sorter) Add(key, value []byte) error { return s.inner.Insert(0, key, value) }

// Sorted ends the input, and returns the records in order. It may be called once.
func (s *Sorter) Sorted() (*Iterator, error) {
	inner, err := s.inner.Sorted()
	if err != nil {
		return nil, err
	}
	return &Iterator{inner, s}, nil
}

// Spill writes every record that is in memory to disk. The sorter does so by itself
// when it must. Spill may be called at any time, and leaves an iterator where it was.
func (s *Sorter) Spill() error { return s.inner.Spill() }

// Stats returns the sorter's counts. It may be called after Close.
func (s *Sorter) Stats() Stats { return s.inner.Stats() }

// Close closes the iterator, and gives back all memory and disk space. It is safe
// to call twice, and after any failure.
func (s *Sorter) Close() error { return s.inner.Close() }

// An Iterator reads a sorter's output. It belongs to the goroutine that may call
// the sorter.
type Iterator struct {
	inner  *extsorter.Iterator
	sorter *Sorter
}

// Next moves to the next record. It returns false after an error, and at the end,
// where it gives the sorter's memory and disk space back.
func (it *Iterator) Next() bool { return it.inner.Next() }

// Key returns the current record's key. It is read-only, and lasts until the next
// Next or Close, whatever spills meanwhile. Its capacity is its length.
func (it *Iterator) Key() []byte { return it.inner.Key() }

// Value returns the current record's value, which lasts as the key does.
func (it *Iterator) Value() []byte { return it.inner.Value() }

// Err returns the error that ended the iteration, if one did.
func (it *Iterator) Err() error { return it.inner.Err() }

// All returns the remaining keys and values for a range loop. Each pair lasts until
// the next. Check Err after the loop.
func (it *Iterator) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for it.Next() {
			if !yield(it.Key(), it.Value()) {
				return
			}
		}
	}
}

// Close gives the memory and disk space back early, by closing the sorter. It is
// safe to call twice.
func (it *Iterator) Close() error { return it.sorter.Close() }
