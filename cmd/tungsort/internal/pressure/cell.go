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
	manager, err := memory.NewManager(memory.Options{Limit: c.Budget})
	if err != nil {
		return result, err
	}
	var sorters []*tungsort.Sorter
	defer func() {
		for _, s := range sorters {
			err = cmp.Or(err, s.Close())
		}
		err = cmp.Or(err, manager.Close())
	}()

	start := time.Now()
	opts := tungsort.Options{
		Manager:       manager,
		MaxRecordSize: recordSize,
		TempDirs:      c.TempDirs,
		Workers:       max(1, c.Workers/c.Sorters),
		Codec:         c.Codec,
	}
	if least := opts.LeastMemory() * int64(c.Sorters); least > c.Budget {
		result.Skipped = fmt.Sprintf("needs a budget of %d KiB", (least+1023)>>10)
		return result, nil
	}
	for range c.Sorters {
		s, err := tungsort.New(ctx, opts)
		if err != nil {
			return result, err
		}
		sorters = append(sorters, s)
	}
	if err := result.sortAll(sorters); err != nil {
		return result, err
	}
	result.Seconds = max(time.Since(start), time.Nanosecond).Seconds()
	result.Throughput = float64(result.Records*recordSize) / result.Seconds
	result.PeakCharged = manager.Snapshot().Peak

	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	result.GCCycles = heap.NumGC
	result.PeakResident, err = resident.Peak()
	return result, err
}

// sortAll runs each sorter on a goroutine of its own, and adds up their figures.
func (r *Result) sortAll(sorters []*tungsort.Sorter) error {
	errs, stats := make([]error, len(sorters)), make([]tungsort.Stats, len(sorters))
	var wg sync.WaitGroup
	for i, s := range sorters {
		w := workload{shape: findShape(r.Keys), seed: uint64(i), records: r.Bytes / recordSize / int64(len(sorters))}
		wg.Go(func() {
			err := w.sort(s)
			stats[i] = s.Stats()
			errs[i] = cmp.Or(err, s.Close())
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
