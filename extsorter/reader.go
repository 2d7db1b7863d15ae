package extsorter

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/tungsort/tungsort/extsorter/internal/fold"
	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/extsorter/internal/merge"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/extsorter/internal/run"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

// A request says what part of the output a reader is for.
type request struct {
	ctx context.Context
	// from and to, if set, bound the keys. From is in, and to is out.
	from, to *record.Record
	// skip is how many records of an Unordered sorter to pass over. Count, if positive, is how
	// many to end after.
	skip, count int64

	consumes bool // the runs are given back as they are read, and the reader's errors are the sorter's
	unfolded bool // nothing is folded
	internal bool // the caller never sees the records
	text     *textOutput
}

// A reader copies records from a merge to an output buffer. Between two buffers nothing points
// into the merge, so any goroutine can suspend it: close it, and keep only its place in each
// run. The reader opens another when it needs more records.
type reader struct {
	s *UnsafeExternalSorter
	request
	iterator *Iterator

	// The caller's part, which needs no lock.
	output   *memory.Page
	reserved int64 // for the output
	folder   *fold.Folder
	foldNeed int   // the room that the folder's open entry needs before it can go on, or 0
	passed   int64 // records that the caller has had
	begun    bool
	merge    *openMerge // nil, or perhaps one that has been suspended
	slow     bool       // the merge was planned for slow reads
	release  func()     // for its context, if that is its own

	turn sync.Mutex
	// places says where the last merge was suspended in each run. The controller's lock guards it.
	places []run.Position
}

// start adds the reader to the sorter. If the budget cannot cover its output, the sorter is unharmed.
func (r *reader) start(s *UnsafeExternalSorter, request request, output int64) error {
	r.s, r.request = s, request
	if r.ctx == nil {
		r.ctx = s.status.ctx
	}
	if s.config.folds() && !request.unfolded {
		r.folder = s.newFolder()
	}
	if err := s.reservation.addOutputs(output); err != nil {
		return err
	}
	r.reserved = output
	s.control.addReader(r)
	return nil
}

// close gives back the reader's memory.
func (r *reader) close() {
	r.s.control.removeReader(r)
	r.output.Free()
	_ = r.s.reservation.addOutputs(-r.reserved) // lowering never fails
	if r.release != nil {
		r.release()
	}
}

// growOutput makes the output hold an entry of a size, and moves the folder there.
func (r *reader) growOutput(entry int) error {
	s := r.s
	old, size := int64(len(r.output.Bytes())), plan.OutputMemory(entry)
	if size <= old {
		return nil
	}
	size = max(size, r.reserved)
	if r.folder == nil || !r.folder.Holding() {
		r.output.Free()
		old = 0
	}
	// A fold in progress is copied from the old page to the new. For that moment the old one may
	// lie in the working memory, so only what is beyond that needs reserving.
	most := max(size, size+old-s.reservation.current.Load().working)
	if err := s.reservation.addOutputs(most - r.reserved); err != nil {
		return err
	}
	r.reserved = most
	err := s.control.pin(r.ctx, size, func() (bool, error) {
		larger, err := s.mem.TryAllocatePage(int(size))
		if larger == nil {
			return false, err
		}
		if r.folder != nil {
			r.folder.SetBuffer(larger.Bytes())
		}
		r.output.Free()
		r.output = larger
		return true, nil
	})
	if err == nil {
		r.reserved, err = size, s.reservation.addOutputs(size-most)
	}
	return err
}

// withMerge calls use with the merge open. If that is suspended during a wait in use, it opens
// another and calls use again.
func (r *reader) withMerge(use func(*merge.Merge) error) error {
	for {
		if r.merge == nil {
			if err := r.growOutput(r.s.control.largest()); err != nil {
				return err
			}
		}
		if err := r.takeTurn(use); !errors.Is(err, gate.ErrClosed) {
			return err
		}
		r.merge = nil
	}
}

func (r *reader) takeTurn(use func(*merge.Merge) error) error {
	s, c := r.s, &r.s.control
	r.turn.Lock()
	defer r.turn.Unlock()
	if r.merge == nil {
		if !r.begun {
			r.begun = true
			c.begin(r)
		}
		need := plan.Need{Kind: plan.Read, MayCombine: true, Formats: r.text != nil}
		if err := c.satisfy(r.ctx, &need, r.open); err != nil {
			return err
		}
	}
	if r.merge == nil {
		return gate.ErrClosed // the output must grow first
	}
	m, err := r.merge.Merge, error(nil)
	if !r.slow && s.io.merges.Meter.Slow() {
		err = errSlow
	} else {
		err = s.withCallbacks(func() error { return m.Use(func() error { return use(m) }) })
	}
	if starved := errors.Is(err, merge.ErrStarved); starved || errors.Is(err, errSlow) {
		// The merge was planned on what has turned out to be wrong.
		c.mu.Lock()
		defer c.mu.Unlock()
		c.state.WideKeys = c.state.WideKeys || starved
		c.suspend(r.merge)
		return gate.ErrClosed
	}
	return err
}

var errSlow = errors.New("reads have turned out to be slow")

