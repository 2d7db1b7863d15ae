package extsorter

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort/extsorter/internal/batch"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/internal/record"
)

// A Writer is one goroutine's way into a sorter. It fills, sorts and spills batches of its own, so
// a few long-lived writers are the fastest. A failure in one reaches the others, and the sorter.
type Writer struct {
	// The stage, which needs no lock. Records collect here until they are worth taking one for.
	stage     *stage
	used      int
	layout    record.Layout
	wordsSize int          // that of the layout, if Add can copy its records by words, and otherwise 0
	room      atomic.Int32 // the size of the stage, or 0 if every record must go the slow way
	adding    bool         // a call is in progress
	byKey     bool
	limited   bool  // there is a Limit
	most      int   // the largest key and value that go by way of the stage
	added     int64 // see count
	flushed   int64 // how many of those are not in the stage

	s          *UnsafeExternalSorter
	id         int
	hasFlushed bool
	ended      bool
	encode     encodeBuffer
	// single is a record that is not in the stage, kept here so that it needs no allocation.
	single record.Record
	hints  batchHints

	mu    sync.Mutex
	batch batch.Batch // or nil

	_ [64]byte // keeps the next writer's stage off this one's cache line
}

// A stage is on the heap, where it is safe from a Close on another goroutine.
type stage [plan.StageSize]byte

// stages has those of writers that have ended, so that a small sort leaves little garbage.
var stages = sync.Pool{New: func() any { return new(stage) }}

// maxStaged is the size of the largest key and value that are copied to the stage. A larger record
// goes straight to its batch, since the lock costs less than the copy.
const maxStaged = record.MaxFixed

func (w *Writer) init(s *UnsafeExternalSorter) {
	w.s, w.stage = s, stages.Get().(*stage)
	w.byKey, w.limited, w.most = s.order.ByKey, s.config.Limit > 0, min(s.config.sizeLimit(), maxStaged)
	w.reopen()
}

func (w *Writer) reopen() {
	w.used, w.flushed, w.hasFlushed, w.ended, w.hints = 0, w.added, false, false, batchHints{}
	w.setLayout(record.Layout{})
	w.room.Store(plan.StageSize)
}

func (w *Writer) recycleStage() {
	stages.Put(w.stage)
	w.stage = nil
}

// NewWriter returns another way in, for another goroutine. Any goroutine may call it. Ties go to
// the sorter's own writer first, and then to the others in the order of their creation. A writer
// reserves 21 KiB until it is closed. If the budget cannot cover that, the error is
// memory.ErrOutOfMemory, and the sorter stays usable.
func (s *UnsafeExternalSorter) NewWriter() (*Writer, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if s.control.currentPhase() != filling {
		return nil, errInputEnded
	}
	if err := s.reservation.addOthers(plan.WriterMemory); err != nil {
		return nil, err
	}
	s.callbacks.concurrent.Store(true)
	w := new(Writer)
	err := s.do(func() error {
		return s.control.pin(s.status.ctx, plan.WriterMemory, func() (bool, error) { return s.mem.TryAcquire(plan.WriterMemory), nil })
	})
	if err == nil {
		w.init(s)
		if err = s.control.addWriter(w); err != nil {
			s.mem.Release(plan.WriterMemory)
		}
	}
	if err != nil {
		_ = s.reservation.addOthers(-plan.WriterMemory) // lowering never fails
		return nil, err
	}
	if s.status.closed.Load() {
		w.room.Store(0) // Close may not have seen it
	}
	return w, nil
}

// count adds one to w.added, which Stats reads from any goroutine. An atomic store would
// cost as much as the rest of Add. A plain one of a whole word is safe to read, by Go's
// memory model, but the race detector would report it.
func (w *Writer) count() {
	if race.Enabled {
		atomic.AddInt64(&w.added, 1)
	} else {
		w.added++
	}
}

// enter and leave bracket a call. Like a map's flag, they catch most misuse at no cost.
func (w *Writer) enter() {
	if w.adding {
		panic(concurrentAdd)
	}
	w.adding = true
}

func (w *Writer) leave() {
	if !w.adding {
		panic(concurrentAdd)
	}
	w.adding = false
}

const concurrentAdd = "tungsort: concurrent calls to Add: give each goroutine a writer of its own"

// Add is Insert for a record whose prefix follows from its key: its first bytes if the order is
// ByKey, and otherwise what Options.Prefix gives, or 0.
func (w *Writer) Add(key, value []byte) error {
	// A few words are the commonest record, and a call to copy would cost more than they do.
	if start := w.used; len(key) == 8 && 8+len(value) == w.wordsSize && start+w.wordsSize <= int(w.room.Load()) {
		w.enter()
		w.used = start + w.wordsSize
		putWords(w.stage[start:], key, value)
		w.count()
		w.leave()
		return nil
	}
	if !w.byKey {
		return w.insert(w.s.prefixOf(key), key, value)
	}
	if w.limited && w.rulesOut(keys.Prefix(key), key, value) {
		return w.skip()
	}
	// Records of one size have no headers. This does not call insert for the others, since the
	// call would be a tenth of the work.
	start, size, fixed := w.used, len(key)+len(value), w.layout.Fixed()
	end, fits := start+size, size == w.layout.Size && len(key) == w.layout.KeyLen
	if !fixed {
		end, fits = end+record.Header, size <= w.most
	}
	if !fits || end > int(w.room.Load()) {
		return w.insertSlowly(record.Record{Prefix: keys.Prefix(key), Key: key, Value: value})
	}
	w.enter()
	w.used = end
	dst := w.stage[start:]
	if !fixed {
		record.PutHeader(dst, keys.Prefix(key), len(key), len(value), false)
		dst = dst[record.Header:]
	}
	if len(key) == 8 {
		*(*[8]byte)(dst) = [8]byte(key)
	} else {
		copy(dst, key)
	}
	if len(value) > 0 {
		copy(dst[len(key):], value)
	}
	w.count()
	w.leave()
	return nil
}

