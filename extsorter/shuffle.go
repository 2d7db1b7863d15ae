package extsorter

import (
	"context"
	"fmt"
	"io"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter/internal/partitioned"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/scratch"
)

// ShuffleOptions configure a [ShuffleExternalSorter]. Partitions must be set.
type ShuffleOptions struct {
	// Partitions is their number, which is at most 2^24.
	Partitions int
	// Buckets gives each partition a buffer in place of a sort of packed pointers, whenever the
	// memory is enough for that many buffers.
	Buckets bool
	// Codec compresses each partition's bytes, once: a partition comes out as one or more of
	// its streams.
	Codec codec.Codec
	// Name, Scratch and Workers are those of [Options].
	Name    string
	Scratch scratch.Space
	Workers int
}

// ShuffleExternalSorter groups bytes by partition, and keeps their order within each. It spills,
// shares its budget and fails as an [UnsafeExternalSorter] does. One goroutine at a time may call it.
type ShuffleExternalSorter struct {
	s          *UnsafeExternalSorter
	w          *Writer
	partitions uint
}

// NewShuffleExternalSorter returns a sorter that is a consumer of the task.
func NewShuffleExternalSorter(ctx context.Context, task *memory.Task, opts ShuffleOptions) (*ShuffleExternalSorter, error) {
	if opts.Partitions < 1 || opts.Partitions > pointer.MaxPartition+1 {
		return nil, fmt.Errorf("sorter options: Partitions is %d, and must be from 1 to %d", opts.Partitions, pointer.MaxPartition+1)
	}
	s, err := newSorter(ctx, task, config{
		Options: Options{
			Name: opts.Name, Order: insorter.Order{By: insorter.ByPrefix}, MaxRecordSize: partitioned.MaxRecord,
			Scratch: opts.Scratch, Codec: opts.Codec, Workers: opts.Workers,
		},
		partitions: &partitioned.Options{Partitions: opts.Partitions, Codec: opts.Codec, Buckets: opts.Buckets},
	})
	if err != nil {
		return nil, err
	}
	return &ShuffleExternalSorter{s, &s.first, uint(opts.Partitions)}, nil
}

// A stage holds the largest record.
const _ = uint(plan.StageSize - record.Header - partitioned.MaxRecord)

// Extend adds n bytes to a partition, and returns them for the caller to fill in before its next
// call. That saves a copy. It returns nil and adds nothing if it cannot do so at once: use Insert then.
func (s *ShuffleExternalSorter) Extend(partition, n int) []byte {
	w := s.w
	start, end := w.used, w.used+record.Header+n
	if uint(n-1) >= partitioned.MaxRecord || uint(partition) >= s.partitions || end > int(w.room.Load()) {
		return nil
	}
	w.used = end
	w.count()
	dst := w.stage[start:end]
	record.PutHeader(dst, uint64(partition), 0, n, false)
	return dst[record.Header:]
}

// Insert adds any number of bytes to a partition. One that is out of range is refused, and the
// sorter stays usable.
func (s *ShuffleExternalSorter) Insert(partition int, p []byte) error {
	if uint(partition) >= s.partitions {
		return fmt.Errorf("%w: partition %d of %d", pointer.ErrOutOfRange, partition, s.partitions)
	}
	// Many bytes become several records, which a stable sort keeps together.
	for len(p) > 0 {
		if dst := s.Extend(partition, min(len(p), partitioned.MaxRecord)); dst != nil {
			p = p[copy(dst, p):]
			continue
		}
		if err := s.w.refusal(); err != nil {
			return err
		}
		if err := s.w.do(s.w.flush); err != nil {
			return err
		}
	}
	return nil
}

// WritePartitions ends the input, writes the stored bytes of one partition after another to w, in
// large blocks, and closes the sorter. Before w is given any bytes, note is shown them, in pieces
// that belong to one partition. It must not keep those, or call into the budget.
func (s *ShuffleExternalSorter) WritePartitions(w io.Writer, note func(partition int, piece []byte) error) error {
	return s.s.writeText(w, &textOutput{
		format: func(dst, _, piece []byte) []byte { return append(dst, piece...) },
		observe: func(pieces *record.Sorted, text []byte) error {
			for i := 0; i < len(pieces.Pairs); {
				partition, size := pieces.Pairs[i].Prefix, 0
				for ; i < len(pieces.Pairs) && pieces.Pairs[i].Prefix == partition; i++ {
					size += len(record.Entry(pieces.Bytes(i)).Value())
				}
				if err := note(int(partition), text[:size]); err != nil {
					return err
				}
				text = text[size:]
			}
			return nil
		},
	})
}

// Spill is [UnsafeExternalSorter.Spill].
func (s *ShuffleExternalSorter) Spill() error { return s.s.Spill() }

// Stats is [UnsafeExternalSorter.Stats]. Its counts of records are of pieces of the bytes.
func (s *ShuffleExternalSorter) Stats() Stats { return s.s.Stats() }

// Close is [UnsafeExternalSorter.Close].
func (s *ShuffleExternalSorter) Close() error { return s.s.Close() }
