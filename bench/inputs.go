package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

// dataVersion is in the name of every cached data set. Raise it when a generator changes.
const dataVersion = 1

// An input is a job's data set, ready for the contenders.
type input struct {
	path   string      // empty if contenders generate the records
	n      int         // records in it: the Go source tree may have fewer than were asked for
	loaded int64       // bytes of it that a contender holds in memory beside its budget
	lines  *data.Tally // for checking sorted lines
}

// prepareInput finds j's data set in dir, or generates it there.
func prepareInput(dir string, j job.Job) (input, error) {
	set := j.Data
	write := set.WriteLines
	switch {
	case j.Kind == job.Records && !set.Standard():
		write = set.WriteRecords
	case j.Kind != job.Lines:
		return input{n: set.N}, nil
	}
	name := fmt.Sprintf("v%d-%s-%dx%d", dataVersion, set.Keys, set.N, set.Size)
	if set.Text {
		name += "-text"
	}
	if set.Text || set.Keys == data.GoSource {
		name += "-" + runtime.Version()
	}
	in := input{path: filepath.Join(dir, name+"."+string(j.Kind))}

	// The count is written last, so it also says that the data set is whole.
	count, err := os.ReadFile(in.path + ".count")
	info, statErr := os.Stat(in.path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(statErr, fs.ErrNotExist) {
		if err := generate(in.path, write); err != nil {
			return in, err
		}
		return prepareInput(dir, j)
	}
	if err := errors.Join(err, statErr); err != nil {
		return in, err
	}
	if in.n, err = strconv.Atoi(string(count)); err != nil {
		return in, fmt.Errorf("%s.count: %w", in.path, err)
	}
	if j.Kind == job.Lines {
		in.lines, err = tallyFile(in.path, j) // which also brings it into the page cache
	} else {
		in.loaded = info.Size()
	}
	return in, err
}

func generate(path string, write func(io.Writer) (int, error)) error {
	fmt.Fprintln(os.Stderr, "generating", path)
	// Neither the collector nor the kernel's write-back is to be at work while a contender is timed.
	defer debug.FreeOSMemory()
	if err := os.RemoveAll(path + ".count"); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	n, err := write(file)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.WriteFile(path+".count", []byte(strconv.Itoa(n)), 0o666)
}

func tallyFile(path string, j job.Job) (*data.Tally, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	compare := bytes.Compare
	if j.ByCount {
		compare = data.CompareCounts
	}
	tally, err := data.TallyLines(file, compare)
	return tally, errors.Join(err, file.Close())
}