// putWords copies a key of one word and a value of whole words.
func putWords(dst, key, value []byte) {
	*(*[8]byte)(dst) = [8]byte(key)
	for i := 8; i <= len(value); i += 8 {
		*(*[8]byte)(dst[i : i+8]) = [8]byte(value[i-8 : i])
	}
}

// maxWords is the size of the largest record that is faster to copy a word at a time.
const maxWords = 40

// setLayout sets that of the records in the stage.
func (w *Writer) setLayout(layout record.Layout) {
	w.layout, w.wordsSize = layout, 0
	if layout.KeyLen == 8 && layout.Size%8 == 0 && layout.Size <= maxWords && !w.limited {
		w.wordsSize = layout.Size
	}
}

// prefixOf returns the prefix that Add gives a key.
func (s *UnsafeExternalSorter) prefixOf(key []byte) uint64 {
	switch {
	case s.order.ByKey:
		return keys.Prefix(key)
	case s.config.Prefix != nil:
		return s.config.Prefix(key)
	}
	return 0
}

var errPrefix = errors.New("sorter: a prefix was given, but Order.By is ByKey")

// Insert adds a record. The prefix is compared before the key; with the order
// ByKey, which takes it from the key, it must be 0.
//
// A record that is too large is refused with [ErrRecordTooLarge], and the sorter stays usable.
// Other errors, cancellation among them, may surface some records after their cause. Insert
// panics if it finds that two goroutines call it at once.
func (w *Writer) Insert(prefix uint64, key, value []byte) error {
	switch {
	case !w.byKey:
		return w.insert(prefix, key, value)
	case prefix != 0:
		return errPrefix
	}
	return w.Add(key, value)
}

func (w *Writer) insert(prefix uint64, key, value []byte) error {
	size := len(key) + len(value)
	if w.limited && w.rulesOut(prefix, key, value) {
		return w.skip()
	}
	start, end := w.used, w.used+record.Header+size
	if end > int(w.room.Load()) || size > w.most {
		return w.insertSlowly(record.Record{Prefix: prefix, Key: key, Value: value})
	}
	w.enter()
	w.used = end
	dst := w.stage[start:end]
	record.PutHeader(dst, prefix, len(key), len(value), false)
	copy(dst[record.Header:], key)
	if len(value) > 0 {
		copy(dst[record.Header+len(key):], value)
	}
	w.count()
	w.leave()
	return nil
}

// InsertNull is Insert for a record whose prefix is null. The order must say where nulls go.
func (w *Writer) InsertNull(key, value []byte) error {
	if w.s.config.Order.Nulls == insorter.NoNulls {
		return errors.New("sorter: InsertNull needs Order.Nulls to be NullsFirst or NullsLast")
	}
	return w.insertSlowly(record.Record{Key: key, Value: value, Null: true})
}

// insertSlowly adds a record that does not fit the stage as it is.
func (w *Writer) insertSlowly(r record.Record) error {
	w.enter()
	defer w.leave()
	if err := w.refusal(); err != nil {
		return err
	}
	err := w.s.status.stop()
	if err == nil {
		err = w.s.reservation.widen(r.Size())
		if errors.Is(err, ErrRecordTooLarge) {
			return err
		}
	}
	w.single = r
	defer func() { w.single = record.Record{} }()
	return w.do(func() error {
		if err != nil {
			return err
		}
		return w.stageOrAdd(&w.single)
	})
}

// refusal says why a writer that has ended takes no records. The sorter's own writer leaves it to
// the sorter to say that it has failed.
func (w *Writer) refusal() error {
	switch {
	case !w.ended:
		return nil
	case w.id > 0:
		return errWriterClosed
	case w.s.status.failed():
		return nil
	}
	return errInputEnded
}

// do is the sorter's for the writer's goroutine. After an error, every record gets it too.
func (w *Writer) do(step func() error) error {
	failed := true
	defer func() {
		if failed {
			w.room.Store(0)
		}
	}()
	err := w.s.do(step)
	failed = err != nil
	return err
}

// Close hands the last records over to the sorter. It is safe to call twice, and does nothing
// to the sorter's own writer.
func (w *Writer) Close() error {
	if w.ended || w.id == 0 {
		return nil
	}
	w.enter()
	defer w.leave()
	defer func() {
		w.recycleStage()
		w.s.mem.Release(plan.WriterMemory)
		_ = w.s.reservation.addOthers(-plan.WriterMemory) // lowering never fails
	}()
	if err := w.end(false); err != nil {
		return err
	}
	return w.do(w.s.control.tidy)
}

// end turns all the writer's records into runs, unless they may be a small sort and are one. Then
// it takes the writer off the list.
func (w *Writer) end(mayBeSmall bool) error {
	defer w.stop()
	return w.do(func() error {
		w.dropEncodeBuffer()
		w.hints.closing = true
		if err := w.flush(); err != nil {
			return err
		}
		if mayBeSmall {
			w.keepSmallBatch()
		}
		return w.sealBatch()
	})
}

// stop takes the writer off the list, whatever records it has.
func (w *Writer) stop() {
	w.ended = true
	w.room.Store(0)
	w.dropBatch()
	w.dropEncodeBuffer()
	w.s.control.removeWriter(w)
}
