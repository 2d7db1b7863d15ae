package main

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tungsort/tungsort/bench/internal/data"
	"github.com/tungsort/tungsort/bench/internal/job"
	"github.com/tungsort/tungsort/page"
)

// floorBuffer is how much the floor reads or writes in one call.
const floorBuffer = 256 << 10

// floorCopy times one copy of an array whose elements have the given size.
func floorCopy(size int) contender {
	return func(t job.Trial) (pass, error) {
		n := t.Data.N * size / 8
		both, err := mapSlice[uint64](2 * n)
		return func(bool) (timing, error) {
			from, to := both[:n], both[n:]
			for i := range from {
				from[i] = data.Random(uint64(i))
			}
			stop := stopwatch()
			copy(to, from)
			return stop(), nil
		}, err
	}
}

// floorRecords copies the records to new memory if they fit the budget, or else
// to a file, and reads them back.
func floorRecords(t job.Trial, in *data.Source, out *data.Tally) error {
	size, err := framedSize(t)
	if err != nil {
		return err
	}
	if size > t.Budget {
		path := filepath.Join(t.TempDir, "floor")
		if err := writeRecords(path, t.Data.N, in); err != nil {
			return err
		}
		return readRecords(path, out)
	}
	mapping, err := page.Mmap{}.Map(int(size))
	if err != nil {
		return err
	}
	framed := mapping[:0]
	for range t.Data.N {
		key, value := in.Next()
		framed = data.AppendRecord(framed, key, value)
	}
	tallyWhole(framed, out)
	return page.Mmap{}.Unmap(mapping)
}

func writeRecords(path string, n int, in *data.Source) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	buffer := make([]byte, 0, 2*floorBuffer)
	for i := range n {
		key, value := in.Next()
		if buffer = data.AppendRecord(buffer, key, value); len(buffer) >= floorBuffer || i == n-1 {
			if _, err := file.Write(buffer); err != nil {
				return err
			}
			buffer = buffer[:0]
		}
	}
	return nil
}

// readRecords tallies a file of framed records, and removes it.
func readRecords(path string, out *data.Tally) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(path)) }()
	var buffer []byte
	for {
		buffer = slices.Grow(buffer, floorBuffer)
		n, err := file.Read(buffer[len(buffer):][:floorBuffer])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		buffer = append(buffer[:0], tallyWhole(buffer[:len(buffer)+n], out)...)
	}
}

// tallyWhole tallies the whole records in b, and returns what follows them.
func tallyWhole(b []byte, out *data.Tally) []byte {
	for len(b) >= data.FrameSize &&
		len(b) >= data.FrameSize+int(binary.LittleEndian.Uint32(b)+binary.LittleEndian.Uint32(b[4:])) {
		var key, value []byte
		key, value, b = data.CutRecord(b)
		out.Add(key, value)
	}
	return b
}

// floorLines copies the input to the output, by way of a temporary file if it exceeds the budget.
func floorLines(t job.Trial) error {
	info, err := os.Stat(t.Input)
	if err != nil {
		return err
	}
	if info.Size() <= t.Budget {
		return copyFile(t.Output, t.Input)
	}
	spill := filepath.Join(t.TempDir, "floor")
	return errors.Join(copyFile(spill, t.Input), copyFile(t.Output, spill), os.Remove(spill))
}

// copyFile passes the bytes through a buffer, as a sorter must: the kernel may not share or splice them.
func copyFile(to, from string) (err error) {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{out}, struct{ io.Reader }{in}, make([]byte, floorBuffer))
	return errors.Join(err, out.Close())
}
