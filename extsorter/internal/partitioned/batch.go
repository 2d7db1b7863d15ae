// Package partitioned has the batches of a ShuffleExternalSorter, which group bytes by
// partition and keep their order in each.
//
// A record that comes in has its partition for a prefix, and no key. A batch is written as
// larger records of the same kind: pieces of each partition's bytes, already encoded. A merge
// orders those by prefix and keeps ties in order, so its output is each partition of each run in
// turn. It is a concatenation: no row is looked at, decoded or encoded again.
package partitioned

import (
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter/internal/batch"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

// MaxRecord is the most bytes that a record may have.
const MaxRecord = 8 << 10

// Options describe a shuffle's batches. They are a batch.Maker.
type Options struct {
	Mem        *memory.Consumer
	Partitions int // at most 2^24
	Codec      codec.Codec
	// Buckets gives each partition a buffer in place of a sort, whenever the memory is
	// enough for that many buffers.
	Buckets bool
}

// Cost implements batch.Maker.
func (*Options) Cost(_ record.Layout, size int, _ bool) int64 {
	return int64(size - record.Header + lengthSize + 2*pointerSize)
}

// DecentBatch returns the size from which a larger batch gains little. Each partition of a batch
// has a header of its own, and with a codec a stream of its own, which needs far more bytes to pay.
func (o *Options) DecentBatch() int64 {
	each := int64(4 << 10)
	if o.Codec != codec.None {
		each = 256 << 10
	}
	return each * int64(o.Partitions)
}

// A grouping is what the two kinds of batch do differently.
type grouping interface {
	// add takes entries for as long as there is room, and returns how many, and their size.
	add(entries []byte, most int) (count, size int)
	// addValue takes some bytes of a partition, and reports whether there was room.
	addValue(partition int, value []byte) bool
	// each shows the bytes of one partition after another, until it is told to stop.
	each(show func(partition int, bytes []byte) bool)
	// writeTo is each for a run.
	writeTo(pieces *pieceWriter)
	held() int64
	free()
}

// A Batch is a batch.Batch of a shuffle.
type Batch struct {
	*Options
	grouping
	count, bytes, most int
}

// New implements batch.Maker.
func (o *Options) New(spec batch.Spec) (batch.Batch, error) {
	b := &Batch{Options: o, most: spec.Records}
	old, _ := spec.Old.(*Batch)
	if old != nil {
		b.count, b.bytes = old.count, old.bytes
	}
	var ok bool
	var err error
	if chunk := chunkSize(o.Partitions, spec.Bytes); o.Buckets && chunk > 0 {
		b.grouping, ok, err = newBuckets(o, int(spec.Bytes), chunk)
	} else {
		b.grouping, ok, err = newSorted(o, &spec, b.count, b.bytes)
	}
	if ok && old != nil {
		old.each(func(partition int, bytes []byte) bool {
			ok = b.addValue(partition, bytes)
			return ok
		})
	}
	if !ok {
		b.free()
		return nil, err
	}
	return b, nil
}

// Add implements batch.Batch.
func (b *Batch) Add(records record.Block) (record.Block, *record.Record) {
	count, size := b.add(records.Data, min(records.Count, b.most-b.count))
	b.count, b.bytes = b.count+count, b.bytes+size-count*record.Header
	return record.Block{Data: records.Data[size:], Count: records.Count - count}, nil
}

// AddRecord implements batch.Batch.
func (b *Batch) AddRecord(r *record.Record) bool {
	added := b.count < b.most && b.addValue(int(r.Prefix), r.Value)
	if added {
		b.count, b.bytes = b.count+1, b.bytes+len(r.Value)
	}
	return added
}

// Contents implements batch.Batch.
func (b *Batch) Contents() batch.Contents {
	return batch.Contents{Records: b.count, Bytes: int64(b.bytes + b.count*record.Header), Held: b.held()}
}

// Sort implements batch.Batch. The shape is about what the run will be like, before any compression.
func (b *Batch) Sort(func() error) (run.Shape, *record.Record, error) {
	pieces := int64(min(b.count, b.Partitions) + 2*b.bytes/run.SegmentSize)
	return run.Shape{Records: pieces, Bytes: int64(b.bytes) + pieces*record.Header}, nil, nil
}

// WriteTo implements batch.Batch.
func (b *Batch) WriteTo(w *run.Writer) (err error) {
	pieces := &pieceWriter{run: w}
	if b.Codec != codec.None {
		if pieces.encoder, err = w.Buffers().Encoder(b.Codec); err != nil {
			return err
		}
	}
	b.writeTo(pieces)
	return pieces.finish()
}

// InPlace implements batch.Batch. Rows are not pieces, so they never can be.
func (*Batch) InPlace(run.Shape) *run.Run { return nil }

// Free implements batch.Batch.
func (b *Batch) Free() { b.free() }
