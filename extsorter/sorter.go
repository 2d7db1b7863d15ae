package extsorter

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/tungsort/tungsort/extsorter/internal/batch"
	"github.com/tungsort/tungsort/extsorter/internal/merge"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/extsorter/internal/workers"
	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
)

// ErrRecordTooLarge reports a key and value beyond Options.MaxRecordSize, or the budget.
var ErrRecordTooLarge = record.ErrTooLarge

// UnsafeExternalSorter is a stable sort that spills. It copies what it is given. One goroutine
// at a time may call it and its iterator, but any may call NewWriter and Stats. To stop it from
// another, cancel its context.
//
// An error sticks, and leaves only Close to call, unless the method's comment says otherwise or
// the call was out of turn. A panic in Order.Compare or Combine is raised in a call to the sorter
// or its iterator, on whichever goroutine it happened.
type UnsafeExternalSorter struct {
	config  config
	order   record.Order
	task    *memory.Task
	mem     *memory.Consumer
	batches batch.Maker
	io      runIO

	status      status
	reservation reservation
	control     controller
	callbacks   callbacks
	top         top
	small       smallSort
	counters    counters
	teardown    teardown

	first Writer
}

// runIO is what a sorter writes and reads its runs with.
type runIO struct {
	format                    run.Format
	merges                    merge.Shared
	writeBuffers, readBuffers run.BufferPool
	// workers sort, write and merge. readers only wait for reads, and so take no core.
	workers, readers workers.Pool
}

// The most reads that are in flight at once. Each holds a thread if it is from a file.
const diskReaders, remoteReaders = 16, 512

// A worker's thread and stack keep about 150 KiB resident, outside the budget. So beyond
// freeWorkers, a sorter has one for each workerShare of its share.
const freeWorkers, workerShare = 16, 2 << 20

// NewUnsafeExternalSorter returns a sorter that is a consumer of the task. It
// reserves opts.LeastMemory, and from then on can always make progress. Once ctx
// is done, the sorter fails with its error.
func NewUnsafeExternalSorter(ctx context.Context, task *memory.Task, opts Options) (*UnsafeExternalSorter, error) {
	return newSorter(ctx, task, config{Options: opts})
}

func newSorter(ctx context.Context, task *memory.Task, c config) (*UnsafeExternalSorter, error) {
	if err := c.resolve(); err != nil {
		return nil, err
	}
	if task == nil {
		return nil, errors.New("sorter: the task is nil")
	}
	if err := contextError(ctx); err != nil {
		return nil, err
	}
	s := &UnsafeExternalSorter{config: c, order: record.OrderOf(c.Order), task: task}
	s.status.ctx, s.top.order = ctx, &s.order
	s.callbacks.exist, s.callbacks.oneWorker = c.Order.Compare != nil || c.Combine != nil, c.Workers == 1
	s.control.s, s.control.state.Rules = s, c.rules()
	s.control.state.Slow, s.control.state.Remote = c.saved, c.saved
	// The spiller is not called while the sorter holds no more than its reservation.
	var err error
	s.mem, err = task.NewConsumer(ctx, memory.ConsumerOptions{
		Name: cmp.Or(c.Name, "sorter"), Reserve: s.reservation.init(ctx, &s.config), Spiller: memory.SpillFunc(s.spillFor),
	})
	if err != nil {
		return nil, err
	}
	s.reservation.mem = s.mem
	if c.Workers > freeWorkers {
		s.config.Workers = int(min(int64(c.Workers), max(s.mem.FairShare()/workerShare, freeWorkers)))
		s.control.state.Workers = s.config.Workers
	}
	if err := s.initIO(); err != nil {
		return nil, errors.Join(err, s.mem.Close())
	}
	if c.partitions != nil {
		c.partitions.Mem, s.batches = s.mem, c.partitions
	} else {
		s.batches = &batch.Rules{
			Mem: s.mem, Order: c.Order, Comparer: &s.order, Unique: c.Unique, Combine: c.Combine, Limit: c.Limit, MaxSize: c.sizeLimit(),
		}
	}
	s.first.init(s)
	return s, s.control.addWriter(&s.first)
}

