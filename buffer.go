package tungsort

import (
	"context"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/setup"
)

// A Buffer is a list of keys and values that spills to disk: a [Sorter] with no order. It
// can be read any number of times. One goroutine at a time may call it, and each of its
// iterators.
type Buffer struct {
	inner  *extsorter.UnsafeExternalSorter
	length int64
}

// NewBuffer returns an empty buffer. The options mean what they do to [New], but those that
// order, fold or cut off records must not be set.
func NewBuffer(ctx context.Context, opts Options) (*Buffer, error) {
	if opts.Descending || opts.Compare != nil || opts.Prefix != nil || opts.Combine != nil || opts.Unique || opts.Limit != 0 {
		return nil, errors.New("buffer options: a buffer has no order: do not set Descending, Compare, Prefix, Combine, Unique or Limit")
	}
	config := opts.setup()
	config.Order.By = insorter.Unordered
	e, err := setup.New(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Buffer{inner: e}, nil
}

// Add appends a record, as [Sorter.Add] does.
func (b *Buffer) Add(key, value []byte) error {
	err := b.inner.Writer().Add(key, value)
	if err == nil {
		b.length++
	}
	return err
}

// Len returns the number of records.
func (b *Buffer) Len() int64 { return b.length }

// Read ends the input, and returns the records from number start up to, but not including,
// end, counting from 0. It does not read those before. Any number of iterators may be open,
// at the cost that [Result.Read] states.
func (b *Buffer) Read(start, end int64) (*Iterator, error) {
	if start < 0 || end < start || end > b.length {
		return nil, fmt.Errorf("buffer: the range is %d to %d, and must be within 0 to %d", start, end, b.length)
	}
	return newIterator(b.inner.IteratorBetween(start, end))
}

// Reset drops the records and closes the iterators. The buffer then takes records again.
func (b *Buffer) Reset() error {
	b.length = 0
	return b.inner.Reset()
}

// Stats is [Sorter.Stats].
func (b *Buffer) Stats() Stats { return b.inner.Stats() }

// Close is [Sorter.Close].
func (b *Buffer) Close() error { return b.inner.Close() }
