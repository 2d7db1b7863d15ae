// Package pressure is the memory-pressure benchmark: its workload, its table
// and its plot.
package pressure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/resident"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

// A Cell is one point of the sweep: sorters that share a budget and the data.
type Cell struct {
	Budget   int64       `json:"budget_bytes"`
	Sorters  int         `json:"sorters"`
	Bytes    int64       `json:"data_bytes"`
	Keys     string      `json:"keys"` // one of Shapes
	Codec    codec.Codec `json:"codec"`
	Workers  int         `json:"workers"` // over all sorters
	TempDirs []string    `json:"temp_dirs,omitempty"`

	Cap          int    `json:"cap_percent,omitempty"`              // of the budget, over all sorters; 0 is none
	ScratchSpeed int64  `json:"scratch_bytes_per_second,omitempty"` // 0 is the disk's own
	Crowd        *Crowd `json:"crowd,omitempty"`
}

// A Result is what a Cell measured.
type Result struct {
	Cell
	Skipped      string  `json:"skipped,omitempty"` // why the sorters did not fit
	Records      int64   `json:"records"`
	Seconds      float64 `json:"seconds"`
	Throughput   float64 `json:"bytes_per_second"`
	Runs         int     `json:"runs"`         // of all sorters
	MergePasses  int     `json:"merge_passes"` // of the sorter that took most
	BytesSpilled int64   `json:"bytes_spilled"`
	PeakCharged  int64   `json:"peak_charged_bytes"`
	PeakResident int64   `json:"peak_resident_bytes"`
	GCCycles     uint32  `json:"gc_cycles"`

	Small *CrowdResult `json:"small_queries,omitempty"` // nil with no crowd
}

// Validate names a value that the cell cannot run with.
func (c Cell) Validate() error {
	switch {
	case c.Budget < 1:
		return errors.New("a budget cannot be 0")
	case c.Sorters < 1:
		return fmt.Errorf("the number of sorters is %d; it must be at least 1", c.Sorters)
	case c.Bytes/recordSize < int64(c.Sorters):
		return fmt.Errorf("a size of %d bytes is less than one %d-byte record for each of %d sorters", c.Bytes, recordSize, c.Sorters)
	case findShape(c.Keys) == nil:
		return fmt.Errorf("key shape %q is not one of %s", c.Keys, strings.Join(Shapes(), ", "))
	case c.Cap < 0 || c.Cap > 100:
		return fmt.Errorf("the cap is %d; it must be a percentage from 1 to 100, or 0 for none", c.Cap)
	case c.Crowd != nil:
		return c.Crowd.validate()
	}
	return nil
}

// Run runs the cell. Its resident memory and GC cycles are the whole process's,
// which should therefore do nothing else.
func (c Cell) Run(ctx context.Context) (result Result, err error) {
	result.Cell = c
	if err := c.Validate(); err != nil {
		return result, err
	}
	opts, err := c.sorterOptions(ctx)
	if err != nil {
		return result, err
	}
	if least := c.leastBudget(opts); least > c.Budget {
		result.Skipped = fmt.Sprintf("needs a budget of %d KiB", (least+1023)>>10)
		return result, nil
	}
	manager, err := memory.NewManager(memory.Options{Limit: c.Budget})
	if err != nil {
		return result, err
	}
	var sorters []query
	defer func() {
		for _, s := range sorters {
			err = cmp.Or(err, s.close())
		}
		err = cmp.Or(err, manager.Close())
	}()

	start := time.Now()
	large := memory.TaskOptions{Name: "large", Reserve: opts.LeastMemory()}
	if c.Cap > 0 {
		large.Limit = max(c.Budget/100*int64(c.Cap)/int64(c.Sorters), large.Reserve)
	}
	for range c.Sorters {
		s, err := admitQuery(ctx, manager, large, opts)
		if err != nil {
			return result, err
		}
		sorters = append(sorters, s)
	}
	var crowd sync.WaitGroup
	var crowdErr error
	sorted := make(chan struct{})
	if c.Crowd != nil {
		small := &crowdRun{Crowd: *c.Crowd, manager: manager, opts: opts, shape: findShape(c.Keys)}
		small.opts.Workers = 1
		crowd.Go(func() { result.Small, crowdErr = small.run(ctx, sorted) })
	}
	err = result.sortAll(sorters)
	result.Seconds = max(time.Since(start), time.Nanosecond).Seconds()
	close(sorted)
	crowd.Wait()
	if err := cmp.Or(err, crowdErr); err != nil {
		return result, err
	}
	result.Throughput = float64(result.Records*recordSize) / result.Seconds
	result.PeakCharged = manager.Snapshot().Peak

	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	result.GCCycles = heap.NumGC
	result.PeakResident, err = resident.Peak()
	return result, err
}

// sorterOptions are for one of the cell's sorters, and name no budget.
func (c Cell) sorterOptions(ctx context.Context) (tungsort.Options, error) {
	disk, err := scratch.New(scratch.Options{Dirs: c.TempDirs})
	if err != nil {
		return tungsort.Options{}, err
	}
	opts := tungsort.Options{MaxRecordSize: recordSize, Scratch: disk, Workers: max(1, c.Workers/c.Sorters), Codec: c.Codec}
	if c.ScratchSpeed > 0 {
		opts.Scratch = newSlowSpace(ctx, disk, c.ScratchSpeed)
	}
	return opts, nil
}

// leastBudget covers the sorters' reservations, and one small query beside them.
func (c Cell) leastBudget(opts tungsort.Options) int64 {
	least := opts.LeastMemory() * int64(c.Sorters)
	if c.Crowd != nil {
		least += c.Crowd.reserve(opts)
	}
	return least
}

// A query is a sorter in an admitted task of its own.
type query struct {
	*tungsort.Sorter
	task *memory.Task
}

func admitQuery(ctx context.Context, m *memory.Manager, task memory.TaskOptions, opts tungsort.Options) (q query, err error) {
	if q.task, err = m.Admit(ctx, task); err != nil {
		return query{}, err
	}
	opts.Task = q.task
	if q.Sorter, err = tungsort.New(ctx, opts); err != nil {
		return query{}, errors.Join(err, q.task.Close())
	}
	return q, nil
}

func (q query) close() error { return errors.Join(q.Close(), q.task.Close()) }

// sortAll runs each sorter on a goroutine of its own, and adds up their figures.
func (r *Result) sortAll(sorters []query) error {
	errs, stats := make([]error, len(sorters)), make([]tungsort.Stats, len(sorters))
	var wg sync.WaitGroup
	for i, s := range sorters {
		w := workload{shape: findShape(r.Keys), seed: uint64(i), records: r.Bytes / recordSize / int64(len(sorters))}
		wg.Go(func() {
			err := w.sort(s.Sorter)
			stats[i] = s.Stats()
			errs[i] = cmp.Or(err, s.close())
		})
	}
	wg.Wait()
	for _, s := range stats {
		r.Records += s.Records
		r.Runs += s.Runs
		r.MergePasses = max(r.MergePasses, s.MergePasses)
		r.BytesSpilled += s.BytesSpilled
	}
	return cmp.Or(errs...)
}
