package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/tungsort/tungsort/bench/internal/host"
	"github.com/tungsort/tungsort/bench/internal/job"
	"github.com/tungsort/tungsort/page"
)

// directBlock is how much the yardstick reads or writes in one call. The kernel
// makes several requests of that, which the disk serves side by side.
const directBlock = 8 << 20

// directTransfers returns how many times a job that is larger than memory must write all its bytes, and read them.
func directTransfers(kind job.Kind) (writes, reads float64) {
	switch kind {
	case job.Lines:
		return 2, 2 // the input, the spill out and back, and the output
	case job.Shuffle:
		return 2, 1 // the spill out and back, and the output
	}
	return 1, 1 // the spill out and back
}

// direct times one write and one read of the job's bytes past the page cache. It prints
// their speeds, and the time that the job's transfers would take at those, one after another.
func direct(t job.Trial) (err error) {
	file, err := host.CreateDirect(filepath.Join(t.TempDir, "direct"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	block, err := page.Mmap{}.Map(directBlock)
	if err != nil {
		return err
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(block) // it cannot fail; a disk may make light of zeros
	size := int64(t.Data.N) * int64(t.Data.Size)

	start := time.Now()
	moved, err := writeBlocks(file, block, size)
	if err != nil {
		return err
	}
	writeRate := float64(moved) / time.Since(start).Seconds()
	start = time.Now()
	if err := readBlocks(file, block, moved); err != nil {
		return err
	}
	readRate := float64(moved) / time.Since(start).Seconds()

	writes, reads := directTransfers(t.Kind)
	seconds := float64(size) * (writes/writeRate + reads/readRate)
	_, err = fmt.Printf("%.9f s\nbytes written a second: %.0f\nbytes read a second: %.0f\n", seconds, writeRate, readRate)
	return err
}

// writeBlocks writes at least size bytes to the disk, in blocks that start with their offsets.
func writeBlocks(file *os.File, block []byte, size int64) (written int64, err error) {
	for ; written < size; written += int64(len(block)) {
		binary.BigEndian.PutUint64(block, uint64(written))
		if _, err := file.Write(block); err != nil {
			return 0, err
		}
	}
	return written, file.Sync()
}

func readBlocks(file *os.File, block []byte, size int64) error {
	for offset := int64(0); offset < size; offset += int64(len(block)) {
		if _, err := file.ReadAt(block, offset); err != nil {
			return err
		}
		if binary.BigEndian.Uint64(block) != uint64(offset) {
			return fmt.Errorf("wrong output: the block at %d is another", offset)
		}
	}
	return nil
}
