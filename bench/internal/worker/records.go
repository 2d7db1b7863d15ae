package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
	"github.com/tungsort/tungsort/page"
)

// A recordFunc takes t.Data.N records from in and gives them to out. All of it is timed.
type recordFunc func(t job.Trial, in *data.Source, out *data.Tally) error

// A recordSetup looks at the input outside the timing, and returns the work that is timed.
type recordSetup func(t job.Trial, in *data.Source) func(out *data.Tally) error

// setup is the recordSetup of a function that needs none.
func (f recordFunc) setup(t job.Trial, in *data.Source) func(out *data.Tally) error {
	return func(out *data.Tally) error { return f(t, in, out) }
}

// sorting times f, whose output must be the input in order.
func sorting(f recordFunc) contender { return records(f.setup, (*data.Tally).Sorts) }

// moving times f, whose output must be the input in any order.
func moving(f recordFunc) contender { return records(f.setup, (*data.Tally).Holds) }

func records(setup recordSetup, check func(out, in *data.Tally) error) contender {
	return func(whole job.Trial) (pass, error) {
		file, err := load(whole.Input)
		source := func() *data.Source {
			if whole.Columns {
				return data.NewTable(file, whole.Data.Size).Source()
			}
			return data.NewSource(file)
		}
		return func(rehearsal bool) (timing, error) {
			t := trialFor(whole, rehearsal)
			out := data.Tally{Ranked: !t.Data.Keys.Numeric(), Thorough: rehearsal && !t.Fold, Folded: t.Fold}
			in := out
			work := setup(t, source())
			stop := stopwatch()
			if err := work(&out); err != nil {
				return timing{}, err
			}
			elapsed := stop()
			if t.Limit > 0 {
				return elapsed, checkTop(t, source(), &in, &out)
			}
			tallyInput(source(), t.Data.N, &in)
			return elapsed, check(&out, &in)
		}, err
	}
}

// checkTop checks a top N of distinct numeric keys: out has N records, and they are
// all of the input's up to its last key.
func checkTop(t job.Trial, source *data.Source, in, out *data.Tally) error {
	if want := min(t.Limit, t.Data.N); out.Count() != want {
		return fmt.Errorf("wrong output: %d records, not %d", out.Count(), want)
	}
	for range t.Data.N {
		if key, value := source.Next(); out.Reaches(key) {
			in.Add(key, value)
		}
	}
	return out.Sorts(in)
}

func tallyInput(in *data.Source, n int, tally *data.Tally) {
	for range n {
		tally.Add(in.Next())
	}
}

// load reads a data set into memory that the garbage collector does not pace itself by.
func load(path string) (framed []byte, err error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if framed, err = (page.Mmap{}).Map(int(info.Size())); err != nil {
		return nil, err
	}
	framed = framed[:info.Size()]
	_, err = io.ReadFull(file, framed)
	return framed, err
}

// framedSize returns the bytes that the whole data set takes as framed records.
func framedSize(t job.Trial) (int64, error) {
	if t.Input == "" {
		return int64(t.Data.N) * (data.FrameSize + data.StandardSize), nil
	}
	info, err := os.Stat(t.Input)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
