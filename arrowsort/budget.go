package arrowsort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/memory"
)

const (
	defaultMemoryLimit = 64 << 20 // as for a tungsort.Sorter
	leastMemoryLimit   = 1 << 20
	// maxRowSize keeps the offsets of an output batch within 32 bits.
	maxRowSize = 1<<30 - 1
)

// A budget is the task that a sort runs in. The sorter is one consumer in it, and
// everything on the Arrow side is another.
type budget struct {
	*memory.Consumer
	task   *memory.Task
	lease  *memory.Lease
	share  int64 // what the sort could plan on when it began
	maxRow int

	largeRow sync.Mutex // held with the buffer for one, so that workers do not multiply it

	bundleMu sync.Mutex
	bundles  int64 // the sum of the writers' bundleMemory
}

// bundleShare says that all writers together may have a 16th of the budget for bundles. That
// is within the eighth that dictionaries leave.
const bundleShare = 16

// A bundleMemory is where a writer collects rows with equal keys. It can do without.
type bundleMemory struct {
	page  *memory.Page // or nil
	slots int          // how much of the page is for them
	heap  int64
}

func (m bundleMemory) size() int64 { return int64(len(m.page.Bytes())) + m.heap }

// borrow returns a bundleMemory of these sizes, or an empty one.
func (b *budget) borrow(slots, heap int) bundleMemory {
	b.bundleMu.Lock()
	defer b.bundleMu.Unlock()
	if slots == 0 || b.bundles+int64(slots+heap) > b.share/bundleShare || !b.TryAcquire(int64(heap)) {
		return bundleMemory{}
	}
	m := bundleMemory{heap: int64(heap)}
	m.page, _ = b.TryAllocatePage(slots) // An error will meet the next request that matters.
	if m.page == nil {
		b.Release(m.heap)
		return bundleMemory{}
	}
	m.slots = slots
	b.bundles += m.size()
	return m
}

func (b *budget) giveBack(m bundleMemory) {
	b.bundleMu.Lock()
	defer b.bundleMu.Unlock()
	b.bundles -= m.size()
	m.page.Free()
	b.Release(m.heap)
}

// heldBesideBundles returns what the Arrow side holds that it cannot do without.
func (b *budget) heldBesideBundles() int64 {
	b.bundleMu.Lock()
	defer b.bundleMu.Unlock()
	return b.Usage().Held - b.bundles
}

// openBudget joins or makes the task that the options name, and reserves some of it.
func openBudget(ctx context.Context, opts tungsort.Options, reserve int64) (_ *budget, err error) {
	name := cmp.Or(opts.Name, "sort")
	lease, err := memory.NewLease(memory.LeaseOptions{
		MemoryLimit: opts.MemoryLimit, Manager: opts.Manager, Task: opts.Task, Name: name, LeastLimit: leastMemoryLimit,
	})
	if err != nil {
		return nil, err
	}
	b := &budget{task: lease.Task, lease: lease, maxRow: maxRowSize}
	if limited := opts.MemoryLimit > 0 || opts.Manager == nil && opts.Task == nil; limited && opts.MaxRecordSize == 0 {
		// On its way out, a row takes three times its size in the merge, and as much in a decoder.
		b.maxRow = int(min(cmp.Or(opts.MemoryLimit, defaultMemoryLimit)/8, maxRowSize))
	}
	if b.Consumer, err = b.task.NewConsumer(ctx, memory.ConsumerOptions{Name: name + " batches", Reserve: reserve}); err != nil {
		return nil, errors.Join(err, b.close())
	}
	b.share = b.Share()
	return b, nil
}

// lend calls use with a buffer for one large row.
func (b *budget) lend(ctx context.Context, size int, use func(buf []byte) error) error {
	if size > b.maxRow {
		return fmt.Errorf("%w: a row takes %d bytes, and this budget allows %d", tungsort.ErrRecordTooLarge, size, b.maxRow)
	}
	b.largeRow.Lock()
	defer b.largeRow.Unlock()
	page, err := b.AllocatePage(ctx, size)
	if err != nil {
		return fmt.Errorf("a row of %d bytes: %w", size, err)
	}
	defer page.Free()
	return use(page.Bytes())
}

// close gives back all that was charged, and closes what was made for the sort.
func (b *budget) close() (err error) {
	if b.Consumer != nil {
		err = b.Close()
	}
	return errors.Join(err, b.lease.Close())
}
