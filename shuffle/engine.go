package shuffle

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/memory"
)

// This file puts a Writer on package extsorter. All strategies but Sort use a ShuffleExternalSorter,
// which encodes each partition's bytes once, and then only copies them. Sort uses an
// UnsafeExternalSorter, so that it can order and fold by key, and encodes the output as it is read.

const (
	defaultSegmentRecords = 10_000 // spark.shuffle.spill.batchSize
	partitionSize         = 4
	// commitSpare is reserved for what the target of a commit holds.
	commitSpare = 96 << 10
	// The Sort strategy writes sortBuffer bytes at once, and cuts rows into pieces of sortPiece.
	sortBuffer, sortPiece = 64 << 10, 8 << 10
)

// An engine is what the two sorters have in common.
type engine interface {
	Spill() error
	Stats() extsorter.Stats
	io.Closer
}

// A target takes the stored bytes of an output, in order of partition. It keeps none of them.
type target interface {
	// Note is shown each byte once, in pieces that belong to one partition.
	Note(partition int, piece []byte) error
	// Write is given the same bytes later, in large blocks.
	io.Writer
}

func (w *Writer) start(ctx context.Context, task *memory.Task) (err error) {
	const name = "shuffle writer"
	spec, opts := &w.spec, &w.opts
	if spec.Strategy == Sort {
		sort := w.sortOptions()
		sort.Name = name
		w.sorter, err = extsorter.NewUnsafeExternalSorter(ctx, task, sort)
		w.engine = w.sorter
	} else {
		w.grouper, err = extsorter.NewShuffleExternalSorter(ctx, task, extsorter.ShuffleOptions{
			Name: name, Partitions: spec.Partitions, Buckets: spec.Strategy != Serialized,
			Codec: spec.Codec, Scratch: opts.Scratch, Workers: opts.Workers,
		})
		w.engine = w.grouper
	}
	if err != nil {
		return err
	}
	if w.commit, err = task.NewConsumer(ctx, memory.ConsumerOptions{Name: name + "'s commit", Reserve: commitSpare + w.encodingMemory()}); err != nil {
		return errors.Join(err, w.engine.Close())
	}
	return nil
}

// encodingMemory returns what a commit takes to encode the output.
func (w *Writer) encodingMemory() int64 {
	if w.spec.Strategy != Sort {
		return 0
	}
	return sortBuffer + w.spec.Codec.EncoderMemory()
}

func (w *Writer) sortOptions() extsorter.Options {
	spec, opts := &w.spec, &w.opts
	sort := extsorter.Options{
		Order: insorter.Order{By: insorter.ByPrefix}, MaxRecordSize: sortPiece, Compact: true,
		Scratch: opts.Scratch, Codec: spec.Codec, Workers: opts.Workers,
		SegmentRecords: cmp.Or(opts.SegmentRecords, defaultSegmentRecords), SegmentSize: opts.SegmentSize,
	}
	w.byKey = spec.keyed()
	if !w.byKey {
		return sort
	}
	// Keys that order as bytes have the partition put before them, in place of a prefix,
	// which lets the sorter use its radix sort and its hash table.
	if spec.Compare == nil {
		w.keyStart = partitionSize
	}
	sort.Order, sort.MaxRecordSize = spec.order(), 0
	if spec.MaxRecordSize > 0 {
		sort.MaxRecordSize = w.keyStart + spec.MaxRecordSize
	}
	sort.Unique = spec.MapSideCombine && spec.Unique
	if spec.MapSideCombine && !spec.Unique {
		sort.Combine = func(key, acc, value []byte) []byte { return spec.Combine(key[w.keyStart:], acc, value) }
	}
	return sort
}

// addToSorter adds a record in three parts, of which the first is short. The order is by prefix,
// so that part can be the key. A long record becomes several, which a stable sort keeps together.
func (w *Writer) addToSorter(partition int, a, b, c []byte) error {
	if len(c) == 0 && len(a)+len(b) <= sortPiece && len(a)+len(b) > 0 {
		return w.sorter.Insert(uint64(partition), a, b)
	}
	for _, part := range [...][]byte{a, b, c} {
		for piece := range slices.Chunk(part, sortPiece) {
			if err := w.sorter.Insert(uint64(partition), nil, piece); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) addByKey(partition int, key, value []byte) error {
	in := w.sorter.Writer()
	if w.keyStart == 0 {
		return in.Insert(uint64(partition), key, value)
	}
	return in.Build(partitionSize+len(key), func(buf []byte) error {
		return in.Add(append(binary.BigEndian.AppendUint32(buf, uint32(partition)), key...), value)
	})
}

// drainTo gives the target every partition, and charges extra bytes for it.
func (w *Writer) drainTo(to target, extra int64) error {
	extra += w.encodingMemory()
	if err := w.commit.SetReserve(w.ctx, max(extra, w.commit.Usage().Reserved)); err != nil {
		return err
	}
	if err := w.commit.Acquire(w.ctx, extra); err != nil {
		return err
	}
	if w.grouper != nil {
		return w.grouper.WritePartitions(to, to.Note)
	}
	return w.drainSorted(to)
}

// A notingWriter shows a target the bytes of a partition on their way to it.
type notingWriter struct {
	to        target
	buffer    *bufio.Writer
	partition int
}

func (w *notingWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if err := w.to.Note(w.partition, p); err != nil {
		return 0, err
	}
	return w.buffer.Write(p)
}

func (w *Writer) drainSorted(to target) error {
	encoder, err := codec.NewEncoder(w.spec.Codec)
	if err != nil {
		return err
	}
	it, err := w.sorter.Sorted()
	if err != nil {
		return err
	}
	// The small buffer gathers rows, so that the target is not shown each by itself.
	stored := &notingWriter{to: to, buffer: bufio.NewWriterSize(to, sortBuffer-sortPiece), partition: -1}
	plain := bufio.NewWriterSize(encoder, sortPiece)
	endPartition := func() error {
		if stored.partition < 0 {
			return nil
		}
		return cmp.Or(plain.Flush(), encoder.Close())
	}
	for err == nil && it.Next() {
		partition, key := w.partitionOf(it)
		if partition != stored.partition {
			if err := endPartition(); err != nil {
				return err
			}
			stored.partition = partition
			encoder.Reset(stored)
		}
		// An error of the buffer's sticks, so only the last is looked at.
		if w.byKey {
			_, _ = plain.Write(binary.BigEndian.AppendUint64(w.header[:0], pairHeader(key, it.Value())))
		}
		_, _ = plain.Write(key)
		_, err = plain.Write(it.Value())
	}
	if err = cmp.Or(err, it.Err()); err != nil {
		return err
	}
	if err := endPartition(); err != nil {
		return err
	}
	return stored.buffer.Flush()
}

// partitionOf returns the partition of the sorter's current record, and its key without that.
func (w *Writer) partitionOf(it *extsorter.Iterator) (partition int, key []byte) {
	key = it.Key()
	if w.keyStart > 0 {
		return int(binary.BigEndian.Uint32(key)), key[w.keyStart:]
	}
	prefix, _ := it.Prefix()
	return int(prefix), key
}
