package exchange

import (
	"context"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/shuffle"
)

const (
	// mostRemakes ends the retries on a disk that damages whatever it is given.
	mostRemakes = 3
	// A map's status and its place in the store stay on the heap, each with an entry
	// for every block.
	outputMemory, blockMemory = 192 + 96, 8 + 16
	// layoutMemory is what a partition takes in a [shuffle.Layout].
	layoutMemory = 12
)

// shuffled is rows in the map outputs of a shuffle.
type shuffled struct {
	opts  *Options
	route router

	store      store
	manager    *shuffle.Manager
	shuffle    *shuffle.Shuffle
	statuses   *memory.Consumer
	layoutSize int64 // what a map holds while it commits

	repairing chan struct{} // a lock whose wait can be cancelled
	remakes   []uint8       // by map; guarded by repairing
}

// write runs the map stage. What it leaves on the heap is charged to the task.
func (s *shuffled) write(ctx context.Context, task *memory.Task, maps, partitions int) (err error) {
	s.repairing, s.remakes = make(chan struct{}, 1), make([]uint8, maps)
	s.layoutSize = layoutMemory * int64(partitions)
	if s.statuses, err = task.NewConsumer(ctx, memory.ConsumerOptions{Name: "map statuses"}); err != nil {
		return err
	}
	s.store.space, s.store.outputs = s.opts.Scratch, make([]*output, maps)
	defer s.store.seal()
	if s.manager, err = shuffle.NewManager(ctx, shuffle.Options{Scratch: s.opts.Scratch}); err != nil {
		return err
	}
	s.shuffle, err = s.manager.Register(0, shuffle.Spec{
		Maps: maps, Partitions: partitions, Form: shuffle.Rows, Codec: s.opts.Codec, Checksum: shuffle.CRC32C,
	})
	if err != nil {
		return err
	}
	// The router, or the input behind it, may have a sorter.
	reserve := s.opts.shuffleMemory() + s.layoutSize + s.opts.keyMemory() + s.opts.sorterOptions(nil).LeastMemory()
	return stage{"map", maps, reserve, func(ctx context.Context, task *memory.Task, m int) error {
		rows, err := s.runMap(ctx, task, m)
		if err != nil {
			return err
		}
		return s.statuses.Acquire(ctx, outputMemory+blockMemory*min(rows, int64(partitions)))
	}}.run(ctx, s.opts)
}

// runMap makes one map's output, and returns its number of rows.
func (s *shuffled) runMap(ctx context.Context, task *memory.Task, m int) (rows int64, err error) {
	layout, err := charge(ctx, task, "map layout", s.layoutSize)
	if err != nil {
		return 0, err
	}
	defer closeInto(&err, layout)
	w, err := s.shuffle.NewWriter(ctx, task, shuffle.WriterOptions{Map: m, Workers: 1})
	if err != nil {
		return 0, err
	}
	defer closeInto(&err, w)
	if err := s.route(ctx, task, m, w.WriteRow); err != nil {
		return 0, err
	}
	status, err := s.store.commit(m, w)
	if err != nil {
		return 0, err
	}
	_, err = s.shuffle.Tracker().Register(status)
	return w.Stats().Records, err
}

// repair drops a lost output, unless another reader has, and makes every missing one
// again in the reader's task.
func (s *shuffled) repair(ctx context.Context, task *memory.Task, lost *shuffle.BlockError) error {
	select {
	case s.repairing <- struct{}{}:
		defer func() { <-s.repairing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	tracker := s.shuffle.Tracker()
	if err := tracker.Drop(lost.Map, lost.Attempt); err != nil {
		return errors.Join(lost, err)
	}
	s.store.drop(lost.Map, lost.Attempt)
	for _, m := range tracker.Missing() {
		if s.remakes[m] == mostRemakes {
			return fmt.Errorf("the output of map %d was lost %d times: %w", m, mostRemakes+1, lost)
		}
		if _, err := s.runMap(ctx, task, m); err != nil {
			return fmt.Errorf("making the lost output of map %d again: %w", m, err)
		}
		s.remakes[m]++
	}
	return nil
}

func (s *shuffled) close() (err error) {
	if s.manager != nil {
		err = s.manager.Close()
	}
	err = errors.Join(err, s.store.close())
	if s.statuses != nil {
		err = errors.Join(err, s.statuses.Close())
	}
	return err
}

func (s *shuffled) open(ctx context.Context, task *memory.Task, partition int) (source, error) {
	r := &partitionReader{shuffled: s, ctx: ctx, task: task, partition: partition}
	return r, r.connect()
}

// A partitionReader reads one partition's blocks, map by map, and outlasts their loss.
//
// A block is verified before its first row is read, so a loss shows between blocks,
// and reading starts again at the lost one. A failure within a block is final: a new
// attempt has the same rows, but need not have them in the same order.
type partitionReader struct {
	shuffled  *shuffled
	ctx       context.Context
	task      *memory.Task
	partition int

	reader  *shuffle.Reader
	from    int  // the map whose block was opened last
	started bool // a row of that block has been returned
}

// OpenBlock makes the reader its own [shuffle.BlockSource], to learn where it is.
func (r *partitionReader) OpenBlock(ctx context.Context, id shuffle.BlockID) (shuffle.Block, error) {
	r.from, r.started = id.Map, false
	return r.shuffled.store.OpenBlock(ctx, id)
}

// connect opens the blocks that are still to be read.
func (r *partitionReader) connect() error {
	for {
		reader, err := r.shuffled.shuffle.NewReader(r.ctx, r.task, shuffle.ReaderOptions{
			Partitions: shuffle.Range{Start: r.partition, End: r.partition + 1},
			Maps:       shuffle.Range{Start: r.from, End: len(r.shuffled.remakes)},
			Source:     r,
		})
		if err == nil {
			r.reader = reader
			return nil
		}
		if err := r.overcome(err); err != nil {
			return err
		}
	}
}

// overcome returns nil if err was a lost output that now stands again.
func (r *partitionReader) overcome(err error) error {
	if lost, ok := errors.AsType[*shuffle.BlockError](err); ok && !r.started {
		return r.shuffled.repair(r.ctx, r.task, lost)
	}
	return err
}

func (r *partitionReader) next() (data []byte, ok bool, err error) {
	for !r.reader.Next() { // which has given back its memory
		if err = r.reader.Err(); err == nil {
			return nil, false, nil
		}
		if err = r.overcome(err); err == nil {
			err = r.connect()
		}
		if err != nil {
			return nil, false, err
		}
	}
	r.started = true
	return r.reader.Value(), true, nil
}

func (r *partitionReader) Close() error { return r.reader.Close() }
