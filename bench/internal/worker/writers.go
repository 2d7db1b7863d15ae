package main

import (
	"errors"
	"sync"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

// writersAndRanges adds each part through a writer of its own, and then reads as many
// ranges side by side, or fewer if Split says so.
func writersAndRanges(s *tungsort.Sorter, t job.Trial, parts []data.Part, out *data.Tally) (err error) {
	err = sideBySide(len(parts), func(i int) error {
		w, err := s.NewWriter()
		if err != nil {
			return err
		}
		return errors.Join(addToWriter(w, t, parts[i]), w.Close())
	})
	if err != nil {
		return err
	}
	result, err := s.Finish()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, result.Close()) }()
	ranges, err := result.Split(len(parts))
	if err != nil {
		return err
	}
	tallies := make([]data.Tally, len(ranges))
	err = sideBySide(len(ranges), func(i int) error {
		it, err := result.Read(ranges[i])
		if err != nil {
			return err
		}
		tally := *out // a copy: neighbours in tallies share cache lines
		err = drain(it, t, &tally)
		tallies[i] = tally
		return err
	})
	for i := range tallies {
		out.Append(&tallies[i])
	}
	return err
}

// sideBySide calls f with each number below n, on a goroutine for each.
func sideBySide(n int, f func(i int) error) error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = f(i) })
	}
	group.Wait()
	return errors.Join(errs...)
}
