// Package merge merges sorted runs, one range of keys after another.
//
// A k-way merge that picks one record at a time is serial, and each pick waits for the
// one before. This one cuts the runs at a key instead, so that a cache-sized range of the
// output lies in one slice of each, and sorts those slices as a batch is sorted: by a radix
// sort of pairs, or with a comparator by a merge of the slices. Ranges are independent,
// so workers sort them, and load the blocks that they are cut from, ahead of the reader.
//
//	run 0   a c | f g k | n      range 1: a b c d e
//	run 1   b d e | h | m p      range 2: f g h i j k
//	run 2   | i j | l o          range 3: l m n o p
//
// Slices go into a range in the order of their runs, and the sort is stable, so ties go
// to the earlier run. A cut may fall between equal keys, which keeps one frequent key
// from making one huge range.
//
// # Suspension
//
// Any goroutine can end a merge at any time, and get its place in each run. All work on a
// merge's memory is inside its gate, and all waiting is outside it, so that never waits for a read.
package merge

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/readahead"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/extsorter/internal/workers"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/panics"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/tournament"
	"github.com/tungsort/tungsort/memory"
)

// ErrStarved says that wide records must be compared whole, and there is no memory for them all.
// The merge can be suspended, and another opened with plan.Merge.WideKeys.
var ErrStarved = errors.New("the merge has no memory for a wide record")

// Shared is what all the merges of a sorter have in common.
type Shared struct {
	Order *record.Order
	// Groups says that readers look for equal keys, and so need the prefixes in their pairs.
	Groups bool
	// Remote says that the runs are saved results, which may lie anywhere.
	Remote bool
	Mem    *memory.Consumer
	// Pool sorts and decodes, and Readers read ahead.
	Pool, Readers *workers.Pool
	Buffers       *run.BufferPool
	Meter         run.Meter
	// Stop is called every so often, and ends the merge with its error.
	Stop func() error
	// Panicked is told of a panic in a job, whose error nobody might wait for.
	Panicked func(error)
	// ReadTime and MergeTime add up the nanoseconds of loads, and of sorts of ranges.
	ReadTime, MergeTime atomic.Int64
}

// A Config describes one merge.
type Config struct {
	// Context ends a wait for a read.
	Context context.Context
	Size    plan.Merge
	// Runs are what it merges, and Sizes what the planner knew of each. The merge keeps Runs.
	Runs  []*run.Run
	Sizes []plan.Run
	// Consume gives the runs back as they are read. Nobody else may read them.
	Consume bool
	// From and To, if set, bound the keys. From is in, and To is out.
	From, To *record.Record
	// Resume, if set, is where to start in each run, in place of From.
	Resume []run.Position
	// Format, if set, is applied by workers to the records of each range: see Formatted.
	Format func(dst, key, value []byte) []byte
}

// A Merge is for one goroutine at a time, which cuts the ranges and starts all the jobs, within
// Use. Any goroutine may call Suspend. After an error, that is all that may be called.
type Merge struct {
	*Shared
	config  Config
	size    *plan.Merge
	total   run.Shape
	typical int // the mean size of a record
	inputs  []input

	gate   gate.Gate
	access run.Access
	ahead  *readahead.Group // or nil

	owned       []buffer.Buffer
	heap        int64    // charged for the inputs
	freeBuffers [][]byte // for blocks
	spare       int      // how many of those are not kept for an input that has none
	freeBlocks  []*block
	wanting     []*input // scratch space for startLoads
	wide        []byte   // for a wide record; nil while it is in use
	wideRoom    int64    // what may be allocated for more of them

	ranges     []*keyRange // cut and not yet passed, in order
	freeRanges []*keyRange
	passed     int   // how many ranges the reader has passed
	delivered  int64 // and how many records

	// These serve to cut a range: see take.
	offers     []offer
	tournament tournament.Tree
	chunk      int
	searching  []int

	suspended sync.Once
	outcome   Outcome
}