// open is the grant of a merge.
func (r *reader) open(step plan.Step) (ok bool, err error) {
	c := &r.s.control
	if c.runs.largest > len(r.output.Bytes()) {
		return true, nil // a pass has folded records into a larger one
	}
	sizes := c.state.Lanes[0].Runs
	config := merge.Config{Context: r.ctx, Sizes: sizes, Consume: r.consumes, From: r.from, To: r.to, Resume: r.places}
	if r.text != nil {
		config.Format = r.text.format
	}
	if r.places == nil && r.skip > 0 {
		config.Resume = positionsOf(c.runs.runsOf(sizes), r.skip)
	}
	if r.merge, err = c.openMerge(&step, config, r); r.merge == nil {
		return false, err
	}
	r.slow = c.state.Slow
	c.list(r.merge, step.Merge.Memory)
	return true, nil
}

// positionsOf returns where record n is, in runs that follow each other.
func positionsOf(runs []*run.Run, n int64) []run.Position {
	positions := make([]run.Position, len(runs))
	for i, r := range runs {
		before := min(n, r.Left())
		positions[i], n = run.At(r.Start.Record+before), n-before
	}
	return positions
}

// next returns the next records, which last until the next call. There are none at the end.
func (r *reader) next() (block record.Block, err error) {
	left := int64(math.MaxInt64)
	if r.count > 0 {
		left = r.count - r.passed
	}
	if err := contextError(r.ctx); err != nil || left == 0 {
		return block, err
	}
	switch {
	case r.text != nil:
		block, err = r.nextText()
	case r.folder != nil:
		block, err = r.nextFolded()
	default:
		block, err = r.nextGathered(int(left))
	}
	if err != nil {
		return record.Block{}, err
	}
	if int64(block.Count) > left {
		block, _ = block.Split(int(left))
	}
	r.passed += int64(block.Count)
	if !r.internal {
		r.s.counters.read.Add(int64(block.Count))
	}
	return block, nil
}

// nextGathered fills the output with up to most records. It goes on through ranges that are
// smaller than the output, so that each turn at a merge delivers more than it must read again.
func (r *reader) nextGathered(most int) (block record.Block, err error) {
	err = r.withMerge(func(m *merge.Merge) error {
		// The output is larger only for the sake of a wide record.
		output := r.output.Bytes()[:plan.OutputSize]
		for block.Count < most {
			s, err := m.Next()
			if s == nil || block.Count > 0 && s.Layout != block.Layout {
				return err
			}
			part := s.Gather(output[len(block.Data):], most-block.Count)
			if part.Count == 0 && block.Count == 0 {
				block = s.Gather(r.output.Bytes(), 1)
				s.Skip(1)
				return nil
			}
			s.Skip(part.Count)
			block = record.Block{Layout: part.Layout, Data: output[:len(block.Data)+len(part.Data)], Count: block.Count + part.Count}
			if len(s.Pairs) > 0 || len(block.Data) > plan.OutputSize/4*3 || !m.Cramped() {
				break
			}
		}
		return nil
	})
	return block, err
}

func (r *reader) nextFolded() (record.Block, error) {
	f := r.folder
	f.Drop()
	for ended := false; !ended && f.Finished().Count == 0; {
		// This comes after Drop, since the reservation covers one entry and no finished ones beside it.
		if r.foldNeed > 0 {
			if err := r.growForFold(r.foldNeed); err != nil {
				return record.Block{}, err
			}
			r.foldNeed = 0
		}
		err := r.withMerge(func(m *merge.Merge) error {
			for {
				s, err := m.Next()
				if s == nil {
					ended = err == nil
					return err
				}
				r.foldNeed, err = f.AddBulk(s, plan.OutputSize/2)
				if err != nil || len(s.Pairs) > 0 || r.foldNeed > 0 || f.Finished().Fixed() || !m.Cramped() && f.Finished().Count > 0 {
					return err
				}
			}
		})
		if err != nil {
			return record.Block{}, err
		}
		if ended {
			f.Close()
		}
	}
	return f.Finished(), nil
}

// heapFold is the largest result of Combine that may go by way of the heap when the budget has no
// room for it to grow in.
const heapFold = 1 << 20

// growForFold gives Combine room to append in, so that it does not use the heap. It asks for a quarter
// more than is needed, so that a growing result seldom moves, and for less and less if that is refused.
func (r *reader) growForFold(need int) (err error) {
	f, limit := r.folder, r.s.config.sizeLimit()
	if need <= len(r.output.Bytes()) {
		f.SetBuffer(r.output.Bytes())
		return nil
	}
	for slack := need / 4; ; slack /= 4 {
		err = r.growOutput(max(min(need+slack, record.Header+limit), need))
		if !errors.Is(err, memory.ErrOutOfMemory) {
			return err
		}
		if slack < plan.OutputSize/8 {
			break
		}
	}
	if f.Overflowed() || f.Growing() && need > heapFold && need <= record.Header+limit {
		return record.FoldOverBudget(need-record.Header, err)
	}
	f.NoGrowth = true // the result may not need it
	return nil
}
