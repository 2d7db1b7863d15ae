package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tungsort/tungsort/partition"
)

// ErrMissing is matched by the error for a block that is not there.
var ErrMissing = errors.New("missing map output")

// A BlockID names the bytes that one attempt of a map wrote for one partition.
type BlockID struct {
	Shuffle   int
	Map       int
	Attempt   int64
	Partition int
}

// A Block is the stored bytes of a [BlockID]: Size bytes at Offset in Data.
type Block struct {
	// Data is closed by whoever opened the block.
	Data interface {
		io.ReaderAt
		io.Closer
	}
	Offset, Size int64
	// Sum is the bytes' checksum, as their writer computed it.
	Sum uint32
}

// A BlockSource finds blocks, on this machine or another. A reader asks only for
// those that are not empty, and has one open at a time.
type BlockSource interface {
	OpenBlock(ctx context.Context, id BlockID) (Block, error)
}

// A BlockError reports a block that could not be read. Err matches [ErrMissing] if
// it is gone, and codec.ErrCorrupt if it is damaged.
type BlockError struct {
	BlockID
	Err error
}

func (e *BlockError) Error() string {
	return fmt.Sprintf("shuffle %d, map %d, partition %d: %v", e.Shuffle, e.Map, e.Partition, e.Err)
}

func (e *BlockError) Unwrap() error { return e.Err }

func blockError(id BlockID, err error) error {
	if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrMissing) {
		err = fmt.Errorf("%w: %w", ErrMissing, err)
	}
	return &BlockError{id, err}
}

// An extent is where a block lies in its file.
type extent struct {
	partition    int
	offset, size int64
	sum          uint32
}

func (e extent) open(path string) (Block, error) {
	file, err := os.Open(path)
	if err != nil {
		return Block{}, err
	}
	return Block{file, e.offset, e.size, e.sum}, nil
}

// OpenBlock opens a block in the manager's directory, if its attempt stands.
func (s *Shuffle) OpenBlock(_ context.Context, id BlockID) (block Block, err error) {
	if err := errors.Join(s.usable(), partition.Check(id.Partition, s.spec.Partitions)); err != nil {
		return Block{}, err
	}
	status := s.tracker.Status(id.Map)
	switch {
	case status == nil || status.Attempt != id.Attempt || id.Shuffle != s.id || s.manager.dir() == "":
		return Block{}, ErrMissing
	case s.spec.Strategy.hashed():
		return s.openHashed(status, id.Partition)
	}
	e, err := s.manager.cache.extent(s, id)
	if err == nil {
		block, err = e.open(s.files(id.Map).data())
	}
	if err == nil && s.tracker.Status(id.Map) != status { // The files may be a later attempt's.
		return Block{}, errors.Join(ErrMissing, block.Data.Close())
	}
	return block, err
}

func (f outputFiles) extent(partition int) (extent, error) {
	x, err := f.readIndex(Range{partition, partition + 1})
	if err != nil {
		return extent{}, err
	}
	return x.extent(partition), nil
}
