package extsorter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
)

// A reservation is the memory that a sorter can always have. Whatever a caller may point into is
// reserved before it is allocated, and freed before it is unreserved. So once all else has been
// given up, the working memory is idle.
type reservation struct {
	ctx   context.Context
	mem   *memory.Consumer
	fixed int64
	// limit is Options.MaxRecordSize.
	limit int

	mu      sync.Mutex // held while the manager is asked
	current atomic.Pointer[reserved]
	first   reserved
}

// reserved is the parts of a reservation beside the fixed one. A value never changes once it is current.
type reserved struct {
	widest          int   // the largest key and value that it covers
	working, output int64 // for such records: a batch or a two-way merge, and one iterator's output
	// outputs is the buffers of the open iterators or, until the input ends, the first writer's
	// encoding buffer. promised is what the iterators of the last Split will need, eachPromised
	// apiece. They and output stand for the same memory, so only the largest is reserved.
	outputs, promised int64
	eachPromised      int64
	// others is for further writers, and the buffers of a caller's output.
	others int64
}

func (r *reserved) setWidest(size int) {
	r.widest, r.working, r.output = size, plan.WorkingMemory(record.Header+size), plan.OutputMemory(record.Header+size)
}

func (r *reserved) forOutputs() int64 { return max(r.output, r.outputs, r.promised) }

func (r *reserved) total() int64 { return r.working + r.forOutputs() + r.others }

func (r *reservation) init(ctx context.Context, c *config) (total int64) {
	r.ctx, r.fixed, r.limit = ctx, c.fixedMemory(), c.MaxRecordSize
	r.first.setWidest(c.initialWidest())
	r.current.Store(&r.first)
	return r.fixed + r.first.total()
}

// change applies an edit, if the budget can cover the result. One that lowers the total never fails.
func (r *reservation) change(edit func(*reserved)) (total int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.current.Load()
	next := *old
	edit(&next)
	total = r.fixed + next.total()
	if next.total() != old.total() {
		if err := r.mem.SetReserve(r.ctx, total); err != nil {
			return total, err
		}
	}
	r.current.Store(&next)
	return total, nil
}

func (r *reservation) addOthers(n int64) error {
	_, err := r.change(func(next *reserved) { next.others += n })
	return err
}

func (r *reservation) addOutputs(n int64) error {
	if n == 0 {
		return nil
	}
	_, err := r.change(func(next *reserved) { next.outputs += n })
	return err
}

func (r *reservation) widest() int { return r.current.Load().widest }

// widen makes the reservation cover records of a size. If the budget cannot, it returns
// ErrRecordTooLarge and changes nothing.
func (r *reservation) widen(size int) error {
	switch {
	case size <= r.widest():
		return nil
	case r.limit > 0:
		return fmt.Errorf("%w: it has %d bytes, and MaxRecordSize is %d", ErrRecordTooLarge, size, r.limit)
	case size > MaxRecordSize:
		return fmt.Errorf("%w: it has %d bytes, and no record may have more than %d", ErrRecordTooLarge, size, MaxRecordSize)
	}
	total, err := r.change(func(next *reserved) { next.setWidest(max(size, next.widest)) })
	if errors.Is(err, memory.ErrOutOfMemory) {
		return fmt.Errorf("%w: it has %d bytes, and would need a budget of %d for this sorter", ErrRecordTooLarge, size, total)
	}
	return err
}
