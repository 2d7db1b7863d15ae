// Package linesort sorts, merges and checks files of lines within one budget.
package linesort

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/bits"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/keys"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

const (
	leastBudget = 1 << 20
	lineShare   = 5 // a line may take this fraction of the budget

	// A block is about a 64th of the budget. The largest still fits a core's
	// cache, where a line is read from right after the kernel put it there.
	leastBlock, mostBlock = 16 << 10, 256 << 10
)

// Options describe a Job.
type Options struct {
	Inputs     []string // file names; "-" is Stdin
	Stdin      io.Reader
	Terminator byte
	Order      *keys.Order
	Unique     bool  // of equal lines, keep the first
	Header     int64 // lines at the start of the input that stay on top

	Budget  int64 // raised if it is too small to work in
	Workers int   // at least 1
	Codec   codec.Codec
	Scratch scratch.Space

	// Progress, if set, is written a copy of every byte that is read.
	Progress io.Writer
}

// Stats say what a Job did.
type Stats struct {
	tungsort.Stats
	Budget int64
}

// A Job is one sort, merge or check. Its buffers and its sorter are consumers
// of one task, so the sorter has whatever the buffers do not need just then.
// It is for one goroutine.
type Job struct {
	opts    Options
	format  lines.Format
	manager *memory.Manager
	task    *memory.Task
	buffers *memory.Consumer
	budget  int64
	ceiling int64 // the budget that the longest line needs, if that is more
	stats   tungsort.Stats
}

// New returns a job, which the caller must close.
func New(ctx context.Context, opts Options) (*Job, error) {
	asked := max(opts.Budget, leastBudget)
	j := &Job{opts: opts, format: lines.Format{
		Terminator: opts.Terminator,
		Block:      1 << (bits.Len64(uint64(min(max(asked/64, leastBlock), mostBlock))) - 1),
		MaxLine:    int(min(asked/lineShare, lines.MaxLength)),
	}}
	j.format.Allocate = func(size int) (*memory.Page, error) { return j.allocate(ctx, size) }

	// The reservation lets the output be written whatever the sorter holds.
	reserve := int64((lines.WriterBlocks + 1) * j.format.Block)
	least := j.sorterOptions(j.format.MaxLine).LeastMemory() + reserve
	j.budget = max(asked, least)
	j.ceiling = least + lines.PeakGrowth(j.format.MaxLine)

	var err error
	if j.manager, err = memory.NewManager(memory.Options{Limit: j.budget}); err != nil {
		return nil, err
	}
	j.task = j.manager.NewTask("sort")
	j.buffers, err = j.task.NewConsumer(ctx, memory.ConsumerOptions{Name: "line buffers", Reserve: reserve})
	if err != nil {
		return nil, errors.Join(err, j.task.Close(), j.manager.Close())
	}
	return j, nil
}

func (j *Job) sorterOptions(maxRecord int) tungsort.Options {
	return tungsort.Options{
		Task:          j.task,
		MaxRecordSize: maxRecord,
		Scratch:       j.opts.Scratch,
		Workers:       j.opts.Workers,
		Codec:         j.opts.Codec,
		Unique:        j.opts.Unique,
	}
}

// allocate takes a page for a buffer. A budget of a few MiB cannot hold both a
// sorter and a line of a fifth of it, and is raised when such a line comes.
func (j *Job) allocate(ctx context.Context, size int) (*memory.Page, error) {
	page, err := j.buffers.AllocatePage(ctx, size)
	if !errors.Is(err, memory.ErrOutOfMemory) || j.budget >= j.ceiling {
		return page, err
	}
	j.budget = j.ceiling
	if err := j.manager.SetLimit(ctx, j.budget); err != nil {
		return nil, err
	}
	return j.buffers.AllocatePage(ctx, size)
}

// Stats returns the job's figures so far.
func (j *Job) Stats() Stats {
	stats := Stats{Stats: j.stats, Budget: j.budget}
	stats.PeakMemory = j.manager.Snapshot().Peak
	return stats
}

// Close frees the job's memory.
func (j *Job) Close() error {
	return errors.Join(j.buffers.Close(), j.task.Close(), j.manager.Close())
}

// writeLines gives write a writer to sink, and flushes it afterwards.
func (j *Job) writeLines(sink io.Writer, write func(*lines.Writer) error) error {
	w, err := j.format.NewWriter(sink, j.opts.Workers > 1)
	if err != nil {
		return err
	}
	return cmp.Or(write(w), w.Close())
}
