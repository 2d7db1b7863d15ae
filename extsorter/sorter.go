package extsorter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/internal/batch"
	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/run"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

// ErrRecordTooLarge reports a key and value beyond Options.MaxRecordSize.
var ErrRecordTooLarge = record.ErrTooLarge

var (
	errClosed   = fmt.Errorf("sorter: %w", memory.ErrClosed)
	errSorted   = fmt.Errorf("sorter: its input is %w, since Sorted was called", memory.ErrClosed)
	errPanicked = errors.New("sorter: an earlier call panicked")
)

// Stats say what a sorter has done so far.
type Stats struct {
	Records      int64 // records taken in
	Runs         int   // sorted runs written from memory to scratch space
	MergePasses  int   // the most times that a record is read back from there
	BytesSpilled int64 // bytes written there, after compression, in all passes
	PeakMemory   int64 // the most bytes of the budget in use at once
}

// UnsafeExternalSorter is a stable sort that spills. It copies what it is given.
// One goroutine at a time may call it and its iterator; to stop it from another,
// cancel its context.
//
// Every error but Insert's [ErrRecordTooLarge] and a call out of turn sticks, and
// leaves only Close to call. A panic in Order.Compare or Combine is raised in a
// call to the sorter or its iterator, on whichever goroutine it happened.
type UnsafeExternalSorter struct {
	ctx   context.Context
	opts  Options
	rules batch.Rules
	mem   *memory.Consumer

	// The caller's part, which needs no lock.
	stage    stage
	iterator *Iterator    // set once the output has begun
	output   *memory.Page // what the iterator reads
	stuck    error        // the error that the caller has been given

	halted atomic.Bool  // tells work in progress to stop
	wanted atomic.Int32 // goroutines that wait for the lock to spill

	// lock is held by the caller or by a goroutine that spills, never by a job. It
	// is a channel so that a wait can be cancelled. It guards the rest.
	lock   chan struct{}
	err    error
	stats  Stats
	filler filler
	runs   []run.Run // oldest first
	crew   crew
	merge  *merging // the iterator's, unless it has been put off
}

// NewUnsafeExternalSorter returns a sorter that is a consumer of the task. It
// reserves opts.LeastMemory, and from then on can always make progress. Once ctx
// is done, the sorter fails with its error.
func NewUnsafeExternalSorter(ctx context.Context, task *memory.Task, opts Options) (*UnsafeExternalSorter, error) {
	if err := opts.validate(); err != nil {
		return nil, fmt.Errorf("sorter options: %w", err)
	}
	if task == nil {
		return nil, errors.New("sorter: the task is nil")
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	opts.MaxRecordSize = opts.maxRecordSize()
	opts.Workers = min(cmp.Or(opts.Workers, runtime.GOMAXPROCS(0)), maxLanes)
	var err error
	if opts.Scratch == nil {
		if opts.Scratch, err = scratch.New(scratch.Options{}); err != nil {
			return nil, err
		}
	}
	s := &UnsafeExternalSorter{ctx: ctx, opts: opts, lock: make(chan struct{}, 1)}
	s.mem, err = task.NewConsumer(ctx, memory.ConsumerOptions{
		Name: cmp.Or(opts.Name, "sorter"), Reserve: opts.LeastMemory(), Spiller: memory.SpillFunc(s.spillFor),
	})
	if err != nil {
		return nil, err
	}
	s.rules = batch.Rules{Mem: s.mem, Order: record.NewOrder(opts.Order), Limit: opts.Limit}
	if opts.folds() {
		s.rules.Fold = &record.Fold{Combine: opts.Combine, MaxSize: opts.MaxRecordSize}
	}
	if err := s.equip(); err != nil {
		return nil, errors.Join(err, s.mem.Close())
	}
	return s, nil
}

// equip takes the fixed memory, which is reserved.
func (s *UnsafeExternalSorter) equip() error {
	if err := s.mem.Acquire(s.ctx, int64(s.opts.maxRuns())*runMemory); err != nil {
		return err
	}
	p, err := s.mem.AllocatePage(s.ctx, s.opts.stageSize())
	if err != nil {
		return err
	}
	s.stage = newStage(p)
	_, err = s.lane(0).Equip()
	return err
}

// Spill writes every record that is in memory to scratch space. It may be called
// at any time, and leaves an iterator where it was.
func (s *UnsafeExternalSorter) Spill() error {
	if s.iterator != nil && s.iterator.drained {
		return nil
	}
	return s.do(func() error {
		if err := s.flush(); err != nil {
			return err
		}
		return s.spillAll()
	})
}

// Stats returns the sorter's counts. It may be called after Close.
func (s *UnsafeExternalSorter) Stats() Stats {
	s.lock <- struct{}{}
	defer s.unlock()
	stats := s.stats
	stats.Records += int64(len(s.stage.prefixes))
	stats.PeakMemory = s.mem.Usage().Peak
	return stats
}

// Reset drops the records and closes the iterator of an Unordered sorter, which
// then takes records again. It keeps the reservation, so it cannot run short.
func (s *UnsafeExternalSorter) Reset() error {
	if s.opts.Order.By != insorter.Unordered {
		return errors.New("sorter: Reset is only for the order Unordered")
	}
	return s.do(func() error {
		s.closeIterator()
		s.iterator = nil
		s.stage.open()
		return s.discard()
	})
}

// Close closes the iterator, and gives back all memory and scratch space. It is
// safe to call twice, and after any failure.
func (s *UnsafeExternalSorter) Close() error {
	if s.iterator != nil {
		s.iterator.drained = false
	}
	return s.release()
}

func (s *UnsafeExternalSorter) release() error {
	s.halted.Store(true)
	s.lock <- struct{}{}
	s.closeIterator()
	err := s.fail(errClosed)
	s.stuck = errClosed
	s.stats.Records += int64(len(s.stage.prefixes))
	s.stage = stage{}
	s.unlock()
	return errors.Join(err, s.mem.Close())
}

func (s *UnsafeExternalSorter) unlock() { <-s.lock }

// do runs a step of the caller's under the lock, and makes its error stick.
func (s *UnsafeExternalSorter) do(step func() error) (err error) {
	if s.stuck != nil {
		return s.stuck
	}
	// A spill that holds the lock watches s.ctx, so this wait does too.
	s.lock <- struct{}{}
	defer s.unlock()
	err = errPanicked // unless step returns
	defer func() {
		if err != nil {
			_ = s.fail(err) // the cause matters more than the clean-up
			s.stuck, err = s.err, s.err
			s.stage.shut()
			panics.Resume(err)
		}
	}()
	if failed := cmp.Or(s.err, s.check()); failed != nil {
		return failed
	}
	return step()
}

// check returns an error if work should stop. Any goroutine may call it.
func (s *UnsafeExternalSorter) check() error {
	if s.halted.Load() {
		return errClosed
	}
	return s.ctx.Err()
}

// fail records the first error, and gives back all that the caller is not using.
func (s *UnsafeExternalSorter) fail(cause error) (err error) {
	if s.err == nil {
		s.err = cause
		s.halted.Store(true)
		err = s.discard()
	}
	return err
}

// discard drops every record.
func (s *UnsafeExternalSorter) discard() error {
	s.crew.abandon()
	s.merge.close()
	s.filler.free()
	for i := range s.runs {
		if b := s.runs[i].Batch; b != nil {
			b.Free()
		}
	}
	s.merge, s.filler, s.runs = nil, filler{}, nil
	s.stripLanes()
	var err error
	for _, lane := range s.crew.lanes {
		err = errors.Join(err, lane.CloseFile())
	}
	return err
}
