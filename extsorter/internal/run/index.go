package run

import (
	"cmp"
	"encoding/binary"
	"math"
	"sort"

	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

// An index is a sample of a run's records, and is itself a run. Each of its records has
// the prefix and key of a sample, and a value of three big-endian words:
//
//	offset   of the segment that the sample is in
//	first    the number of the first record there
//	weight   about how many bytes of the run the sample stands for
//
// It serves to seek, and to cut the output into equal ranges. It is built in a buffer of
// fixed size, and drops every other sample when that is full. A run of one segment has
// no index, and a key too long for the buffer is not sampled.
//
// A result keeps the indexes in memory if it can. A run in memory has one only then.
const sampleValue = 24

// indexPlace says where a run's index is.
type indexPlace struct {
	records, bytes int64
	length         int64 // of its frames, which follow the run's
	memory         buffer.Buffer
}

func (x *indexPlace) cached() bool { return x.memory.Bytes() != nil }

// IndexMemory returns what the run's index holds.
func (r *Run) IndexMemory() int64 { return int64(len(r.index.memory.Bytes())) }

// DropIndex frees an index that is in memory. No cursor may be using it.
func (r *Run) DropIndex() {
	r.index.memory.Free()
	if r.InMemory() {
		r.index = indexPlace{}
	}
}

// Weight returns the weight in the value of a sample.
func Weight(value []byte) int64 {
	if len(value) != sampleValue {
		return 0
	}
	return int64(binary.BigEndian.Uint64(value[16:]))
}

// Index returns the run's index, or nil if it has none. It needs no freeing.
func (r *Run) Index() *Run {
	x := &r.index
	if x.records == 0 {
		return nil
	}
	index := &Run{Shape: Shape{Records: x.records, Bytes: x.bytes}, Largest: SegmentSize, end: x.records}
	if x.cached() {
		index.Start, index.pages = At(0), []page{{Block: x.block()}}
		return index
	}
	index.file, index.base, index.length, index.form = r.file, r.base+r.length, x.length, r.form
	index.form.fixed, index.form.temporary = false, false
	return index
}

func (x *indexPlace) block() record.Block {
	all := x.memory.Bytes()
	return record.Block{Data: all[:x.bytes], Count: int(x.records), Offsets: all}
}

// An indexer takes the samples of a run that is being written.
type indexer struct {
	record.Builder
	buf     []byte
	keyless bool
	step    int64 // bytes between two samples
	due     int64 // bytes until the next
	weight  int64 // of the next
}

func (x *indexer) start(buf []byte, expected int64, keyless bool) {
	step := min(max(expected/128, 1<<10), SegmentSize)
	// Runs of one size take their samples at different places, so that they do not bunch.
	due := int64(uint64(expected) * 0x9e3779b97f4a7c15 >> 33 % uint64(step))
	*x = indexer{Builder: record.NewBuilder(record.Layout{}, buf), buf: buf, keyless: keyless, step: step, due: due}
}

// sample is shown count records, of size bytes in all, that lie at a position.
func (x *indexer) sample(count, size int, at func(i int) record.Record, p Position) {
	for last := -1; x.due < int64(size); x.due += x.step {
		x.weight += x.step
		if i := int(x.due * int64(count) / int64(size)); i > last {
			x.add(at(i), p)
			last = i
		}
	}
	x.due -= int64(size)
}

// sampleSegment is sample for records of a segment, which are its first if opens is set. Once
// samples are a segment apart, only such first records are taken, so a seek reads no segment in vain.
func (x *indexer) sampleSegment(count, size int, at func(i int) record.Record, p Position, opens bool) {
	if x.step < SegmentSize {
		x.sample(count, size, at, p)
		return
	}
	if opens && x.weight > x.step-SegmentSize/2 {
		x.add(at(0), p)
	}
	x.weight += int64(size)
}

func (x *indexer) add(r record.Record, p Position) {
	if x.keyless {
		r = record.Record{}
	}
	if len(r.Key) > min(len(x.buf)/4, SegmentSize/2) {
		return
	}
	var value [sampleValue]byte
	binary.BigEndian.PutUint64(value[:], uint64(p.offset))
	binary.BigEndian.PutUint64(value[8:], uint64(p.first))
	binary.BigEndian.PutUint64(value[16:], uint64(x.weight))
	for r.Value = value[:]; !x.Append(&r); {
		x.thin()
	}
	x.weight = 0
}

// thin keeps the second of each two samples, with the weight of both.
func (x *indexer) thin() {
	old, weight := x.Block, int64(0)
	x.Builder = record.NewBuilder(record.Layout{}, x.buf)
	for i, data := 0, old.Data; i < old.Count; i++ {
		e := record.Entry(data[:record.Entry(data).Size()])
		data = data[len(e):]
		if weight += Weight(e.Value()); i%2 == 1 || i == old.Count-1 {
			binary.BigEndian.PutUint64(e.Value()[16:], uint64(weight))
			x.Commit(copy(x.Room(1), e), 1)
			weight = 0
		}
	}
	x.step *= 2
}

// writeIndex appends the index to the frames of the run.
func (w *Writer) writeIndex() error {
	r, samples := w.run, w.index.Block
	if samples.Count == 0 || r.Bytes <= SegmentSize {
		return nil
	}
	if !w.sampled {
		w.sampled, r.form.packed = true, w.format.Compact
	}
	w.run, w.index = &Run{form: r.form, base: r.base + r.length}, indexer{due: math.MaxInt64}
	w.run.form.fixed = false
	err := w.AddBlock(samples)
	if err == nil {
		err = w.closeSegment()
	}
	r.index = indexPlace{records: w.run.Records, bytes: w.run.Bytes, length: w.offset()}
	w.run = r
	return err
}

// IndexSize returns what SampleIndex or LoadIndex would keep, or 0 if there is nothing to do.
func (r *Run) IndexSize() int64 {
	switch x := &r.index; {
	case x.cached() || r.InMemory() && r.Bytes <= SegmentSize || !r.InMemory() && x.records == 0:
		return 0
	case r.InMemory():
		return int64(buffer.Size(int(min(max(r.Bytes/256, 8<<10), 64<<10))))
	default:
		return int64(buffer.Size(int(x.bytes + record.OffsetSize*x.records)))
	}
}

// IndexLength returns the bytes that the index takes in the run's file.
func (r *Run) IndexLength() int64 { return r.index.length }

// SampleIndex gives a run in memory its index, if there is idle memory for it.
func (r *Run) SampleIndex(mem *memory.Consumer, order *record.Order) {
	kept, ok, _ := buffer.Try(mem, int(r.IndexSize())) // a run can do without
	if !ok {
		return
	}
	var x indexer
	x.start(kept.Bytes(), r.Bytes, order.Unordered)
	for _, p := range r.pages[r.discarded:] {
		x.sample(p.Count, len(p.Data), p.At, At(p.first))
	}
	r.index = indexPlace{records: int64(x.Count), bytes: int64(len(x.Data)), memory: kept}
}

// LoadIndex reads and checks the whole index of a run in a file, through a cursor that has
// been primed for it. It keeps the index in memory if keep is set, and there is idle memory.
// Buf has SegmentSize bytes.
func (c *Cursor) LoadIndex(mem *memory.Consumer, buf []byte, keep bool) error {
	r := c.chain[0]
	var kept buffer.Buffer
	if keep {
		kept, _, _ = buffer.Try(mem, int(r.IndexSize())) // a run can do without
	}
	all := record.NewBuilder(record.Layout{}, kept.Bytes())
	err := c.eachIndexBlock(r, buf, func(samples *record.Block) (bool, error) {
		for i := range samples.Count {
			sample := samples.At(i)
			if _, err := positionOf(&sample); err != nil {
				return false, err
			}
			if kept.Bytes() != nil && !all.Append(&sample) {
				return false, corrupt("an index is longer than it says")
			}
		}
		return true, nil
	})
	if err == nil && kept.Bytes() != nil && int64(len(all.Data)) != r.index.bytes {
		err = corrupt("an index is not as long as it says")
	}
	if err != nil {
		kept.Free()
		return err
	}
	r.index.memory = kept
	return nil
}

// eachIndexBlock calls use with the blocks of a run's index, for as long as it returns true.
func (c *Cursor) eachIndexBlock(r *Run, buf []byte, use func(*record.Block) (bool, error)) error {
	if r.index.records == 0 {
		return nil
	}
	if r.index.cached() {
		samples := r.index.block()
		_, err := use(&samples)
		return err
	}
	index := NewCursor(c.access, []*Run{r.Index()}, Place{})
	index.Ahead, index.primed, index.firstRead = c.Ahead, c.primed && r == c.chain[0], r.index.length
	c.primed = false
	for more := true; more && !index.Ended(); {
		loaded, err := index.Load(buf)
		if err != nil || loaded.Count == 0 {
			return cmp.Or(err, corrupt("an index is malformed"))
		}
		if more, err = use(&loaded.Block); err != nil {
			return err
		}
	}
	return nil
}

func positionOf(sample *record.Record) (Position, error) {
	if len(sample.Value) != sampleValue || sample.Value[0] >= 0x80 {
		return Position{}, corrupt("an index is malformed")
	}
	first := int64(binary.BigEndian.Uint64(sample.Value[8:]))
	return Position{Record: first, offset: int64(binary.BigEndian.Uint64(sample.Value)), first: first}, nil
}

// samplesBefore says which of an index's samples come before a target.
type samplesBefore struct {
	any, all   bool
	last       Position // of the last of them
	nextOffset int64    // of the sample after that, unless all
}

// searchIndex finds the samples of a run in a file that are before a target.
func (c *Cursor) searchIndex(r *Run, buf []byte, before func(sample *record.Record, first int64) bool) (found samplesBefore, err error) {
	found.all = true
	var sample record.Record // one for all, since it escapes to the heap
	err = c.eachIndexBlock(r, buf, func(samples *record.Block) (_ bool, err error) {
		at := func(i int) Position {
			sample = samples.At(i)
			p, malformed := positionOf(&sample)
			err = cmp.Or(err, malformed)
			return p
		}
		n := sort.Search(samples.Count, func(i int) bool { return !before(&sample, at(i).first) })
		if n > 0 {
			found.any, found.last = true, at(n-1)
		}
		if n < samples.Count {
			found.all, found.nextOffset = false, at(n).offset
		}
		return found.all, err
	})
	return found, err
}
