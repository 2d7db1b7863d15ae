package linesort

import (
	"cmp"
	"context"
	"io"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
)

// Sort writes the lines of the inputs to out in order, once it has read them all.
func (j *Job) Sort(ctx context.Context, out io.Writer) (err error) {
	s := &sorter{job: j}
	header := j.newHeader()
	defer func() { err = cmp.Or(err, s.close(), header.spool.Close()) }()
	if err := s.start(ctx); err != nil {
		return err
	}
	for _, name := range j.opts.Inputs {
		in, err := j.open(name, j.format)
		if err != nil {
			return err
		}
		if err = header.take(in); err == nil {
			err = s.addAll(ctx, in)
		}
		j.stats.Records += in.Number()
		if err = cmp.Or(err, in.Close()); err != nil {
			return err
		}
	}
	if err := header.writeTo(out); err != nil {
		return err
	}
	return j.writeLines(out, s.drain)
}

// A sorter sorts lines in one of three ways. Without keys, a line is its own
// sort key. With keys, it is encoded once and radix-sorted. But a line and its
// encoded keys may be several times the line, which itself may be a fifth of
// the budget: from the first that does not fit, lines go through a comparator.
type sorter struct {
	job      *Job
	records  *tungsort.Sorter
	encoding *lines.Buffer // nil unless lines are encoded
}

func (s *sorter) start(ctx context.Context) (err error) {
	j := s.job
	opts := j.sorterOptions(j.format.MaxLine)
	opts.Descending = j.opts.Order.Descending()
	if !j.opts.Order.WholeLine() {
		// Less than a line, to leave room for the buffer that it is built in.
		opts.MaxRecordSize = j.format.MaxLine / 3 * 2
		if s.encoding, err = lines.NewBuffer(j.format.Allocate, j.format.Block, opts.MaxRecordSize); err != nil {
			return err
		}
	}
	s.records, err = tungsort.New(ctx, opts)
	return err
}

func (s *sorter) addAll(ctx context.Context, in *input) error {
	order := s.job.opts.Order
	for s.encoding != nil && in.Next() {
		var err error
		if key, value, ok := order.Encode(s.encoding.Bytes(), in.Line()); ok {
			err = s.records.Add(key, value)
		} else {
			err = s.addLong(ctx, in)
		}
		if err != nil {
			return err
		}
	}
	for in.Next() {
		if err := s.records.Add(in.Line(), nil); err != nil {
			return err
		}
	}
	return in.Err()
}

// addLong adds a line whose encoding is larger than a block.
func (s *sorter) addLong(ctx context.Context, in *input) error {
	for !s.encoding.Full() {
		if err := s.encoding.Grow(0); err != nil {
			return err
		}
		if key, value, ok := s.job.opts.Order.Encode(s.encoding.Bytes(), in.Line()); ok {
			defer s.encoding.Shrink(nil)
			return s.records.Add(key, value)
		}
	}
	return s.switchToComparator(ctx, in)
}

// switchToComparator moves the lines so far, and then in's current one, to a
// sorter that compares them. Equal lines keep their order on the way.
func (s *sorter) switchToComparator(ctx context.Context, in *input) (err error) {
	j := s.job
	moved := &spool{space: j.opts.Scratch}
	defer func() { err = cmp.Or(err, moved.Close()) }()
	err = j.writeLines(moved, func(w *lines.Writer) error {
		return cmp.Or(s.drain(w), w.WriteLine(in.Line()))
	})
	if err = cmp.Or(err, s.close()); err != nil {
		return err
	}
	in.Release()

	opts := j.sorterOptions(j.format.MaxLine)
	opts.Compare = j.opts.Order.Compare
	if s.records, err = tungsort.New(ctx, opts); err != nil {
		return err
	}
	again, err := moved.open(moved.since(0), j.format)
	if err != nil {
		return err
	}
	return cmp.Or(s.addAll(ctx, again), again.Close())
}

// drain writes the lines in order.
func (s *sorter) drain(w *lines.Writer) error {
	order, encoded := s.job.opts.Order, s.encoding != nil
	if encoded {
		s.encoding.Free()
	}
	it, err := s.records.Sorted()
	if err != nil {
		return err
	}
	for it.Next() {
		line := it.Key()
		if encoded {
			line = order.Line(line, it.Value())
		}
		if err := w.WriteLine(line); err != nil {
			return err
		}
	}
	return it.Err()
}

func (s *sorter) close() error {
	if s.records == nil {
		return nil
	}
	records, total := s.records, &s.job.stats
	s.records, s.encoding = nil, nil
	stats := records.Stats()
	total.Runs += stats.Runs
	total.MergePasses += stats.MergePasses
	total.BytesSpilled += stats.BytesSpilled
	return records.Close()
}
