package row

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/internal/setup"
)

var errSchema = fmt.Errorf("%w: it does not have the sorter's schema", ErrInvalid)

// A Sorter is a stable sort of rows that spills to disk. It copies what it is
// given, and fails as a [tungsort.Sorter] does. One goroutine at a time may call
// it and its iterator.
//
// A single Bool, integer or float column is its own 8-byte prefix, so no key is
// stored. Any other order, and any sort with Limit or Unique, goes by the key of
// a [KeyEncoder], which counts towards MaxRecordSize.
type Sorter struct {
	inner *extsorter.UnsafeExternalSorter
	in    Writer
}

// NewSorter returns an empty sorter of rows of the schema, by the first order,
// then the second, and so on. The options mean what they do to [tungsort.New],
// except that Descending, Compare, Prefix and Combine must not be set.
func NewSorter(ctx context.Context, schema *Schema, orders []SortOrder, opts tungsort.Options) (*Sorter, error) {
	encoder, err := NewKeyEncoder(schema, orders...)
	if err != nil {
		return nil, err
	}
	if opts.Descending || opts.Compare != nil || opts.Prefix != nil || opts.Combine != nil {
		return nil, errors.New("sorter options: rows go by their sort orders: do not set Descending, Compare, Prefix or Combine")
	}
	config := extsorter.Options{
		Name: opts.Name, MaxRecordSize: opts.MaxRecordSize, Scratch: opts.Scratch, Codec: opts.Codec, Workers: opts.Workers,
		Unique: opts.Unique, Limit: opts.Limit, Compact: true,
	}
	s := &Sorter{in: Writer{encoder: encoder}}
	// Records with a null prefix cannot be folded or cut off.
	if len(orders) == 1 && ownPrefix(encoder.columns[0].typ) && opts.Limit == 0 && !opts.Unique {
		s.in.byPrefix, config.Order = true, prefixOrder(encoder.columns[0].typ, orders[0])
	}
	s.inner, err = setup.New(ctx, setup.Options{
		Options: config, MemoryLimit: opts.MemoryLimit, Manager: opts.Manager, Task: opts.Task, TempDirs: opts.TempDirs,
	})
	if err != nil {
		return nil, err
	}
	s.in.in = s.inner.Writer()
	return s, nil
}

// Add copies a row in. One of another schema ([ErrInvalid]) or beyond
// MaxRecordSize is refused, and the sorter stays usable.
func (s *Sorter) Add(r Row) error { return s.in.Add(r) }

// Sorted ends the input, and returns the rows in order. It may be called once.
func (s *Sorter) Sorted() (*Iterator, error) {
	it, err := s.inner.Sorted()
	if err != nil {
		return nil, err
	}
	return &Iterator{schema: s.in.encoder.schema, inner: it}, nil
}

// NewWriter is [tungsort.Sorter.NewWriter].
func (s *Sorter) NewWriter() (*Writer, error) {
	p, err := s.inner.NewWriter()
	if err != nil {
		return nil, err
	}
	return &Writer{in: p, encoder: s.in.encoder, byPrefix: s.in.byPrefix}, nil
}

// Finish is [tungsort.Sorter.Finish].
func (s *Sorter) Finish() (*Result, error) {
	r, err := s.inner.Finish()
	if err != nil {
		return nil, err
	}
	return &Result{r, s.in.encoder.schema}, nil
}

// Spill writes every row that is in memory to disk, as [tungsort.Sorter.Spill] does.
func (s *Sorter) Spill() error { return s.inner.Spill() }

// Stats returns the sorter's counts. Any goroutine may call it, after Close too.
func (s *Sorter) Stats() tungsort.Stats { return s.inner.Stats() }

// Close closes the iterator, and gives back all memory and disk space. It is safe
// to call twice, and after any failure.
func (s *Sorter) Close() error { return s.inner.Close() }

// A Writer is a [tungsort.Writer] of rows.
type Writer struct {
	in       *extsorter.Writer
	encoder  *KeyEncoder
	byPrefix bool
}

// Add is [Sorter.Add].
func (w *Writer) Add(r Row) error {
	p := w.in
	if !w.encoder.schema.Equal(r.schema) {
		return errSchema
	}
	if w.byPrefix {
		c := &w.encoder.columns[0]
		if r.null(c.index) {
			return p.InsertNull(nil, r.data)
		}
		return p.Insert(prefix(c.typ, r.slot(c.index)), nil, r.data)
	}
	return p.Build(w.encoder.maxLen(r), func(buf []byte) error { return p.Add(w.encoder.Append(buf, r), r.data) })
}

// Close is [tungsort.Writer.Close].
func (w *Writer) Close() error { return w.in.Close() }

// An Iterator reads a [Sorter]'s output, or a part of it. One goroutine at a time may
// call it.
type Iterator struct {
	inner  *extsorter.Iterator
	schema *Schema
}

// Next moves to the next row. It returns false at the end, or after an error.
func (it *Iterator) Next() bool { return it.inner.Next() }

// Row returns the row that Next moved to. It is read-only, and lasts until the
// next Next or Close.
func (it *Iterator) Row() Row { return Row{it.schema, it.inner.Value()} }

// Err returns the error that ended the iteration, if one did.
func (it *Iterator) Err() error { return it.inner.Err() }

// All returns the remaining rows for a range loop. Each lasts until the next.
// Check Err after the loop.
func (it *Iterator) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for it.Next() {
			if !yield(it.Row()) {
				return
			}
		}
	}
}

// Close is [tungsort.Iterator.Close].
func (it *Iterator) Close() error { return it.inner.Close() }
