package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
)

// dataVersion is in the name of every cached data set. Raise it when a generator changes.
const dataVersion = 1

// An input is a job's data set, ready for the contenders.
type input struct {
	path   string // empty if contenders generate the records
	n      int    // records in it: the Go source tree may have fewer than were asked for
	loaded int64  // bytes of it that a contender holds in memory beside its budget
	bytes  int64  // of its keys and values, or of its lines
}

// loadedBy returns the bytes of the input that are not counted in a program's resident memory.
func (in input) loadedBy(program string) int64 {
	if program == "duckdb-engine" {
		return 0 // it makes a table of its own
	}
	return in.loaded
}

// generateAll makes sure that dir has the data set of every case.
func generateAll(ctx context.Context, dir string, cases []benchCase) error {
	for _, c := range cases {
		if _, err := prepareInput(dir, c.Job); err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// prepareInput finds j's data set in dir, or generates it there.
func prepareInput(dir string, j job.Job) (input, error) {
	set := j.Data
	write, extension := set.WriteLines, string(j.Kind)
	switch {
	case j.Kind == job.Pipeline:
		return prepareScript(dir, j)
	case j.Columns:
		write, extension = set.WriteColumns, "columns"
	case j.Kind == job.Records && !set.Standard():
		write = set.WriteRecords
	case j.Kind != job.Lines:
		return input{n: set.N, bytes: int64(set.N) * int64(set.Size)}, nil
	}
	name := fmt.Sprintf("v%d-%s-%dx%d", dataVersion, set.Keys, set.N, set.Size)
	if set.Text {
		name += "-text"
	}
	if set.FromGoTree() {
		name += "-" + runtime.Version()
	}
	in := input{path: filepath.Join(dir, name+"."+extension)}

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
	in.bytes = info.Size()
	if j.Kind == job.Records {
		in.loaded = info.Size()
		if !j.Columns {
			in.bytes -= int64(in.n) * data.FrameSize
		}
	}
	return in, nil
}

func generate(path string, write func(io.Writer) (int, error)) error {
	fmt.Fprintln(os.Stderr, "generating", path)
	// Neither the collector nor the kernel's write-back is to be at work while a contender is timed.
	defer debug.FreeOSMemory()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.RemoveAll(path+".count")); err != nil {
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

// A lineChecker checks files against one input's lines.
type lineChecker struct {
	keys   data.Keys
	input  *data.Tally
	sorted map[uint64]bool // hashes of the files that were found to be the input in order
}

// newLineChecker reads the input, which also brings it into the page cache if there is room.
func newLineChecker(path string, keys data.Keys) (*lineChecker, error) {
	c := &lineChecker{keys: keys, sorted: map[uint64]bool{}}
	var err error
	c.input, err = c.tally(path)
	return c, err
}

// checkSorted returns an error unless the file has the input's lines in order. Most
// outputs are the same bytes as an earlier one, and hashing a file is the quicker test.
func (c *lineChecker) checkSorted(path string) error {
	hash, err := hashFile(path)
	if err != nil || c.sorted[hash] {
		return err
	}
	output, err := c.tally(path)
	if err == nil {
		err = output.Sorts(c.input)
	}
	c.sorted[hash] = err == nil
	return err
}

// checkCopied returns an error unless the file has the input's lines, in whatever order.
func (c *lineChecker) checkCopied(path string) error {
	output, err := c.tally(path)
	if err != nil {
		return err
	}
	return output.Holds(c.input)
}

func (c *lineChecker) tally(path string) (*data.Tally, error) {
	return readFile(path, func(r io.Reader) (*data.Tally, error) { return data.TallyLines(r, c.keys) })
}

func hashFile(path string) (uint64, error) {
	return readFile(path, func(r io.Reader) (uint64, error) {
		digest := xxhash.New()
		_, err := io.Copy(digest, r)
		return digest.Sum64(), err
	})
}

func readFile[T any](path string, read func(io.Reader) (T, error)) (result T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return result, err
	}
	result, err = read(file)
	return result, errors.Join(err, file.Close())
}
