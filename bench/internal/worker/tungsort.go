package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
	"github.com/tungsort/tungsort/memory"
)

func tungsortRecords(t job.Trial, in *data.Source, out *data.Tally) error {
	options := tungsort.Options{MemoryLimit: t.Budget, TempDirs: []string{t.TempDir}, Workers: t.Workers}
	if err := options.Codec.UnmarshalText([]byte(cmp.Or(t.Codec, "none"))); err != nil {
		return err
	}
	return frontDoor(options, t.Data.N, in, out)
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
		if err := frontDoor(options, min(left, job.BatchSize), in, out); err != nil {
			return err
		}
	}
	return nil
}

// frontDoor sorts n records, from New to Close.
func frontDoor(options tungsort.Options, n int, in *data.Source, out *data.Tally) (err error) {
	s, err := tungsort.New(context.Background(), options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	for range n {
		if err := s.Add(in.Next()); err != nil {
			return err
		}
	}
	it, err := s.Sorted()
	if err != nil {
		return err
	}
	for it.Next() {
		out.Add(it.Key(), it.Value())
	}
	return it.Err()
}
