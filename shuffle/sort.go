package shuffle

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/shuffle/internal/spool"
)

const (
	defaultSegmentRecords = 10_000 // spark.shuffle.spill.batchSize
	partitionSize         = 4
	// sortSpare is reserved for what the target of a drain holds.
	sortSpare = 96 << 10
)

// A sortEngine is the Sort strategy: an external sort whose prefix is the
// partition. Keys that order as bytes have the partition put before them instead,
// which lets the sorter use its radix sort and its hash map.
type sortEngine struct {
	ctx    context.Context
	spec   *Spec
	sorter *extsorter.UnsafeExternalSorter
	mem    *memory.Consumer // for all but the sorter
	buffer []byte           // for a key with its partition, and then for the output
	skip   int              // the bytes that are put before a key
}

func newSortEngine(ctx context.Context, task *memory.Task, spec *Spec, opts WriterOptions) (*sortEngine, error) {
	e := &sortEngine{ctx: ctx, spec: spec}
	sorting := extsorter.Options{
		Order: insorter.Order{By: insorter.ByPrefix}, MaxRecordSize: spool.MaxPiece,
		Scratch: opts.Scratch, Codec: spec.Codec, Workers: opts.Workers,
		SegmentRecords: cmp.Or(opts.SegmentRecords, defaultSegmentRecords), SegmentSize: opts.SegmentSize,
	}
	if spec.keyed() {
		if spec.Compare == nil {
			e.skip = partitionSize
		}
		sorting.Order, sorting.MaxRecordSize = spec.order(), e.skip+spec.MaxRecordSize
	}
	if sorting.Unique = spec.MapSideCombine && spec.Unique; spec.MapSideCombine && !spec.Unique {
		sorting.Combine = func(key, acc, value []byte) []byte { return spec.Combine(key[e.skip:], acc, value) }
	}

	size := max(spool.BufferSize/4, sorting.MaxRecordSize)
	var err error
	e.mem, err = task.NewConsumer(ctx, memory.ConsumerOptions{
		Name: "shuffle writer", Reserve: int64(size) + spec.Codec.EncoderMemory() + sortSpare,
	})
	if err != nil {
		return nil, err
	}
	page, err := e.mem.AllocatePage(ctx, size)
	if e.buffer = page.Bytes(); err == nil {
		e.sorter, err = extsorter.NewUnsafeExternalSorter(ctx, task, sorting)
	}
	if err != nil {
		return nil, errors.Join(err, e.mem.Close())
	}
	return e, nil
}

// Add cuts long records into pieces, which the sort keeps together by being stable.
func (e *sortEngine) Add(partition int, p []byte) (err error) {
	for len(p) > 0 && err == nil {
		n := min(len(p), spool.MaxPiece)
		p, err = p[n:], e.sorter.Insert(uint64(partition), nil, p[:n])
	}
	return err
}

func (e *sortEngine) addPair(partition int, key, value []byte) error {
	if e.skip == 0 {
		return e.sorter.Insert(uint64(partition), key, value)
	}
	return e.sorter.Insert(0, append(binary.BigEndian.AppendUint32(e.buffer[:0], uint32(partition)), key...), value)
}

func (e *sortEngine) Spill() error { return e.sorter.Spill() }

func (e *sortEngine) Drain(target spool.Target, extra int64) error {
	if err := e.mem.Acquire(e.ctx, e.spec.Codec.EncoderMemory()+extra); err != nil {
		return err
	}
	encoder, err := spool.NewEncoder(e.spec.Codec)
	if err != nil {
		return err
	}
	it, err := e.sorter.Sorted()
	if err != nil {
		return err
	}
	sink := spool.NewSink(target, e.buffer, encoder, e.ctx.Err)
	header, keyed := make([]byte, 2*lengthSize), e.spec.keyed()
	for sink.Err() == nil && it.Next() {
		key, value := it.Key(), it.Value()
		if e.skip > 0 {
			sink.Begin(int(binary.BigEndian.Uint32(key)))
			key = key[e.skip:]
		} else {
			partition, _ := it.Prefix()
			sink.Begin(int(partition))
		}
		if keyed {
			binary.BigEndian.PutUint64(header, pairHeader(key, value))
			sink.Encode(header)
			sink.Encode(key)
		}
		sink.Encode(value)
	}
	if err := it.Err(); err != nil {
		return err
	}
	return sink.Finish()
}

func (e *sortEngine) Stats() (spills int, spilled, peak int64) {
	stats := e.sorter.Stats()
	return stats.Runs, stats.BytesSpilled, stats.PeakMemory + e.mem.Usage().Peak
}

func (e *sortEngine) Close() error { return errors.Join(e.sorter.Close(), e.mem.Close()) }
