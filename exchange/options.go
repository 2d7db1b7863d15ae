package exchange

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/row"
	"github.com/tungsort/tungsort/scratch"
)

// Options configure an exchange or a join. The zero value works.
type Options struct {
	// MemoryLimit is a budget for all tasks together, in bytes. 0 means 64 MiB.
	// Beside Manager it is a cap, and 0 means none. Under a cap all the work is one task
	// of the manager's, as with Task.
	MemoryLimit int64
	// Manager is a shared budget.
	Manager *memory.Manager
	// Task is a task of a shared budget, in place of either. All the work is charged to
	// it, so it takes one share however many workers there are.
	Task *memory.Task
	// MaxRecordSize is the most that a row which moves may have. In a join, it is the
	// most for a row and its key together. It is under 1 GiB. With 0, only the budget
	// limits a row, and more is reserved when a wide one comes.
	MaxRecordSize int

	// Partitions is the number to make if the distribution does not say. 0 means 16.
	Partitions int
	// Workers is the most tasks that run at once. 0 means GOMAXPROCS. Fewer run if
	// memory is short.
	Workers int

	// TempDirs are where map outputs and spills go, in turn. None means os.TempDir.
	// They go in scratch files, which do not outlive the process.
	TempDirs []string
	// Scratch replaces TempDirs, for a quota or for storage of the caller's own.
	Scratch scratch.Space
	// Codec compresses map outputs and spills.
	Codec codec.Codec
}

const defaultPartitions = 16

func (o *Options) validate() error {
	switch {
	case o.Scratch != nil && len(o.TempDirs) > 0:
		return errors.New("set TempDirs or Scratch, not both")
	case o.MaxRecordSize < 0 || o.MaxRecordSize > extsorter.MaxRecordSize:
		return fmt.Errorf("MaxRecordSize is %d, and must be from 0 to %d", o.MaxRecordSize, extsorter.MaxRecordSize)
	case o.Partitions < 0:
		return fmt.Errorf("the number of Partitions is %d, and must not be negative", o.Partitions)
	case o.Workers < 0:
		return fmt.Errorf("the number of Workers is %d, and must not be negative", o.Workers)
	}
	_, err := o.Codec.MarshalText()
	return err
}

// resolve fills in the defaults. It leaves Task set if all the work is to be charged to one
// task, and otherwise Manager. The lease's task is for what outlasts a stage.
func (o *Options) resolve() (lease *memory.Lease, err error) {
	if err := o.validate(); err != nil {
		return nil, fmt.Errorf("exchange options: %w", err)
	}
	o.Partitions = cmp.Or(o.Partitions, defaultPartitions)
	o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	if o.Scratch == nil {
		if o.Scratch, err = scratch.New(scratch.Options{Dirs: o.TempDirs}); err != nil {
			return nil, err
		}
		o.TempDirs = nil
	}
	lease, err = memory.NewLease(memory.LeaseOptions{MemoryLimit: o.MemoryLimit, Manager: o.Manager, Task: o.Task, Name: "exchange"})
	if err != nil {
		return nil, fmt.Errorf("exchange options: %w", err)
	}
	if capped := o.Manager != nil && o.MemoryLimit > 0; capped || o.Task != nil {
		o.Manager, o.Task = nil, lease.Task
	} else {
		o.Manager = lease.Manager
	}
	o.MemoryLimit = 0
	return lease, nil
}

func (o *Options) checkSize(r row.Row) error {
	if size := len(r.Data()); size > o.MaxRecordSize && o.MaxRecordSize > 0 {
		return fmt.Errorf("%w: a row has %d bytes, and MaxRecordSize is %d", tungsort.ErrRecordTooLarge, size, o.MaxRecordSize)
	}
	return nil
}

// sorterOptions are for a task's sorter. It has one worker, since tasks are what
// keep the cores busy.
func (o *Options) sorterOptions(task *memory.Task) tungsort.Options {
	return tungsort.Options{Task: task, MaxRecordSize: o.MaxRecordSize, Scratch: o.Scratch, Codec: o.Codec, Workers: 1}
}
