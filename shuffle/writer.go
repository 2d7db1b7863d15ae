package shuffle

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/partition"
	"github.com/tungsort/tungsort/scratch"
)

// WriterOptions configure a [Writer]. The zero value writes map 0.
type WriterOptions struct {
	// Map is the map's number.
	Map int
	// Slot says which files ConsolidatedHash appends to. Maps of one slot take
	// turns to commit.
	Slot int
	// Scratch is where to spill. Nil means the manager's choice.
	Scratch scratch.Space
	// Workers is the number of cores to keep busy, the caller's included. 0 means
	// GOMAXPROCS.
	Workers int
	// SegmentRecords and SegmentSize bound the records and the bytes that the Sort
	// strategy spills as one unit. 0 means 10,000 records and 16 KiB, which is the most.
	SegmentRecords, SegmentSize int
}

// Stats say what a writer or reader has done so far.
type Stats struct {
	Records      int64 // records taken in; for Framed, calls that wrote or pieces read
	Bytes        int64 // stored bytes of the blocks written or opened
	Spills       int   // batches written from memory to scratch space
	BytesSpilled int64 // bytes written there, after compression, in all passes
	PeakMemory   int64 // the most bytes of the budget in use at once
}

// lengthSize is that of the length before a row, and before a key.
const lengthSize = 4

var errWriterClosed = fmt.Errorf("shuffle writer: %w", memory.ErrClosed)

// A Writer makes one attempt at a map's output, by any [Strategy]. It copies what
// it is given, and keeps the order within a partition unless it sorts by key. One
// goroutine at a time may call it; to stop it from another, cancel its context.
//
// A record that is refused for its partition, form or size leaves the writer
// usable. Any other error sticks, and may surface some records after its cause.
type Writer struct {
	ctx     context.Context
	spec    Spec
	opts    WriterOptions
	shuffle *Shuffle // nil without a manager

	// The Sort strategy has a sorter, and all others group by partition.
	sorter   *extsorter.UnsafeExternalSorter
	grouper  *extsorter.ShuffleExternalSorter
	engine   engine           // whichever of the two it has
	commit   *memory.Consumer // for what a commit holds
	byKey    bool             // it sorts each partition by key
	keyStart int              // the bytes that are then put before a key
	// maxPair is the most that a key and value may have, or -1 for other forms.
	maxPair int

	records, bytes int64
	header         [2 * lengthSize]byte
	err            error
}

// NewWriter starts an attempt at a map. The writer is a consumer of the task, and
// any goroutine that is short of memory can spill it.
func (s *Shuffle) NewWriter(ctx context.Context, task *memory.Task, opts WriterOptions) (*Writer, error) {
	if err := cmp.Or(s.usable(), s.spec.checkMap(opts.Map)); err != nil {
		return nil, err
	}
	if opts.Scratch == nil {
		opts.Scratch = s.manager.opts.Scratch
	}
	w, err := NewWriter(ctx, task, s.spec, opts)
	if err == nil {
		w.shuffle = s
	}
	return w, err
}

// NewWriter returns a writer that belongs to no shuffle, and ends with
// [Writer.CommitTo]. It ignores spec.Maps.
func NewWriter(ctx context.Context, task *memory.Task, spec Spec, opts WriterOptions) (*Writer, error) {
	spec, err := spec.resolve()
	if err = cmp.Or(err, opts.validate(), ctx.Err()); err != nil {
		return nil, err
	}
	w := &Writer{ctx: ctx, spec: spec, opts: opts, maxPair: -1}
	if spec.keyed() {
		w.maxPair = cmp.Or(spec.MaxRecordSize, extsorter.MaxRecordSize-partitionSize)
	} else if spec.Form == Pairs {
		w.maxPair = math.MaxInt32 - lengthSize
	}
	if err := w.start(ctx, task); err != nil {
		return nil, err
	}
	return w, nil
}

func (o *WriterOptions) validate() error {
	return cmp.Or(notNegative("Slot", o.Slot), notNegative("Workers", o.Workers),
		notNegative("SegmentRecords", o.SegmentRecords), notNegative("SegmentSize", o.SegmentSize))
}

func notNegative(name string, value int) error {
	if value < 0 {
		return fmt.Errorf("shuffle: %s is %d, and must not be negative", name, value)
	}
	return nil
}

// Strategy returns the writer's strategy. It is never Auto.
func (w *Writer) Strategy() Strategy { return w.spec.Strategy }

