package extsorter

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/tungsort/tungsort/extsorter/internal/merge"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

var errIteratorClosed = fmt.Errorf("iterator: %w", memory.ErrClosed)

// An Iterator reads a sorter's output, or a part of it: a [ChainedIterator] over its ranges, with
// the means to close it. One goroutine at a time may call it. The slices that it returns are
// read-only, and last until its next Next or Close, whatever spills meanwhile. At its end it
// closes itself.
type Iterator struct {
	*ChainedIterator
	output *output
}

// An output is all of an Iterator, so that one is a single allocation.
type output struct {
	Iterator
	chain  ChainedIterator
	reader reader
	// small says that it needs no merge. Its records are those of staged, or else of a smallSort.
	small  bool
	staged record.Block
	closed bool
}

// Sorted ends the input, and returns the records in order. It may be called once,
// unless the order is Unordered: then it is IteratorFrom(0).
func (s *UnsafeExternalSorter) Sorted() (*Iterator, error) {
	if s.order.Unordered {
		return s.IteratorFrom(0)
	}
	return s.consume(nil)
}

// consume returns the one iterator of a sorter whose output is read once, as records or as text.
func (s *UnsafeExternalSorter) consume(text *textOutput) (it *Iterator, err error) {
	small, err := s.endInput(s.config.folds() || s.order.Nullable || text != nil)
	if err != nil {
		return nil, err
	}
	request := request{count: s.config.Limit, consumes: true, text: text}
	err = s.do(func() error {
		if small {
			it = s.smallIterator(request, record.Block{})
			return s.sortSmall()
		}
		if it, err = s.newIterator(request); err != nil {
			return err
		}
		// Extra passes, and their errors, belong to this call rather than to the first Next.
		return it.output.reader.withMerge(func(*merge.Merge) error { return nil })
	})
	if err != nil {
		return nil, err
	}
	return it, nil
}

// IteratorFrom ends the input of an Unordered sorter, and returns its records from
// number start on, counting from 0. It does not read the runs before that one. It
// may be called any number of times, and closes the iterators from the calls before.
func (s *UnsafeExternalSorter) IteratorFrom(start int64) (*Iterator, error) {
	if s.order.Unordered && start >= 0 {
		s.closeIterators()
	}
	return s.IteratorBetween(start, math.MaxInt64)
}

// IteratorBetween is IteratorFrom that ends before record number end, and leaves other iterators
// open. Each costs what one of a [Result] does.
func (s *UnsafeExternalSorter) IteratorBetween(start, end int64) (*Iterator, error) {
	switch {
	case !s.order.Unordered:
		return nil, errors.New("sorter: IteratorFrom and IteratorBetween are only for the order Unordered")
	case start < 0:
		return nil, fmt.Errorf("sorter: the start index is %d, and must not be negative", start)
	}
	staged, err := s.endInput(false)
	switch {
	case err != nil:
		return nil, err
	case end <= start:
		return s.smallIterator(request{}, record.Block{}), nil
	case staged:
		all := s.first.staged()
		block, _ := all.Split(int(min(end, int64(all.Count))))
		_, block = block.Split(int(min(start, int64(all.Count))))
		it := s.smallIterator(request{}, block)
		it.shared = true
		return it, nil
	}
	return s.newIterator(request{skip: start, count: end - start})
}

func newOutput() *output {
	o := new(output)
	o.Iterator, o.chain.blocks, o.reader.iterator = Iterator{&o.chain, o}, o, &o.Iterator
	return o
}

func (s *UnsafeExternalSorter) newIterator(request request) (*Iterator, error) {
	o := newOutput()
	size := max(plan.OutputMemory(s.control.largest()), s.reservation.current.Load().eachPromised)
	if err := o.reader.start(s, request, size); err != nil {
		return nil, err
	}
	return &o.Iterator, nil
}

func (s *UnsafeExternalSorter) smallIterator(request request, block record.Block) *Iterator {
	o := newOutput()
	o.staged, o.small, request.unfolded = block, true, true
	_ = o.reader.start(s, request, 0) // it reserves nothing
	return &o.Iterator
}

// nextBlock implements blockSource.
func (o *output) nextBlock() (block record.Block, err error) {
	r := &o.reader
	if o.closed {
		return block, errIteratorClosed
	}
	step := func() (err error) {
		switch {
		case !o.small:
			block, err = r.next()
			return err
		case o.staged.Count > 0:
			block, o.staged = o.staged, record.Block{}
		default:
			block = r.s.nextSmall()
		}
		r.s.counters.read.Add(int64(block.Count))
		return nil
	}
	if r.consumes {
		err = r.s.do(step)
	} else {
		err = r.s.doAlone(step)
	}
	if err == nil && block.Count > 0 {
		return block, nil
	}
	if err == nil || !r.consumes {
		err = cmp.Or(err, o.Close())
		if r.consumes {
			r.s.teardown.drained = true
		}
	}
	return record.Block{}, err
}

// Prefix returns the current record's prefix, and false if that is null or there
// is no record.
func (it *Iterator) Prefix() (uint64, bool) {
	r, ok := it.record()
	return r.Prefix, ok && !r.Null
}

// Close gives back the iterator's memory. One from Sorted closes the sorter too, which has no
// other use, unless the order is Unordered. It is safe to call twice.
func (it *Iterator) Close() error {
	o := it.output
	if o.reader.consumes {
		return o.reader.s.Close()
	}
	o.close()
	return nil
}

func (o *output) close() {
	if !o.closed {
		o.closed = true
		o.chain.setBlock(record.Block{})
		o.reader.close()
	}
}

// closeIterators closes the iterators that are open. None may be in use.
func (s *UnsafeExternalSorter) closeIterators() {
	for r := s.control.lastReader(); r != nil; r = s.control.lastReader() {
		r.iterator.output.close()
	}
}
