// Package setup opens an engine on the budget and directories that the
// front door's options name.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

const leastMemoryLimit = 1 << 20

// Options are an engine's, and the fields of tungsort.Options that it lacks.
type Options struct {
	extsorter.Options
	MemoryLimit int64
	Manager     *memory.Manager
	Task        *memory.Task
	TempDirs    []string
}

// lease joins or makes the task that the options name.
func (o *Options) lease() (*memory.Lease, error) {
	opts := memory.LeaseOptions{MemoryLimit: o.MemoryLimit, Manager: o.Manager, Task: o.Task, Name: cmp.Or(o.Name, "sort")}
	if o.MaxRecordSize <= extsorter.MaxRecordSize { // the sorter refuses a larger one, and says why
		opts.LeastLimit = max(leastMemoryLimit, o.LeastMemory())
	}
	return memory.NewLease(opts)
}

// New returns an empty sorter. Its Close closes the task and manager that were made for it.
func New(ctx context.Context, opts Options) (*extsorter.UnsafeExternalSorter, error) {
	return start(&opts, func(task *memory.Task) (*extsorter.UnsafeExternalSorter, error) {
		return extsorter.NewUnsafeExternalSorter(ctx, task, opts.Options)
	})
}

// Open is New for saved results.
func Open(ctx context.Context, opts Options, sections []*io.SectionReader) (*extsorter.Result, error) {
	return start(&opts, func(task *memory.Task) (*extsorter.Result, error) {
		return extsorter.Open(ctx, task, opts.Options, sections...)
	})
}

func start[T extsorter.UnsafeExternalSorter | extsorter.Result](o *Options, open func(*memory.Task) (*T, error)) (_ *T, err error) {
	if o.Scratch != nil && len(o.TempDirs) > 0 {
		return nil, errors.New("sorter options: set TempDirs or Scratch, not both")
	}
	if len(o.TempDirs) > 0 {
		if o.Scratch, err = scratch.New(scratch.Options{Dirs: o.TempDirs}); err != nil {
			return nil, err
		}
	}
	lease, err := o.lease()
	if err != nil {
		return nil, fmt.Errorf("sorter options: %w", err)
	}
	o.OnClose = lease.Close
	opened, err := open(lease.Task)
	if err != nil {
		return nil, errors.Join(err, lease.Close())
	}
	return opened, nil
}
