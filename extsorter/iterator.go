package extsorter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

var errIteratorClosed = fmt.Errorf("iterator: %w", memory.ErrClosed)

// An Iterator reads a sorter's output. It belongs to the goroutine that may call
// the sorter. The slices that it returns are read-only, and last until its next
// Next or Close, whatever spills meanwhile.
type Iterator struct {
	s       *UnsafeExternalSorter
	segment record.Segment
	// The current record's key is segment[key:value], and its value
	// segment[value:next].
	key, value, next int

	position int64 // the number of the first record after the segment
	err      error
	ended    bool // Next has returned false
	closed   bool
	drained  bool // it has ended, and the sorter has released everything
}

// Sorted ends the input, and returns the records in order. It may be called once,
// unless the order is Unordered: then it is IteratorFrom(0).
func (s *UnsafeExternalSorter) Sorted() (*Iterator, error) {
	if s.stuck == nil && s.iterator != nil && !s.unordered() {
		return nil, errSorted
	}
	return s.iterate(0)
}

// IteratorFrom ends the input of an Unordered sorter, and returns its records from
// number start on, counting from 0. It does not read the runs before that one. It
// may be called any number of times, and closes the iterator from the call before.
func (s *UnsafeExternalSorter) IteratorFrom(start int64) (*Iterator, error) {
	switch {
	case !s.unordered():
		return nil, errors.New("sorter: IteratorFrom is only for the order Unordered")
	case start < 0:
		return nil, fmt.Errorf("sorter: the start index is %d, and must not be negative", start)
	}
	return s.iterate(start)
}

func (s *UnsafeExternalSorter) iterate(start int64) (*Iterator, error) {
	err := s.do(func() error {
		if err := s.flush(); err != nil {
			return err
		}
		s.stage.shut()
		s.closeIterator()
		if j := s.seal(false); j != nil {
			if err := s.perform(j); err != nil {
				return err
			}
		}
		s.iterator = &Iterator{s: s, position: start}
		return s.planOutput(start)
	})
	if err != nil {
		return nil, err
	}
	return s.iterator, nil
}

// closeIterator closes the iterator, if there is one, and its merge.
func (s *UnsafeExternalSorter) closeIterator() {
	if it := s.iterator; it != nil {
		it.closed = true
		it.show(nil)
	}
	s.merge.close()
	s.output.Free()
	s.merge, s.output = nil, nil
}

// Next moves to the next record. It returns false at the end, where it closes the
// iterator, or after an error.
func (it *Iterator) Next() bool {
	if it.next >= len(it.segment) && !it.refill() {
		return false
	}
	head := it.segment[it.next:][:record.EntryHeader+record.PayloadHeader]
	it.key = it.next + len(head)
	it.value = it.key + record.Payload(head[record.EntryHeader:]).KeyLen()
	it.next += record.EntryHeader + int(binary.BigEndian.Uint32(head))
	return true
}

// Key returns the current record's key.
func (it *Iterator) Key() []byte { return it.segment[it.key:it.value:it.value] }

// Value returns the current record's value.
func (it *Iterator) Value() []byte { return it.segment[it.value:it.next:it.next] }

// Prefix returns the current record's prefix, and false if that is null or there
// is no record.
func (it *Iterator) Prefix() (uint64, bool) {
	if it.key == 0 {
		return 0, false
	}
	r := it.s.rules.Order.Unpack(record.Entry(it.segment[it.key-record.EntryHeader-record.PayloadHeader:]))
	return r.Prefix, !r.Null
}

// Err returns the error that ended the iteration, if one did.
func (it *Iterator) Err() error { return it.err }

// Close gives back the iterator's memory. Unless the order is Unordered, it closes
// the sorter too, which has no other use. It is safe to call twice.
func (it *Iterator) Close() error {
	s := it.s
	if !s.unordered() {
		return s.Close()
	}
	if !it.closed {
		s.lock <- struct{}{}
		defer s.unlock()
		s.closeIterator()
	}
	return nil
}

func (it *Iterator) show(segment record.Segment) {
	it.segment, it.key, it.value, it.next = segment, 0, 0, min(record.CountSize, len(segment))
}

// refill takes the next segment from the merge.
func (it *Iterator) refill() bool {
	it.show(nil)
	if it.ended {
		return false
	}
	it.ended, it.err = true, errIteratorClosed
	if it.closed {
		return false
	}
	s := it.s
	it.err = errPanicked // unless do returns
	if it.err = s.do(it.fill); it.err != nil {
		return false
	}
	if it.ended = len(it.segment) == 0; it.ended {
		it.err = it.Close()
		it.drained = !s.unordered()
	}
	return !it.ended
}

func (it *Iterator) fill() error {
	s := it.s
	left := int64(math.MaxInt)
	if limit := s.opts.Limit; limit > 0 {
		left = min(left, limit-it.position)
	}
	if s.merge == nil && left > 0 {
		if err := s.planOutput(it.position); err != nil {
			return err
		}
	}
	if s.merge == nil || left == 0 {
		return nil
	}
	segment, err := s.merge.Fill(s.output.Bytes(), outputSize, int(left))
	if err != nil {
		return err
	}
	segment = segment.Cut(int(left))
	it.position += int64(segment.Count())
	it.show(segment)
	return nil
}
