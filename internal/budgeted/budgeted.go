// Package budgeted opens an external sorter on the budget and directories that the
// front door's options name.
package budgeted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

const (
	defaultMemoryLimit = 64 << 20
	leastMemoryLimit   = 1 << 20
)

// Options are a sorter's, and the fields of tungsort.Options that it lacks.
type Options struct {
	Sorter      extsorter.Options
	MemoryLimit int64
	Manager     *memory.Manager
	Task        *memory.Task
	TempDirs    []string
}

// LeastMemory returns what the sorter reserves.
func (o Options) LeastMemory() int64 { return o.sorterOptions().LeastMemory() }

func (o *Options) shared() bool { return o.Manager != nil || o.Task != nil }

func (o *Options) memoryLimit() int64 { return cmp.Or(o.MemoryLimit, defaultMemoryLimit) }

func (o *Options) sorterOptions() extsorter.Options {
	opts := o.Sorter
	if opts.MaxRecordSize == 0 && !o.shared() {
		opts.MaxRecordSize = int(min(o.memoryLimit()/4, record.MaxSize))
	}
	return opts
}

func (o *Options) validate() error {
	switch {
	case o.Manager != nil && o.Task != nil, o.shared() && o.MemoryLimit != 0:
		return errors.New("set at most one of MemoryLimit, Manager and Task")
	case o.Sorter.Scratch != nil && len(o.TempDirs) > 0:
		return errors.New("set TempDirs or Scratch, not both")
	case o.MemoryLimit < 0:
		return fmt.Errorf("MemoryLimit is %d, and must not be negative", o.MemoryLimit)
	case !o.shared() && o.Sorter.MaxRecordSize <= record.MaxSize && !o.fits(o.memoryLimit()):
		return fmt.Errorf("%w: MemoryLimit is %d, and these options need at least %d",
			memory.ErrOutOfMemory, o.memoryLimit(), o.leastLimit())
	}
	return nil
}

// fits reports whether a budget of the sorter's own would do.
func (o Options) fits(limit int64) bool {
	o.MemoryLimit = limit
	return limit >= max(leastMemoryLimit, o.LeastMemory())
}

// leastLimit returns the least whole number of KiB above the limit that would do.
// The default MaxRecordSize follows the limit, so it has to search.
func (o *Options) leastLimit() int64 {
	from := o.memoryLimit()>>10 + 1
	return (from + int64(sort.Search(1<<23, func(i int) bool { return o.fits((from + int64(i)) << 10) }))) << 10
}

// A Sorter is an external sorter, with the task and manager that were made for it.
type Sorter struct {
	*extsorter.UnsafeExternalSorter
	task    *memory.Task
	manager *memory.Manager
}

// New returns an empty sorter.
func New(ctx context.Context, opts Options) (s Sorter, err error) {
	if err := opts.validate(); err != nil {
		return s, fmt.Errorf("sorter options: %w", err)
	}
	if len(opts.TempDirs) > 0 {
		if opts.Sorter.Scratch, err = scratch.New(scratch.Options{Dirs: opts.TempDirs}); err != nil {
			return s, err
		}
	}
	if !opts.shared() {
		if s.manager, err = memory.NewManager(memory.Options{Limit: opts.memoryLimit()}); err != nil {
			return s, err
		}
	}
	if opts.Task == nil {
		s.task = cmp.Or(opts.Manager, s.manager).NewTask(cmp.Or(opts.Sorter.Name, "sort"))
	}
	s.UnsafeExternalSorter, err = extsorter.NewUnsafeExternalSorter(ctx, cmp.Or(opts.Task, s.task), opts.sorterOptions())
	if err != nil {
		return s, errors.Join(err, s.closeBudget())
	}
	return s, nil
}

// Close closes the sorter, and what was made for it. It is safe to call twice.
func (s *Sorter) Close() error { return errors.Join(s.UnsafeExternalSorter.Close(), s.closeBudget()) }

func (s *Sorter) closeBudget() (err error) {
	if s.task != nil {
		err = s.task.Close()
	}
	if s.manager != nil {
		err = errors.Join(err, s.manager.Close())
	}
	return err
}
