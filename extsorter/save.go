package extsorter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tungsort/tungsort/extsorter/internal/merge"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
)

// savedOrder returns the order as a saved result states it.
func (o *Options) savedOrder() (run.SavedOrder, error) {
	if o.Order.By != insorter.ByKey && o.Order.By != insorter.ByComparator || o.Order.Signed || o.Order.Nulls != insorter.NoNulls {
		return 0, errors.New("sorter: a saved result is ordered ByKey or ByComparator, with no Signed and no nulls")
	}
	return savedOrder(o.Order.Descending, o.Order.Compare != nil, o.Prefix != nil), nil
}

func savedOrder(descending, compare, prefix bool) (order run.SavedOrder) {
	if descending {
		order |= run.Descending
	}
	if compare {
		order |= run.ByComparator
	}
	if prefix {
		order |= run.WithPrefix
	}
	return order
}

// WriteTo saves the whole output as one file for [Open], compressed with the options' Codec. It
// writes strictly in sequence, and returns the bytes written. After an error of w's, what it was
// given is of no use, but the result is unharmed.
func (r *Result) WriteTo(w io.Writer) (written int64, err error) {
	s := r.s
	order, err := s.config.savedOrder()
	if err != nil {
		return 0, err
	}
	err = s.doAlone(func() error {
		it, err := s.newIterator(request{})
		if err != nil {
			return err
		}
		defer it.output.close()
		return s.withOwnBuffers(func(buffers *run.Buffers) error {
			written, err = s.save(it, buffers, order, w)
			return err
		})
	})
	return written, err
}

// maxSaveIO is the most that a saved result is written in at once.
const maxSaveIO = 1 << 20

// saveIOSize returns how much of a saved result a consumer should write at once.
func saveIOSize(mem *memory.Consumer) int {
	size := maxSaveIO
	for size > run.LeastIO && int64(size) > mem.FairShare()/16 {
		size /= 2
	}
	return size
}

// withOwnBuffers calls use with buffers for writing that it may keep while a caller's Write is busy.
// If no more can be reserved, those are the sorter's reserved ones, once it can do without them.
func (s *UnsafeExternalSorter) withOwnBuffers(use func(*run.Buffers) error) error {
	c, writing, ioSize := &s.control, s.config.writing(), saveIOSize(s.mem)
	size := writing.Memory(ioSize)
	refused := s.reservation.addOthers(size)
	if errors.Is(refused, memory.ErrOutOfMemory) {
		return s.withReservedBuffers(use, refused)
	} else if refused != nil {
		return refused
	}
	defer s.reservation.addOthers(-size) //nolint:errcheck // Lowering never fails.
	var buffers *run.Buffers
	err := c.pin(s.status.ctx, size, func() (_ bool, err error) {
		buffers, err = run.NewBuffers(s.mem, writing, ioSize)
		return buffers != nil, err
	})
	if err != nil {
		return err
	}
	defer buffers.Release()
	return use(buffers)
}

func (s *UnsafeExternalSorter) withReservedBuffers(use func(*run.Buffers) error, refused error) error {
	c := &s.control
	err := c.satisfy(s.status.ctx, &plan.Need{Kind: plan.Retire, MayCombine: true}, func(plan.Step) (bool, error) {
		if c.state.Retired {
			return false, refused // another call has them
		}
		c.state.Retired = true
		return true, nil
	})
	if err != nil {
		return err
	}
	buffers := s.io.writeBuffers.Get(false)
	defer func() {
		s.io.writeBuffers.Put(buffers)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.state.Retired = false
	}()
	return use(buffers)
}

func (s *UnsafeExternalSorter) save(it *Iterator, buffers *run.Buffers, order run.SavedOrder, dst io.Writer) (int64, error) {
	var expected run.Shape
	err := it.output.reader.withMerge(func(m *merge.Merge) error {
		expected = m.Shape()
		return nil
	})
	if err != nil {
		return 0, err
	}
	expected.Mixed = expected.Mixed || s.config.Combine != nil // a result may have any size
	w, err := run.NewSavedWriter(s.io.format, buffers, expected, order, dst)
	for err == nil {
		block := it.nextBlock()
		if block.Count == 0 {
			break
		}
		err = w.AddBlock(block)
	}
	if err = errors.Join(err, it.Err()); err == nil {
		err = w.FinishSaved()
	}
	return w.Written(), err
}

// Validate returns an error that names a field with a bad value, if there is one. Every call
// that takes options does this check itself.
func (o Options) Validate() error { return o.validate() }

