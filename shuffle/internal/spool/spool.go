// Package spool groups bytes by partition within a memory budget, and keeps their
// order in each.
//
// Records go to a small stage with no lock, and from there to a batch. Full
// batches stay in memory while there is room, and are written to scratch space as
// runs once there is not. The output is each partition of each run in turn:
// nothing is compared, decoded or encoded twice.
package spool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync/atomic"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

const (
	stageSize = 32 << 10
	// MaxPiece is the most that Take gives.
	MaxPiece = 8 << 10

	// leastRoom is reserved for a batch, or else for a merge of leastFanIn runs.
	leastRoom  = 128 << 10
	leastFanIn = 8

	maxLanes  = 4
	maxQueued = 64
	// minSharedBatch is the least that is worth another goroutine.
	minSharedBatch = 1 << 20
	maxSharedBatch = 64 << 20
	maxLoneBatch   = 1 << 30

	maxRuns   = 512
	runMemory = 96
)

var (
	errClosed   = fmt.Errorf("shuffle writer: %w", memory.ErrClosed)
	errPanicked = errors.New("shuffle writer: an earlier call panicked")
)

// Options configure a Spool. They must be valid and have no defaults.
type Options struct {
	Partitions int // at most 2^24
	Codec      codec.Codec
	Scratch    scratch.Space
	Workers    int
	// Buckets gives each partition a buffer in place of a sort, whenever the
	// memory is enough for that many buffers.
	Buckets bool
}

func (o *Options) laneMemory() int64 { return BufferSize + o.Codec.EncoderMemory() }

func (o *Options) fixedMemory() int64 { return stageSize + o.laneMemory() + maxRuns*runMemory }

// LeastMemory returns what a spool reserves.
func (o Options) LeastMemory() int64 { return o.fixedMemory() + leastRoom }

// A Spool is a consumer that any goroutine may spill. One goroutine at a time may
// call it. Every error sticks.
type Spool struct {
	ctx  context.Context
	opts Options
	mem  *memory.Consumer

	stage staged // the caller's, which needs no lock

	halted          atomic.Bool // tells writes in progress to stop
	spills, spilled atomic.Int64

	// lock is held by the caller or by a goroutine that spills, never by the crew.
	// It is a channel so that a wait can be cancelled. It guards the rest.
	lock        chan struct{}
	err         error
	batch       batch   // being filled
	count, size int64   // its records, and their bytes
	recordSize  int64   // the mean in the last batch that filled up, or 0
	taken       int64   // the bytes of all batches
	runs        []*run  // oldest first
	lanes       []*lane // the first is for whoever holds the lock
	crew        crew
}

// New returns an empty spool.
func New(ctx context.Context, task *memory.Task, opts Options) (*Spool, error) {
	opts.Workers = min(opts.Workers, maxLanes)
	s := &Spool{ctx: ctx, opts: opts, lock: make(chan struct{}, 1)}
	for range opts.Workers {
		s.lanes = append(s.lanes, &lane{opts: &s.opts, crc: crc32.MakeTable(crc32.Castagnoli)})
	}
	var err error
	s.mem, err = task.NewConsumer(ctx, memory.ConsumerOptions{
		Name: "shuffle writer", Reserve: opts.LeastMemory(), Spiller: memory.SpillFunc(s.spillFor),
	})
	if err != nil {
		return nil, err
	}
	if err := s.equip(); err != nil {
		return nil, errors.Join(err, s.mem.Close())
	}
	return s, nil
}

// equip takes the fixed memory, which is reserved.
func (s *Spool) equip() error {
	p, err := s.mem.AllocatePage(s.ctx, stageSize)
	if err != nil {
		return err
	}
	const split = stageSize / 4 * 3
	s.stage = staged{p.Bytes()[:0:split], p.Longs()[split/8:][:0]}
	_, err = s.lanes[0].equip(s.mem)
	return cmp.Or(err, s.mem.Acquire(s.ctx, maxRuns*runMemory))
}

// Stats returns the batches and bytes written to scratch space, and the most
// memory held at once.
func (s *Spool) Stats() (spills int, spilled, peak int64) {
	return int(s.spills.Load()), s.spilled.Load(), s.mem.Usage().Peak
}

// Close gives back all memory and scratch space. It is safe to call twice.
func (s *Spool) Close() error {
	s.halted.Store(true)
	s.lock <- struct{}{}
	err := s.fail(errClosed)
	s.stage = staged{}
	s.unlock()
	return errors.Join(err, s.mem.Close())
}

func (s *Spool) unlock() { <-s.lock }

// do runs a step of the caller's under the lock, and makes its error stick.
func (s *Spool) do(step func() error) (err error) {
	s.lock <- struct{}{} // a spill that holds it watches s.ctx
	defer s.unlock()
	err = errPanicked // unless step returns
	defer func() {
		if err != nil {
			_ = s.fail(err) // the cause matters more than the clean-up
			s.stage = staged{}
			panics.Resume(err)
		}
	}()
	if failed := cmp.Or(s.err, s.check()); failed != nil {
		return failed
	}
	return step()
}

// unlocked calls f without the lock, so anything may be spilled meanwhile.
func (s *Spool) unlocked(f func() error) (err error) {
	s.unlock()
	defer func() {
		s.lock <- struct{}{}
		err = cmp.Or(s.err, err)
	}()
	return f()
}

// check returns an error if work should stop. Any goroutine may call it.
func (s *Spool) check() error {
	if s.halted.Load() {
		return errClosed
	}
	return s.ctx.Err()
}

// fail records the first error, and drops every record.
func (s *Spool) fail(cause error) (err error) {
	if s.err != nil {
		return nil //nolint:nilerr // The result is that of the clean-up, which is done.
	}
	s.err = cause
	s.halted.Store(true)
	_ = s.dismissCrew() // its runs are not wanted
	s.seal()
	for _, r := range s.runs {
		if r.batch != nil {
			r.batch.free()
		}
	}
	s.runs = nil
	for _, l := range s.lanes {
		if l.file != nil {
			err = errors.Join(err, l.file.Close())
		}
	}
	return err
}