// Shape describes the records of all the runs together.
func (m *Merge) Shape() run.Shape { return m.total }

// Cramped reports whether the merge has so little memory that its ranges are small.
func (m *Merge) Cramped() bool { return m.size.Pairs*m.typical < 2*plan.OutputSize }

// Use calls use, unless the merge has been suspended. It returns gate.ErrClosed if so, and
// Next does if that happens during a wait. Use must then return that at once.
func (m *Merge) Use(use func() error) error {
	defer m.gate.Leave()
	if err := m.gate.Enter(); err != nil {
		return err
	}
	return use()
}

// asJob makes work a job's, which may run on any goroutine.
func (m *Merge) asJob(work func() error) func() error {
	caught := func() error {
		err := panics.Catch(work)
		if _, panicked := errors.AsType[*panics.Error](err); panicked {
			m.Panicked(err)
		}
		return err
	}
	return func() error { return m.Use(caught) }
}

// wait returns the error of a job, once it is done.
func (m *Merge) wait(job *workers.Job) (err error) {
	if job.Done() {
		return m.Pool.Wait(job)
	}
	if closed := m.gate.Outside(func() { err = m.Pool.Wait(job) }); closed != nil {
		return closed
	}
	return err
}

// Next returns the next records, or nil at the end. The caller passes those that it has
// used with their Skip method. They last until the next call, or the end of Use.
func (m *Merge) Next() (*record.Sorted, error) {
	if len(m.ranges) > 0 && m.ranges[0].ready {
		if head := m.ranges[0]; len(head.sorted.Pairs) > 0 {
			return &head.sorted, nil
		}
		if err := m.retire(); err != nil {
			return nil, err
		}
	}
	if err := m.Stop(); err != nil {
		return nil, err
	}
	if err := m.prepare(); err != nil || len(m.ranges) == 0 {
		return nil, err
	}
	head := m.ranges[0]
	if err := head.finish(m); err != nil {
		return nil, err
	}
	head.ready = true
	return &head.sorted, nil
}

// Formatted returns the text that a worker has made of the first count records that Next
// returned, and the page that it lies in, which the caller frees. The page is nil if
// there was no memory for it, and then the caller must format the records itself.
func (m *Merge) Formatted() (text []byte, count int, page *memory.Page) {
	head := m.ranges[0]
	page, head.page = head.page, nil
	return head.formatted, head.formattedCount, page
}

// prepare starts loads and cuts ranges for as long as there is room for more. It returns
// with no range only at the end.
func (m *Merge) prepare() error {
	for len(m.inputs) > 0 {
		awaited, err := m.startLoads()
		// A reader that has only begun may soon be done, so little is done ahead of it.
		if err != nil || len(m.freeRanges) == 0 || len(m.ranges) > m.passed*min(m.passed, m.size.Workers) {
			return err
		}
		switch {
		case awaited == nil:
			if !m.cut() {
				return nil
			}
		case len(m.ranges) > 0 && (!awaited.loading || m.ranges[0].job.Done()):
			return nil
		case awaited.loading:
			err = m.finishLoads()
		case awaited.pending != nil:
			err = m.ahead.Wait(awaited.pending)
		default:
			return ErrStarved
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// retire lets go of the first range, and of the blocks that no other range needs.
func (m *Merge) retire() error {
	head := m.ranges[0]
	m.ranges = m.ranges[:copy(m.ranges, m.ranges[1:])]
	m.freeRanges = append(m.freeRanges, head)
	m.passed, m.delivered = m.passed+1, m.delivered+int64(head.count)
	head.page.Free()
	head.page, head.ready = nil, false
	for _, s := range head.slices {
		s.block.passed = s.to
	}
	for _, s := range head.slices {
		if err := m.dropPassed(&m.inputs[s.input]); err != nil {
			return err
		}
	}
	return nil
}
