package linesort

import (
	"cmp"
	"context"
	"errors"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/memory"
)

// comparedStretch is how many records are merged with a comparator before keys are tried again.
// It makes the cost of a try too small to measure.
const comparedStretch = 16 << 10

// mergeLines merges open inputs. It has [tungsort.Merge] do so by their encoded keys, which
// stops at a record that is too long to encode, or out of order. Like GNU sort, -m must then go
// on, always with the least of the inputs' next records. [extsorter.Merge] does that with a
// comparator, for a stretch. Neither reads ahead, so each can take over where the other stops.
func (j *Job) mergeLines(ctx context.Context, inputs []*input, out *mergeOutput) error {
	for {
		err := j.mergeByKeys(ctx, inputs, out)
		if _, refused := errors.AsType[refusedError](err); !refused {
			return err
		}
		putBack(inputs)
		if more, err := j.mergeByComparator(inputs, out); !more || err != nil {
			return err
		}
		putBack(inputs)
	}
}

func putBack(inputs []*input) {
	for _, in := range inputs {
		in.back()
	}
}

// A refusedError ends a merge by keys that a comparator can go on with.
type refusedError struct{ error }

func (j *Job) mergeByKeys(ctx context.Context, inputs []*input, out *mergeOutput) (err error) {
	page, err := j.format.Allocate(len(inputs) * keySize)
	if err != nil {
		return refusedIf(err, memory.ErrOutOfMemory)
	}
	defer page.Free()
	records := make([]tungsort.Records, len(inputs))
	for i, in := range inputs {
		records[i] = &keyedInput{input: in, buf: page.Bytes()[i*keySize : (i+1)*keySize : (i+1)*keySize]}
	}
	merged, err := tungsort.Merge(ctx, tungsort.Options{Task: j.task, MaxRecordSize: keySize, Descending: j.descending}, records...)
	if err != nil {
		return refusedIf(err, memory.ErrOutOfMemory)
	}
	defer func() { err = cmp.Or(err, merged.Close()) }()
	for !out.full() && merged.Next() {
		if err := out.put(j, keyed{merged.Value(), merged.Key()}); err != nil {
			return err
		}
	}
	return crowding(refusedIf(merged.Err(), errLongKey, tungsort.ErrOutOfOrder))
}

func refusedIf(err error, causes ...error) error {
	for _, cause := range causes {
		if errors.Is(err, cause) {
			return refusedError{err}
		}
	}
	return err
}

// mergeByComparator merges a stretch of records, and reports whether there are more.
func (j *Job) mergeByComparator(inputs []*input, out *mergeOutput) (more bool, err error) {
	compare := j.order.Compare
	if j.wholeLine && !j.descending {
		compare = nil
	}
	records := make([]tungsort.Records, len(inputs))
	for i, in := range inputs {
		records[i] = in
	}
	merged := extsorter.Merge(compare, records...)
	for taken := 0; !out.full() && merged.Next(); taken++ {
		if taken == comparedStretch {
			return true, nil
		}
		if err := out.put(j, keyed{line: merged.Value()}); err != nil {
			return false, err
		}
	}
	return false, crowding(merged.Err())
}

// A mergeOutput writes merged records. That of the last pass also drops or counts those that
// equal the one before, as uniq would, and stops at the limit. The library's Unique and Combine
// would not do, as they end with one merge, and this lasts through all that take over from it.
type mergeOutput struct {
	w        *lines.Writer
	left     int64     // lines that may still be written
	previous *lastLine // nil if equal records are all written
	counting bool
	count    uint64 // of the previous line, which is not written yet
	text     []byte // of a count
}

func (o *mergeOutput) full() bool { return o.left == 0 }

// put takes the next record.
func (o *mergeOutput) put(j *Job, record keyed) error {
	if o.previous != nil {
		if o.previous.line != nil && j.compare(&o.previous.keyed, &record) == 0 {
			o.count++
			return nil
		}
		if err := o.writeCounted(); err != nil {
			return err
		}
		if err := o.previous.set(record); err != nil {
			return crowding(err)
		}
		o.count = 1
		if o.counting {
			return nil
		}
	}
	o.left--
	return o.w.WriteLine(record.line)
}

// writeCounted writes the line that has been counted, if there is one.
func (o *mergeOutput) writeCounted() error {
	if !o.counting || o.count == 0 || o.full() {
		return nil
	}
	o.text = appendCount(o.text[:0], o.count)
	o.count = 0
	o.left--
	o.w.WritePart(o.text)
	return o.w.WriteLine(o.previous.line)
}
