package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/host"
	"github.com/tungsort/tungsort/bench/internal/job"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
	"github.com/tungsort/tungsort/shuffle"
)

// tungsortShuffle times one map task over the standard records, from a new budget
// to committed files, and then reads them back.
func tungsortShuffle(t job.Trial) (pass, error) {
	spec := shuffle.Spec{Maps: 1, Partitions: t.Partitions}
	badCodec := spec.Codec.UnmarshalText([]byte(cmp.Or(t.Codec, "none")))
	space, err := scratch.New(scratch.Options{Dirs: []string{t.TempDir}})
	return func(rehearsal bool) (elapsed timing, err error) {
		t := trialFor(t, rehearsal)
		stop := stopwatch()
		budget, err := memory.NewManager(memory.Options{Limit: t.Budget})
		if err != nil {
			return timing{}, err
		}
		defer func() { err = errors.Join(err, budget.Close()) }()
		manager, err := shuffle.NewManager(context.Background(), shuffle.Options{Dir: t.TempDir, Scratch: space})
		if err != nil {
			return timing{}, err
		}
		defer func() { err = errors.Join(err, manager.Close()) }()
		s, err := manager.Register(0, spec)
		if err != nil {
			return timing{}, err
		}
		task := budget.NewTask("map")
		err = mapTask(s, task, t)
		if err == nil && t.Available > 0 {
			err = host.Flush(t.TempDir)
		}
		elapsed = stop()
		return elapsed, errors.Join(err, checkShuffle(s, task, t), s.Remove())
	}, cmp.Or(badCodec, err)
}

func mapTask(s *shuffle.Shuffle, task *memory.Task, t job.Trial) (err error) {
	w, err := s.NewWriter(context.Background(), task, shuffle.WriterOptions{Workers: t.Workers})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	in := data.NewSource(nil)
	for range t.Data.N {
		key, _ := in.Next()
		row := key[:data.StandardSize] // a standard record's value follows its key
		if err := w.WriteRow(partitionOf(row, t.Partitions), row); err != nil {
			return err
		}
	}
	_, err = w.Commit()
	fmt.Println("bytes spilled:", w.Stats().BytesSpilled)
	return err
}

func partitionOf(row []byte, partitions int) int {
	return int(binary.BigEndian.Uint64(row) % uint64(partitions))
}

func checkShuffle(s *shuffle.Shuffle, task *memory.Task, t job.Trial) (err error) {
	r, err := s.NewReader(context.Background(), task, shuffle.ReaderOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	var in, out data.Tally
	for r.Next() {
		row := r.Value()
		if partitionOf(row, t.Partitions) != r.Partition() {
			return errors.New("wrong output: a record is in another's partition")
		}
		out.Add(row[:8], row[8:])
	}
	tallyInput(data.NewSource(nil), t.Data.N, &in)
	return cmp.Or(r.Err(), out.Holds(&in))
}