// WriteRow adds a row to a partition. The form must be Rows.
func (w *Writer) WriteRow(partition int, row []byte) error {
	if w.spec.Form != Rows {
		return w.wrongForm("WriteRow")
	}
	if dst := w.take(partition, lengthSize+len(row)); dst != nil {
		binary.BigEndian.PutUint32(dst, uint32(len(row)))
		copy(dst[lengthSize:], row)
		return nil
	}
	if len(row) > math.MaxInt32 {
		return tooLarge(len(row), math.MaxInt32)
	}
	return w.add(partition, binary.BigEndian.AppendUint32(w.header[:0], uint32(len(row))), row, nil)
}

// WritePair adds a key and value to a partition. The form must be Pairs.
func (w *Writer) WritePair(partition int, key, value []byte) error {
	size := len(key) + len(value)
	if size > w.maxPair {
		if w.spec.Form != Pairs {
			return w.wrongForm("WritePair")
		}
		return tooLarge(size, w.maxPair)
	}
	header := pairHeader(key, value)
	if dst := w.take(partition, 2*lengthSize+size); dst != nil {
		binary.BigEndian.PutUint64(dst, header)
		copy(dst[2*lengthSize:], key)
		copy(dst[2*lengthSize+len(key):], value)
		return nil
	}
	if !w.byKey {
		return w.add(partition, binary.BigEndian.AppendUint64(w.header[:0], header), key, value)
	}
	if err := w.admit(partition); err != nil {
		return err
	}
	// If this fails the engine, the engine says so again.
	err := w.addByKey(partition, key, value)
	if err != nil {
		w.records--
	}
	return err
}

// WriteFramed adds bytes to a partition untouched. It suits any form, given whole
// records of that form, unless the writer sorts by key.
func (w *Writer) WriteFramed(partition int, framed []byte) error {
	if dst := w.take(partition, len(framed)); dst != nil {
		copy(dst, framed)
		return nil
	}
	if w.byKey {
		return errors.New("shuffle: this writer sorts by key, so it takes only WritePair")
	}
	return w.add(partition, framed, nil, nil)
}

func pairHeader(key, value []byte) uint64 {
	return uint64(lengthSize+len(key)+len(value))<<32 | uint64(len(key))
}

// take returns room for a record where it will be kept, or nil if it must go the long way.
func (w *Writer) take(partition, size int) []byte {
	if w.grouper == nil {
		return nil
	}
	dst := w.grouper.Extend(partition, size)
	if dst != nil {
		w.records++
	}
	return dst
}

// add adds a record in up to three parts.
func (w *Writer) add(partition int, a, b, c []byte) error {
	if err := w.admit(partition); err != nil {
		return err
	}
	if w.sorter != nil {
		w.err = w.addToSorter(partition, a, b, c)
		return w.err
	}
	for _, part := range [...][]byte{a, b, c} {
		if w.err == nil {
			w.err = w.grouper.Insert(partition, part)
		}
	}
	return w.err
}

// admit counts a record, if the writer can take it.
func (w *Writer) admit(p int) error {
	err := cmp.Or(w.err, partition.Check(p, w.spec.Partitions))
	if err == nil {
		w.records++
	}
	return err
}

func (w *Writer) wrongForm(method string) error {
	return fmt.Errorf("shuffle: %s does not suit the form %v", method, w.spec.Form)
}

func tooLarge(size, most int) error {
	return fmt.Errorf("%w: it has %d bytes, and the shuffle takes %d", extsorter.ErrRecordTooLarge, size, most)
}

// Spill writes every record that is in memory to scratch space.
func (w *Writer) Spill() error {
	if w.err == nil {
		w.err = w.engine.Spill()
	}
	return w.err
}

// Stats returns the writer's counts. It may be called after a commit or Close.
func (w *Writer) Stats() Stats {
	s := w.engine.Stats()
	return Stats{Records: w.records, Bytes: w.bytes, Spills: s.Runs, BytesSpilled: s.BytesSpilled, PeakMemory: s.PeakMemory + w.commit.Usage().Peak}
}

// Close abandons the attempt unless it was committed, and gives back all memory and
// scratch space. It is safe to call twice, and after any failure.
func (w *Writer) Close() error {
	w.err = errWriterClosed
	return errors.Join(w.engine.Close(), w.commit.Close())
}
