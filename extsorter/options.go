package extsorter

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/merge"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/run"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/scratch"
)

// Options configure an [UnsafeExternalSorter]. The zero value sorts keys as bytes.
type Options struct {
	// Name appears in the budget's snapshots, logs and errors.
	Name string
	// Order is the order of the output.
	Order insorter.Order
	// MaxRecordSize is the most that a key and a value may have together, which
	// is under 1 GiB. 0 means 64 KiB. The sorter reserves three times this.
	MaxRecordSize int
	// Scratch is where to spill. Nil means the system's temporary directory.
	Scratch scratch.Space
	// Codec compresses what is spilled.
	Codec codec.Codec
	// Workers is the number of cores to keep busy, the caller's included. 0 means
	// GOMAXPROCS. The sorter uses at most 8, and fewer if memory is short. Above
	// 1, Order.Compare runs concurrently.
	Workers int

	// Combine, if set, folds the values of records that the order finds equal
	// into one record, which has the first one's key. It must be associative, and
	// is applied in order of insertion: acc is the result so far, and value comes
	// after it. It may change acc or append to it, and returns the new result,
	// which the sorter copies. It must not keep its arguments or change the other
	// two. A result beyond MaxRecordSize fails the sort with [ErrRecordTooLarge].
	Combine func(key, acc, value []byte) []byte
	// Unique keeps only the first of the records that the order finds equal.
	Unique bool
	// Limit, if positive, ends the output after this many records. Nothing is
	// spilled if they fit in memory with a sixteenth to spare.
	Limit int64

	// SpillAfter, if positive, spills each time this many records are in a batch.
	SpillAfter int
	// SegmentRecords and SegmentSize, if positive, bound the records and the bytes
	// that are spilled and read back as one unit. A record is never split. By
	// default a segment has 16 to 256 KiB, following the budget.
	SegmentRecords, SegmentSize int
}

func (o *Options) validate() error {
	if err := o.Order.Validate(); err != nil {
		return err
	}
	if _, err := o.Codec.MarshalText(); err != nil {
		return err
	}
	for _, f := range []struct {
		name  string
		value int64
	}{
		{"MaxRecordSize", int64(o.MaxRecordSize)}, {"Workers", int64(o.Workers)}, {"Limit", o.Limit},
		{"SpillAfter", int64(o.SpillAfter)}, {"SegmentRecords", int64(o.SegmentRecords)}, {"SegmentSize", int64(o.SegmentSize)},
	} {
		if f.value < 0 {
			return fmt.Errorf("%s is %d, and must not be negative", f.name, f.value)
		}
	}
	switch {
	case o.MaxRecordSize > record.MaxSize:
		return fmt.Errorf("MaxRecordSize is %d, and must be at most %d", o.MaxRecordSize, record.MaxSize)
	case o.Unique && o.Combine != nil:
		return errors.New("set Unique or Combine, not both")
	case (o.folds() || o.Limit > 0) && (o.Order.By == insorter.Unordered || o.Order.Nulls != insorter.NoNulls):
		return errors.New("for Combine, Unique or Limit, the Order must not be Unordered or have nulls")
	}
	return nil
}

func (o *Options) folds() bool { return o.Unique || o.Combine != nil }

func (o *Options) maxRecordSize() int { return cmp.Or(o.MaxRecordSize, 64<<10) }

// The sizes below were chosen with BenchmarkSorter in the root package.
const (
	maxLanes = 8
	// minLaneBatch is the least batch that is worth a goroutine.
	minLaneBatch = 2 << 20
	// firstBatch fits the cache. Batches double from there after every eight, so
	// runs are few, and the last sort, which nothing overlaps, is a small part.
	firstBatch = 8 << 20
	// maxBatch bounds the time between two looks at the context.
	maxBatch = 1 << 30
	// outputSize is what an iterator takes from the merge at once.
	outputSize = 32<<10 - 128

	// runMemory is what it takes to know of a run.
	runMemory = 128
)

// format sizes a lane's buffer by the largest record, since that is all that the
// reservation knows of the budget.
func (o *Options) format() run.Format {
	return run.Format{Codec: o.Codec, Buffer: powerOfTwo(int64(o.maxRecordSize()/4), 64<<10, 512<<10)}
}

// maxRuns gives the list of runs a 32nd of a budget of the sorter's own. The list
// is reserved, since only a long merge could free it.
func (o *Options) maxRuns() int { return powerOfTwo(int64(o.maxRecordSize()/8/runMemory), 256, 8192) }

func (o *Options) stageSize() int { return min(o.format().Buffer/4, 32<<10) }

// segmentSize lets a merge in the given memory have a thousand inputs, or half
// as many and read ahead.
func (o *Options) segmentSize(memory int64) int {
	size := o.format().SegmentSize(powerOfTwo(memory/1024, 16<<10, 256<<10))
	return min(size, max(cmp.Or(o.SegmentSize, size), record.SegmentOverhead))
}

func (o *Options) segmentRecords() int { return cmp.Or(o.SegmentRecords, math.MaxInt) }

// fixedMemory is what a sorter holds from start to end.
func (o *Options) fixedMemory() int64 {
	return int64(page.Round(o.stageSize())) + o.format().LaneMemory() + int64(o.maxRuns())*runMemory
}

// LeastMemory returns what a sorter with these options reserves: its buffers and
// codec state, and a two-way merge of its largest records.
func (o Options) LeastMemory() int64 {
	segment, largest := o.format().MaxSegment(), o.maxRecordSize()+record.SegmentOverhead
	widest := run.Run{Largest: int32(max(segment, largest))}
	if o.folds() {
		widest.Largest = int32(segment + largest)
	}
	buffer := widest.BufferSize()
	return o.fixedMemory() + int64(page.Round(buffer)) + int64(page.Round(2*buffer)) + 2*merge.InputMemory
}

// powerOfTwo rounds n down to a power of two from least to most.
func powerOfTwo(n int64, least, most int) int {
	return 1 << (bits.Len64(uint64(min(max(n, int64(least)), int64(most)))) - 1)
}
