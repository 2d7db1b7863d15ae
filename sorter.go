package tungsort

import (
	"context"
	"io"
	"iter"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/internal/setup"
)

// Stats say how far a sorter is, and where its time and memory went.
type Stats = extsorter.Stats

// Records is a sequence of keys and values, such as an [Iterator].
type Records = extsorter.Records

// A Sorter is a stable sort of keys and values that spills to disk. One goroutine
// at a time may call it and its iterator, but any may call NewWriter and Stats. To
// stop it from another, cancel its context.
//
// An error sticks, and leaves only Close to call, unless the method's comment says
// otherwise or the call was out of turn.
type Sorter struct {
	inner *extsorter.UnsafeExternalSorter
	in    *extsorter.Writer
}

// New returns an empty sorter. It reserves opts.LeastMemory, and from then on can
// always make progress by spilling. Once ctx is done, the sorter fails with its
// error.
func New(ctx context.Context, opts Options) (*Sorter, error) {
	e, err := setup.New(ctx, opts.setup())
	if err != nil {
		return nil, err
	}
	return &Sorter{e, e.Writer()}, nil
}

// Add copies a record in. A key and value that are too large are refused with
// [ErrRecordTooLarge], and the sorter stays usable. Other errors, cancellation
// among them, may surface some records after their cause. Add panics if it finds
// that two goroutines call it at once.
func (s *Sorter) Add(key, value []byte) error { return s.in.Add(key, value) }

// Wants reports whether a record with this key could be in the output. It is false only if
// the Limit has ruled the key out, and then it is false for every later key in the order too.
// So a scan can skip making a value, or skip a whole block by its first key.
func (s *Sorter) Wants(key []byte) bool { return s.in.Wants(key) }

// Sorted ends the input, and returns the records in order. It may be called once.
func (s *Sorter) Sorted() (*Iterator, error) { return newIterator(s.inner.Sorted()) }

// WriteSorted is Sorted for output that goes to a stream. It has the workers turn the
// records into bytes, and writes those to w in order, in large blocks. Then it closes
// the sorter. Format appends a record's bytes to dst, at most 16 more than the key and
// the value have together, and runs on several goroutines at once.
func (s *Sorter) WriteSorted(w io.Writer, format func(dst, key, value []byte) []byte) error {
	return s.inner.WriteSorted(w, format)
}

// NewWriter returns another way in, for another goroutine. Ties go to the records of
// Add first, and then to the writers in the order of their creation. A writer reserves
// 21 KiB until it is closed. If the budget cannot cover that, the error is
// [ErrOutOfMemory], and the sorter stays usable.
func (s *Sorter) NewWriter() (*Writer, error) {
	p, err := s.inner.NewWriter()
	if err != nil {
		return nil, err
	}
	return &Writer{p}, nil
}

// Finish ends the input, in place of Sorted, and returns an output that any goroutines
// may read any part of. While a writer is open, it returns an error that does not stick.
func (s *Sorter) Finish() (*Result, error) {
	r, err := s.inner.Finish()
	if err != nil {
		return nil, err
	}
	return &Result{r}, nil
}

// Spill writes every record that is in memory to disk. The sorter does so by itself
// when it must. Spill may be called at any time, and leaves an iterator where it was.
// An output that lies within the sorter's reservation stays in memory.
func (s *Sorter) Spill() error { return s.inner.Spill() }

// Stats returns the sorter's counts. Any goroutine may call it, after Close too.
func (s *Sorter) Stats() Stats { return s.inner.Stats() }

// Close closes the iterators, none of which may be in use, and gives back all memory
// and disk space. It is safe to call twice, after any failure, and while another goroutine
// is in Add: its next call then says that the sorter is closed.
func (s *Sorter) Close() error { return s.inner.Close() }

// A Writer adds records to a [Sorter]. One goroutine at a time may call it. It fills,
// sorts and spills batches of its own, so a few long-lived writers are the fastest.
// A failure in one writer reaches the others, and the sorter.
type Writer struct {
	in *extsorter.Writer
}

// Add is [Sorter.Add].
func (w *Writer) Add(key, value []byte) error { return w.in.Add(key, value) }

// Wants is [Sorter.Wants].
func (w *Writer) Wants(key []byte) bool { return w.in.Wants(key) }

// Close hands the last records over to the sorter. It is safe to call twice.
func (w *Writer) Close() error { return w.in.Close() }

// An Iterator reads a sorter's output, or a part of it. One goroutine at a time may
// call it.
type Iterator struct {
	inner  *extsorter.ChainedIterator
	closer io.Closer
}

func newIterator(it *extsorter.Iterator, err error) (*Iterator, error) {
	if err != nil {
		return nil, err
	}
	return &Iterator{it.ChainedIterator, it}, nil
}

// Next moves to the next record. It returns false after an error, and at the end,
// where it closes the iterator.
func (it *Iterator) Next() bool { return it.inner.Next() }

// Key returns the current record's key. It is read-only, and lasts until the next
// Next or Close, whatever spills meanwhile. Its capacity is its length. In a race
// build it is then overwritten with 0xdb, which shows up a slice that was kept.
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

// Close gives the iterator's memory back. One from Sorted closes its sorter too. It
// is safe to call twice.
func (it *Iterator) Close() error { return it.closer.Close() }
