// Lineitem sorts a table shaped like TPC-H's lineitem, with arrowsort, DuckDB
// and Polars, checks the outputs, and prints the times as Markdown tables. It has three jobs.
//
// In "sort" and "top", each starts with the table in memory, and produces every column of
// all rows, or of the first 100, in order. The peers have no memory limit, and time
// themselves. In "parquet", the sortparquet example and DuckDB sort one file into another.
//
// All take turns, one sort each, so that a change in the machine's speed meets them alike.
//
// Both peers are on conda-forge, as duckdb-cli and polars.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/arrowsort"
	"github.com/tungsort/tungsort/memory"
)

type config struct {
	rows, rounds, workers int
	smallMiB              int64
	duckdb, python, jobs  string
	key                   string
}

// topRows is the limit of the job "top".
const topRows = 100

// A bench is what the jobs share.
type bench struct {
	config
	table []arrow.RecordBatch
	dir   string  // has the table as lineitem.parquet, if there are peers
	empty summary // of no rows, for the key

	peers        []*peer // that have been started
	polars, duck *peer
}

// An entry is one way to do a job, and a line of its table.
type entry struct {
	name     string
	run      func() (time.Duration, error)
	times    []time.Duration
	resident int64 // the most that it rose, or 0 if that is unknown
}

func main() {
	log.SetFlags(0)
	var c config
	flag.IntVar(&c.rows, "rows", 6_000_000, "rows in the table")
	flag.IntVar(&c.rounds, "rounds", 5, "timed sorts of each kind")
	flag.IntVar(&c.workers, "workers", runtime.GOMAXPROCS(0), "workers, and DuckDB's threads")
	flag.Int64Var(&c.smallMiB, "mib", 128, "the budget of the sort that spills, in MiB")
	flag.StringVar(&c.duckdb, "duckdb", "duckdb", "DuckDB's command, or nothing to leave it out")
	flag.StringVar(&c.python, "python", "python3", "a Python that has Polars, or nothing to leave it out")
	flag.StringVar(&c.jobs, "jobs", "sort,top,parquet", "the jobs to run")
	flag.StringVar(&c.key, "key", "l_shipdate", "the column to sort by, of dates or integers")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file, in which the tag \"sort\" marks the timed sorts")
	flag.Parse()
	if c.rows < 1 || c.rounds < 1 || c.workers < 1 || c.smallMiB < 1 {
		log.Fatal("-rows, -rounds, -workers and -mib must be positive")
	}
	if *profile != "" {
		f, err := os.Create(*profile)
		if err == nil {
			err = pprof.StartCPUProfile(f)
		}
		if err != nil {
			log.Fatal(err)
		}
		defer pprof.StopCPUProfile()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, c, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c config, w io.Writer) (err error) {
	b := &bench{config: c}
	if b.empty.key, err = keyColumn(c.key); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "lineitem"); err != nil {
		return err
	}
	defer func() {
		for _, p := range b.peers {
			err = errors.Join(err, p.close())
		}
		err = errors.Join(err, os.RemoveAll(b.dir))
	}()
	b.table = generate(c.rows)
	if c.duckdb != "" || c.python != "" {
		if err := writeParquet(filepath.Join(b.dir, "lineitem.parquet"), b.table); err != nil {
			return err
		}
	}
	jobs := map[string]func(context.Context, io.Writer) error{"sort": b.sortJob, "top": b.topJob, "parquet": b.parquetJob}
	fmt.Fprintf(w, "%d rows by %s, %d workers, the median of %d sorts.\n", c.rows, c.key, c.workers, c.rounds)
	for name := range strings.SplitSeq(c.jobs, ",") {
		if jobs[name] == nil {
			return fmt.Errorf("there is no job %q", name)
		}
		if err := jobs[name](ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// race runs the entries in turns, and prints their times.
func (b *bench) race(w io.Writer, job string, entries []*entry) error {
	for range b.rounds {
		for _, e := range entries {
			elapsed, err := e.run()
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			e.times = append(e.times, elapsed)
		}
	}
	report(w, job, entries)
	return nil
}

func (b *bench) sortJob(ctx context.Context, w io.Writer) (err error) {
	input, output := b.empty, b.empty
	for _, batch := range b.table {
		input.add(batch)
	}
	ample := max(400*int64(b.rows), 256<<20)
	// A manager keeps its pages from one sort to the next, as the peers' allocators may.
	manager, err := memory.NewManager(memory.Options{Limit: ample})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, manager.Close()) }()
	var entries []*entry
	for _, budget := range []struct {
		name string
		opts tungsort.Options
	}{
		{"in memory, on a lasting Manager", tungsort.Options{Manager: manager}},
		{"in memory", tungsort.Options{MemoryLimit: ample}},
		{fmt.Sprintf("at %d MiB", b.smallMiB), tungsort.Options{MemoryLimit: b.smallMiB << 20}},
	} {
		e := b.arrowsortEntry(ctx, "arrowsort, "+budget.name, budget.opts, b.rows)
		output = b.empty
		e.resident, err = residentGrowth(func() error { return b.sortTable(ctx, budget.opts, output.add) }) // This warms up too.
		if err := errors.Join(err, output.check(&input)); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		entries = append(entries, e)
	}
	peers, err := b.peerEntries(ctx, 0, &output)
	if err != nil {
		return err
	}
	return b.race(w, "sort", append(entries, peers...))
}

