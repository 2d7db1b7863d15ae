package row

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

// defaultMemoryLimit is what a zero MemoryLimit means to the front door.
const defaultMemoryLimit = 64 << 20

// sorterOptions reads the front door's options, which has no way to take a prefix.
func sorterOptions(o tungsort.Options) (opts extsorter.Options, err error) {
	shared, limit := o.Manager != nil || o.Task != nil, cmp.Or(o.MemoryLimit, defaultMemoryLimit)
	switch {
	case o.Descending || o.Compare != nil || o.Combine != nil:
		return opts, errors.New("rows go by their sort orders: do not set Descending, Compare or Combine")
	case o.Manager != nil && o.Task != nil, shared && o.MemoryLimit != 0:
		return opts, errors.New("set at most one of MemoryLimit, Manager and Task")
	case o.Scratch != nil && len(o.TempDirs) > 0:
		return opts, errors.New("set TempDirs or Scratch, not both")
	case o.MemoryLimit < 0:
		return opts, fmt.Errorf("MemoryLimit is %d, and must not be negative", o.MemoryLimit)
	}
	opts = extsorter.Options{
		MaxRecordSize: o.MaxRecordSize, Scratch: o.Scratch, Codec: o.Codec, Workers: o.Workers,
		Unique: o.Unique, Limit: o.Limit,
	}
	if o.MaxRecordSize == 0 && !shared {
		opts.MaxRecordSize = int(min(limit/4, record.MaxSize))
	}
	if len(o.TempDirs) > 0 {
		opts.Scratch, err = scratch.New(scratch.Options{Dirs: o.TempDirs})
	}
	return opts, err
}

// A budget is the task and the manager that a sorter made for itself, if it did.
type budget struct {
	task    *memory.Task
	manager *memory.Manager
}

// open returns the task that the options put a sorter in.
func (b *budget) open(o tungsort.Options) (_ *memory.Task, err error) {
	if o.Task != nil {
		return o.Task, nil
	}
	if o.Manager == nil {
		if b.manager, err = memory.NewManager(memory.Options{Limit: cmp.Or(o.MemoryLimit, defaultMemoryLimit)}); err != nil {
			return nil, err
		}
	}
	b.task = cmp.Or(o.Manager, b.manager).NewTask("row sort")
	return b.task, nil
}

func (b *budget) close() (err error) {
	if b.task != nil {
		err = b.task.Close()
	}
	if b.manager != nil {
		err = errors.Join(err, b.manager.Close())
	}
	return err
}