// initIO takes the memory that the sorter holds from start to end, which is reserved.
func (s *UnsafeExternalSorter) initIO() error {
	c, io, ctx := &s.config, &s.io, s.status.ctx
	pageSize, heap := c.fixedSize()
	if err := s.mem.Acquire(ctx, heap); err != nil {
		return err
	}
	p, err := s.mem.AllocatePage(ctx, pageSize)
	if err != nil {
		return err
	}
	parts := buffer.Parts(p.Bytes())
	io.writeBuffers.Init(s.mem, c.writing(), &parts)
	io.readBuffers.Init(s.mem, c.reading(), &parts)
	io.workers.Size, io.readers.Size = c.Workers-1, diskReaders
	if c.saved {
		io.readers.Size = remoteReaders
	}
	stop := s.status.stop
	io.format = run.Format{
		Order: &s.order, Mem: s.mem, Pool: &io.writeBuffers, Space: c.Scratch, Codec: c.runCodec(), Compact: c.Compact, Stop: stop,
		SegmentSize: c.SegmentSize, SegmentRecords: c.SegmentRecords,
	}
	io.merges = merge.Shared{
		Order: &s.order, Groups: c.folds() || c.partitions != nil, Mem: s.mem, Pool: &io.workers, Readers: &io.readers,
		Buffers: &io.readBuffers, Remote: c.saved, Stop: stop, Panicked: s.status.fail,
	}
	return nil
}

func pageCost(size int) int64 { return int64(page.Round(size)) }

// Writer returns the sorter's own writer, which Insert and InsertNull go through. It belongs to
// the goroutine that calls the sorter, and needs no Close.
func (s *UnsafeExternalSorter) Writer() *Writer { return &s.first }

// Insert is [Writer.Insert] on the sorter's own writer.
func (s *UnsafeExternalSorter) Insert(prefix uint64, key, value []byte) error {
	return s.first.Insert(prefix, key, value)
}

// InsertNull is [Writer.InsertNull] on the sorter's own writer.
func (s *UnsafeExternalSorter) InsertNull(key, value []byte) error {
	return s.first.InsertNull(key, value)
}

// Spill writes every record that is in memory to scratch space, but for the last few of each
// further writer, and the output of a sort so small that it lies in the reservation. It may be
// called at any time, and leaves iterators where they were.
func (s *UnsafeExternalSorter) Spill() error {
	if s.teardown.drained {
		return nil
	}
	return s.first.do(func() error {
		if err := s.first.flush(); err != nil {
			return err
		}
		if err := s.control.spillAll(); err != nil {
			return err
		}
		return s.control.tidy()
	})
}

// Reset drops the records and closes the iterators of an Unordered sorter, which
// then takes records again. It keeps the reservation, so it cannot run short.
func (s *UnsafeExternalSorter) Reset() error {
	if s.config.Order.By != insorter.Unordered {
		return errors.New("sorter: Reset is only for the order Unordered")
	}
	everHad, err := s.control.furtherWriters()
	if err != nil {
		return err
	}
	return s.first.do(func() (err error) {
		s.closeIterators()
		if s.first.hasFlushed || everHad {
			err = s.control.empty()
		}
		s.first.reopen()
		s.control.refill(&s.first)
		return err
	})
}

// A teardown is how far a sorter is with giving its memory back.
type teardown struct {
	discarded sync.Once
	// drained says that the sorter has closed itself at the end of its output.
	drained bool

	mu sync.Mutex
	// borrowers are the writers that are building a record in a page. If Close has been put off
	// for them, the last one finishes it.
	borrowers int
	putOff    bool
}

// discard drops every record of a sorter that has failed, once.
func (s *UnsafeExternalSorter) discard() (err error) {
	s.teardown.discarded.Do(func() { err = s.control.empty() })
	return err
}

// Close closes the iterators, none of which may be in use, and gives back all memory and scratch
// space. It is safe to call twice, after any failure, and while a writer is in use: that writer's
// next call then says that the sorter is closed.
func (s *UnsafeExternalSorter) Close() error {
	if s.status.closed.Swap(true) {
		s.teardown.drained = false
		return nil
	}
	s.status.fail(errClosed)
	for _, w := range s.control.openWriters() {
		w.room.Store(0)
	}
	err := s.discard()
	s.closeIterators()
	// Until here a neighbour waits for the memory, or a request would fail that is about to fit.
	inputEnded := s.control.end()
	s.io.workers.Close()
	s.io.readers.Close()
	if inputEnded && !s.order.Unordered {
		s.first.recycleStage()
	}
	t := &s.teardown
	t.mu.Lock()
	defer t.mu.Unlock()
	t.putOff = t.borrowers > 0
	if t.putOff {
		return err
	}
	return errors.Join(err, s.closeConsumers())
}

func (s *UnsafeExternalSorter) closeConsumers() (err error) {
	if list := s.control.runs.mem; list != nil {
		err = list.Close()
	}
	err = errors.Join(err, s.mem.Close())
	if s.config.OnClose != nil {
		err = errors.Join(err, s.config.OnClose())
	}
	return err
}