// Save writes records that are in the options' order as a saved result for [Open], compressed
// with their Codec. It writes strictly in sequence, never spills, and returns the bytes written.
// After an error, what w was given does not open.
//
// Like [Merge] it takes the order on trust, and it refuses Combine, Unique and Limit. The root
// package's Save checks the order, and applies those.
//
// It reserves a buffer for writing, and MaxRecordSize, or else 64 KiB and more when it must.
func Save(ctx context.Context, task *memory.Task, w io.Writer, opts Options, records Records) (written int64, err error) {
	order, err := opts.savedOrder()
	switch err = cmp.Or(opts.validate(), err); {
	case err != nil:
		return 0, fmt.Errorf("save options: %w", err)
	case opts.folds() || opts.Limit > 0:
		return 0, errors.New("save options: Combine, Unique and Limit do not apply")
	case task == nil:
		return 0, errors.New("save: the task is nil")
	}
	s := &saver{ctx: ctx, config: config{Options: opts}}
	s.config.Name = cmp.Or(opts.Name, "save")
	stageSize := page.Round(max(record.Header+s.config.initialWidest(), saveBlockSize))
	reserve := s.config.writing().Memory(run.LeastIO) + int64(stageSize)
	if s.mem, err = task.NewConsumer(ctx, memory.ConsumerOptions{Name: s.config.Name, Reserve: reserve}); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, s.mem.Close()) }() // which frees the stage and the buffers
	if s.stage, err = s.mem.AllocatePage(ctx, stageSize); err != nil {
		return 0, err
	}
	if err := s.startWriter(order, w); err != nil {
		return 0, err
	}
	err = s.writeAll(records)
	return s.writer.Written(), err
}

// saveBlockSize is how much a saver copies before it calls its writer, which is little enough to
// stay in the cache.
const saveBlockSize = 16 << 10

// A saver copies records to a stage as entries, and hands its writer a block of them at a time.
// It cannot know that all will have one size, so the result never has a fixed layout.
type saver struct {
	ctx    context.Context
	config config
	mem    *memory.Consumer

	writer       *run.Writer
	writerMemory int64

	stage         *memory.Page
	staged, count int // the bytes and the entries in the stage
}

// startWriter gives the writer large buffers if there is idle memory, or else the reserved ones.
func (s *saver) startWriter(order run.SavedOrder, dst io.Writer) (err error) {
	var buffers *run.Buffers
	writing := s.config.writing()
	for ioSize := saveIOSize(s.mem); buffers == nil; ioSize /= 2 {
		if ioSize < run.LeastIO {
			return fmt.Errorf("%s: %w: the system refused a buffer", s.config.Name, memory.ErrOutOfMemory)
		}
		if buffers, err = run.NewBuffers(s.mem, writing, ioSize); err != nil {
			return err
		}
		s.writerMemory = writing.Memory(ioSize)
	}
	format := run.Format{
		Order: new(record.OrderOf(s.config.Order)), Mem: s.mem, Codec: s.config.Codec,
		Stop: func() error { return contextError(s.ctx) },
	}
	// The length is unknown. That of a long run has the index start with a sample for each segment.
	s.writer, err = run.NewSavedWriter(format, buffers, run.Shape{Bytes: 1 << 30}, order, dst)
	return err
}

func (s *saver) writeAll(records Records) error {
	for records.Next() {
		if err := s.add(records.Key(), records.Value()); err != nil {
			return err
		}
	}
	if err := cmp.Or(records.Err(), contextError(s.ctx)); err != nil {
		return err
	}
	if err := s.flush(); err != nil {
		return err
	}
	return s.writer.FinishSaved()
}

func (s *saver) add(key, value []byte) error {
	r := record.Record{Key: key, Value: value}
	if limit := s.config.sizeLimit(); r.Size() > limit {
		return fmt.Errorf("%s: %w: it has %d bytes, and the most is %d; see MaxRecordSize", s.config.Name, ErrRecordTooLarge, r.Size(), limit)
	}
	if size := record.Header + r.Size(); s.staged+size > saveBlockSize {
		if err := s.flush(); err != nil {
			return err
		}
		if err := s.widenStage(size); err != nil {
			return err
		}
	}
	if s.config.Prefix != nil {
		r.Prefix = s.config.Prefix(key)
	} else if s.config.Order.Compare == nil {
		r.Prefix = keys.Prefix(key)
	}
	s.staged += r.Put(s.stage.Bytes()[s.staged:])
	s.count++
	return nil
}

func (s *saver) flush() error {
	block := record.Block{Data: s.stage.Bytes()[:s.staged], Count: s.count}
	s.staged, s.count = 0, 0
	return s.writer.AddBlock(block)
}

// widenStage replaces the empty stage, if an entry of a size does not fit it.
func (s *saver) widenStage(size int) error {
	if size <= len(s.stage.Bytes()) {
		return nil
	}
	s.stage.Free()
	err := s.mem.SetReserve(s.ctx, s.writerMemory+int64(page.Round(size)))
	if errors.Is(err, memory.ErrOutOfMemory) {
		return fmt.Errorf("%s: %w: it has %d bytes, which the budget cannot cover: %w", s.config.Name, ErrRecordTooLarge, size-record.Header, err)
	}
	if err == nil {
		s.stage, err = s.mem.AllocatePage(s.ctx, size)
	}
	return err
}
