package shuffle

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

// ReaderOptions configure a [Reader]. The zero value reads the whole shuffle.
type ReaderOptions struct {
	// Partitions and Maps choose the blocks to read.
	Partitions, Maps Range
	// Source finds the blocks. Nil means the shuffle's own files.
	Source BlockSource
	// BufferSize is the most stored bytes that are in flight. A larger block is
	// read twice: first to verify it. 0 means 256 KiB.
	BufferSize int
	// SkipChecksums reads blocks without verifying them.
	SkipChecksums bool
	// Scratch and Workers are for a sort by key, as in [WriterOptions].
	Scratch scratch.Space
	Workers int
}

var errReaderClosed = fmt.Errorf("shuffle reader: %w", memory.ErrClosed)

// A Reader is Spark's BlockStoreShuffleReader. It returns records by partition,
// then by map, and then as they were written. If the Spec has an order, it returns
// those of all its partitions by key, with ties in that same order. No record of a
// block is returned before the block's checksum is verified.
//
// One goroutine at a time may call it. The slices that it returns are read-only,
// and last until its next Next or Close. Errors stick.
type Reader struct {
	scanner    scanner
	sorter     *extsorter.UnsafeExternalSorter // nil unless the spec has an order
	sorted     *extsorter.Iterator
	key, value []byte
	records    int64
	ended      bool
	err        error
}

// NewReader returns a reader that is a consumer of the task. It reads the outputs
// that stand now, and returns a [*BlockError] if one of the maps has none.
func (s *Shuffle) NewReader(ctx context.Context, task *memory.Task, opts ReaderOptions) (*Reader, error) {
	if err := s.usable(); err != nil {
		return nil, err
	}
	if opts.Source == nil {
		opts.Source = s
	}
	if opts.Scratch == nil {
		opts.Scratch = s.manager.opts.Scratch
	}
	return newReader(ctx, task, &s.spec, opts, s.id, s.tracker.Status)
}

func newReader(ctx context.Context, task *memory.Task, spec *Spec, opts ReaderOptions, id int, status func(int) *MapStatus) (*Reader, error) {
	partitions, badPartitions := opts.Partitions.within(spec.Partitions, "partitions")
	maps, badMaps := opts.Maps.within(spec.Maps, "maps")
	err := cmp.Or(badPartitions, badMaps, notNegative("BufferSize", opts.BufferSize), notNegative("Workers", opts.Workers), ctx.Err())
	if err != nil {
		return nil, err
	}
	r := &Reader{scanner: scanner{ctx: ctx, spec: spec, source: opts.Source, checksum: spec.Checksum, end: partitions.End}}
	s := &r.scanner
	s.id = BlockID{Shuffle: id, Partition: partitions.Start}
	if opts.SkipChecksums {
		s.checksum = NoChecksum
	}
	s.cursors = make([]blockCursor, 0, maps.End-maps.Start)
	for i := maps.Start; i < maps.End; i++ {
		output := status(i)
		if output == nil {
			return nil, &BlockError{BlockID{Shuffle: id, Map: i, Partition: partitions.Start}, ErrMissing}
		}
		s.cursors = append(s.cursors, output.seek(partitions.Start))
	}
	if err := s.equip(task, cmp.Or(opts.BufferSize, defaultBufferSize)); err != nil {
		return nil, err
	}
	if spec.keyed() {
		r.sorter, err = extsorter.NewUnsafeExternalSorter(ctx, task, extsorter.Options{
			Order: spec.order(), MaxRecordSize: spec.MaxRecordSize, Combine: spec.Combine, Unique: spec.Unique,
			Scratch: opts.Scratch, Codec: spec.Codec, Workers: opts.Workers,
		})
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return r, nil
}

// Next moves to the next record. It returns false at the end or after an error, and
// then gives back the reader's memory.
func (r *Reader) Next() bool {
	switch {
	case r.ended:
		return false
	case r.sorter != nil:
		if r.nextSorted() {
			return true
		}
	default:
		var ok bool
		if r.key, r.value, ok = r.scanner.next(); ok {
			r.records++
			return true
		}
	}
	r.ended = true
	r.err = cmp.Or(r.err, r.scanner.err, r.Close())
	return false
}

func (r *Reader) nextSorted() bool {
	if r.sorted == nil {
		if r.err = r.sort(); r.err != nil {
			return false
		}
	}
	if !r.sorted.Next() {
		r.err = r.sorted.Err()
		return false
	}
	r.key, r.value = r.sorted.Key(), r.sorted.Value()
	return true
}

func (r *Reader) sort() (err error) {
	for key, value, ok := r.scanner.next(); ok; key, value, ok = r.scanner.next() {
		if err := r.sorter.Insert(0, key, value); err != nil {
			return err
		}
		r.records++
	}
	if err = cmp.Or(r.scanner.err, r.scanner.close()); err == nil {
		r.sorted, err = r.sorter.Sorted()
	}
	return err
}

// Key returns a pair's key, and nil for other forms.
func (r *Reader) Key() []byte { return r.key }

// Value returns a row, or a pair's value. For the form Framed it returns the next
// piece of a block's decoded bytes, which may end within a record.
func (r *Reader) Value() []byte { return r.value }

// Partition returns the current record's partition, or -1 if the reader sorts by key.
func (r *Reader) Partition() int {
	if r.sorter != nil {
		return -1
	}
	return r.scanner.id.Partition
}

// Err returns the error that ended the reading, if one did.
func (r *Reader) Err() error { return r.err }

// Stats returns the reader's counts. It may be called after Close.
func (r *Reader) Stats() Stats {
	stats := Stats{Records: r.records, Bytes: r.scanner.opened, PeakMemory: r.scanner.mem.Usage().Peak}
	if r.sorter != nil {
		sort := r.sorter.Stats()
		stats.Spills, stats.BytesSpilled, stats.PeakMemory = sort.Runs, sort.BytesSpilled, stats.PeakMemory+sort.PeakMemory
	}
	return stats
}

// Close gives back all memory, descriptors and scratch space. It is safe to call twice.
func (r *Reader) Close() error {
	if !r.ended {
		r.ended, r.err = true, errReaderClosed
	}
	r.key, r.value = nil, nil
	err := r.scanner.close()
	if r.sorter != nil {
		err = errors.Join(err, r.sorter.Close())
	}
	return err
}
