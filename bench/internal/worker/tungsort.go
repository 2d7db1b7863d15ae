package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
	"github.com/tungsort/tungsort/memory"
)

// tungsortRecords divides the input among the writers, which is not timed: a database knows where its rows are.
func tungsortRecords(t job.Trial, in *data.Source) func(out *data.Tally) error {
	writers := t.Writers
	if writers == job.PerWorker {
		writers = t.Workers
	}
	parts := in.Divide(t.Data.N, max(writers, 1))
	return func(out *data.Tally) error {
		options, err := sorterOptions(t)
		if err != nil {
			return err
		}
		s, err := tungsort.New(context.Background(), options)
		if err != nil {
			return err
		}
		if writers == 0 {
			err = oneCaller(s, t, parts[0], out)
		} else {
			err = writersAndRanges(s, t, parts, out)
		}
		stats := s.Stats()
		err = errors.Join(err, s.Close())
		fmt.Printf("bytes spilled: %d\nmerge passes: %d\n", stats.BytesSpilled, stats.MergePasses) // as the command's --stats
		return err
	}
}

func tungsortBatches(t job.Trial, in *data.Source, out *data.Tally) (err error) {
	manager, err := memory.NewManager(memory.Options{Limit: t.Budget})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, manager.Close()) }()
	options := tungsort.Options{Manager: manager, TempDirs: []string{t.TempDir}}
	for left := t.Data.N; left > 0; left -= job.BatchSize {
		out.Restart()
		s, err := tungsort.New(context.Background(), options)
		if err != nil {
			return err
		}
		batch := data.Part{Source: in, N: min(left, job.BatchSize)}
		if err := errors.Join(oneCaller(s, t, batch, out), s.Close()); err != nil {
			return err
		}
	}
	return nil
}

// oneCaller adds the records and reads them back, all on this goroutine.
func oneCaller(s *tungsort.Sorter, t job.Trial, in data.Part, out *data.Tally) error {
	if err := addToSorter(s, t, in); err != nil {
		return err
	}
	it, err := s.Sorted()
	if err != nil {
		return err
	}
	return drain(it, t, out)
}

// drain tallies all that an iterator has.
func drain(it *tungsort.Iterator, t job.Trial, out *data.Tally) error {
	integers := t.Columns && t.Data.Size == 8 && !out.Thorough
	if integers && it.Next() {
		out.Add(it.Key(), nil)
		for it.Next() {
			out.AddInteger(it.Key())
		}
		return it.Err()
	}
	for it.Next() {
		out.Add(it.Key(), it.Value())
	}
	return it.Err()
}
