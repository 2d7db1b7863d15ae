package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/tungsort/tungsort/memory"
)

// StatFile returns the sizes in the map output whose data file is at path, after
// checking that the files beside it agree. The status has the map number that the
// name gives, or 0.
func StatFile(path string) (*MapStatus, error) {
	_, status, err := findFiles(path)
	return status, err
}

// ReadFile reads the map output whose data file is at path, whether Spark or this
// package wrote it. The index and any checksum file beside it take the place of the
// spec's Maps, Partitions and Checksum, and of opts.Source.
func ReadFile(ctx context.Context, task *memory.Task, path string, spec Spec, opts ReaderOptions) (*Reader, error) {
	files, status, err := findFiles(path)
	if err != nil {
		return nil, err
	}
	spec.Maps, spec.Partitions, spec.Checksum = 1, status.partitions, files.checksum
	if spec, err = spec.resolve(); err != nil {
		return nil, err
	}
	id, _ := files.numbers()
	opts.Source = files
	return newReader(ctx, task, &spec, opts, id, func(int) *MapStatus { return status })
}

func findFiles(path string) (outputFiles, *MapStatus, error) {
	stem, ok := strings.CutSuffix(path, dataSuffix)
	if !ok {
		return outputFiles{}, nil, fmt.Errorf("shuffle: %s is not a data file, whose name ends in %s", path, dataSuffix)
	}
	files := outputFiles{stem: stem}
	for ; files.checksum < NoChecksum; files.checksum++ {
		if _, err := os.Stat(files.checksums()); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	status, err := files.stat()
	if err == nil {
		_, status.Map = files.numbers()
	}
	return files, status, err
}

// numbers returns the shuffle and map that the files' names give.
func (f outputFiles) numbers() (id, mapNumber int) {
	name := f.stem[max(strings.LastIndex(f.stem, "shuffle_"), 0):]
	_, _ = fmt.Sscanf(name, "shuffle_%d_%d_", &id, &mapNumber) // other names give zeros
	return id, mapNumber
}

func (f outputFiles) OpenBlock(_ context.Context, id BlockID) (Block, error) {
	e, err := f.extent(id.Partition)
	if err != nil {
		return Block{}, err
	}
	return e.open(f.data())
}