func (b *bench) topJob(ctx context.Context, w io.Writer) error {
	want, output, rows := b.empty, b.empty, min(topRows, b.rows)
	err := b.sortTable(ctx, tungsort.Options{}, func(batch arrow.RecordBatch) {
		if missing := int64(rows) - int64(want.rows); missing > 0 {
			first := batch.NewSlice(0, min(missing, batch.NumRows()))
			want.add(first)
			first.Release()
		}
	})
	opts := tungsort.Options{Limit: topRows}
	e := b.arrowsortEntry(ctx, fmt.Sprint("arrowsort, top ", topRows), opts, rows)
	if err := errors.Join(err, b.sortTable(ctx, opts, output.add), output.check(&want)); err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	peers, err := b.peerEntries(ctx, topRows, &output)
	if err != nil {
		return err
	}
	return b.race(w, "top", append([]*entry{e}, peers...))
}

// peerEntries returns the peers' ways to sort with a limit, or with none if it is 0.
func (b *bench) peerEntries(ctx context.Context, limit int, want *summary) (all []*entry, err error) {
	for _, p := range []struct {
		command string
		running *peer
		start   func(context.Context) error
		entries func(int, *summary) ([]*entry, error)
	}{{b.python, b.polars, b.startPolars, b.polarsEntries}, {b.duckdb, b.duck, b.startDuckDB, b.duckDBEntries}} {
		if p.command == "" {
			continue
		}
		if p.running == nil {
			if err := p.start(ctx); err != nil {
				return nil, err
			}
		}
		entries, err := p.entries(limit, want)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// arrowsortEntry returns an entry whose sorts must each give so many rows.
func (b *bench) arrowsortEntry(ctx context.Context, name string, opts tungsort.Options, want int) *entry {
	e := &entry{name: name}
	e.run = func() (elapsed time.Duration, err error) {
		rows := 0
		grew, err := residentGrowth(func() (err error) {
			start := time.Now()
			pprof.Do(ctx, pprof.Labels("sort", name), func(ctx context.Context) {
				err = b.sortTable(ctx, opts, func(batch arrow.RecordBatch) { rows += int(batch.NumRows()) })
			})
			elapsed = time.Since(start)
			return err
		})
		if err == nil && rows != want {
			err = fmt.Errorf("%d rows came out, and not %d", rows, want)
		}
		e.resident = max(e.resident, grew)
		return elapsed, err
	}
	return e
}

func (b *bench) sortTable(ctx context.Context, opts tungsort.Options, visit func(arrow.RecordBatch)) error {
	in, err := array.NewRecordReader(schema, b.table)
	if err != nil {
		return err
	}
	defer in.Release()
	opts.Workers = b.workers
	out, err := arrowsort.Sort(ctx, in, []arrowsort.Key{{Column: b.key}}, opts)
	if err != nil {
		return err
	}
	defer out.Release()
	for out.Next() {
		visit(out.RecordBatch())
	}
	return out.Err()
}

func report(w io.Writer, job string, entries []*entry) {
	median := func(r *entry) float64 { return slices.Sorted(slices.Values(r.times))[len(r.times)/2].Seconds() }
	fmt.Fprintf(w, "\n| Job: %s | Seconds | Least to most | Against the first | Peak resident beyond the table |\n|---|--:|--:|--:|--:|\n", job)
	for _, r := range entries {
		resident := ""
		if r.resident > 0 {
			resident = fmt.Sprintf("%d MiB", r.resident>>20)
		}
		fmt.Fprintf(w, "| %s | %.3f | %.3f to %.3f | %.2f | %s |\n", r.name, median(r),
			slices.Min(r.times).Seconds(), slices.Max(r.times).Seconds(), median(r)/median(entries[0]), resident)
	}
}
