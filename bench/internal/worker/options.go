package main

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/bench/internal/job"
	"github.com/tungsort/tungsort/scratch"
)

// sorterOptions returns the options that do what the trial asks.
func sorterOptions(t job.Trial) (tungsort.Options, error) {
	options := tungsort.Options{MemoryLimit: t.Budget, Workers: t.Workers, Limit: int64(t.Limit), Compare: comparator(t.Compare)}
	if t.Fold {
		options.Combine = addWords
		options.MaxRecordSize = t.Data.Size // or else Split would fold the whole output to learn it
	}
	if t.Compare == job.PrefixedComparator {
		options.Prefix = binary.BigEndian.Uint64
	}
	disk, err := scratch.New(scratch.Options{Dirs: []string{t.TempDir}})
	if err != nil {
		return options, err
	}
	switch t.Scratch {
	case job.Encrypted:
		options.Scratch, err = scratch.Encrypted(disk)
	case job.SleepingScratch:
		options.Scratch = delayedSpace{disk, new(latency).wait}
	default:
		options.Scratch = disk
	}
	return options, cmp.Or(err, options.Codec.UnmarshalText([]byte(cmp.Or(t.Codec, "none"))))
}

// addWords adds each big-endian word of value to the same word of acc.
func addWords(_, acc, value []byte) []byte {
	for i := 0; i+8 <= len(value); i += 8 {
		binary.BigEndian.PutUint64(acc[i:], binary.BigEndian.Uint64(acc[i:])+binary.BigEndian.Uint64(value[i:]))
	}
	return acc
}

// comparator returns the function of that name, or nil for none.
func comparator(name job.Compare) func(a, b []byte) int {
	switch name {
	case "":
		return nil
	case job.SleepingComparator:
		return func(a, b []byte) int {
			if rand.Uint32N(4000) == 0 { // by chance: a shared count of calls would itself be a serial stage
				time.Sleep(4 * time.Millisecond)
			}
			return bytes.Compare(a, b)
		}
	}
	return bytes.Compare
}

// A delayedSpace calls wait with the size of every read and write, before doing it.
type delayedSpace struct {
	scratch.Space
	wait func(n int)
}

func (s delayedSpace) Create() (scratch.File, error) {
	file, err := s.Space.Create()
	if err != nil {
		return nil, err
	}
	return delayedFile{file, s.wait}, nil
}

type delayedFile struct {
	scratch.File
	wait func(n int)
}

func (f delayedFile) Write(p []byte) (int, error) {
	f.wait(len(p))
	return f.File.Write(p)
}

func (f delayedFile) ReadAt(p []byte, off int64) (int, error) {
	f.wait(len(p))
	return f.File.ReadAt(p, off)
}

// A latency is a disk that takes 1 ms for each 64 KiB, and serves any number of callers at once.
// A sleep cannot be much shorter than that, so the call that completes a 64 KiB pays for it.
type latency struct{ moved atomic.Int64 }

func (l *latency) wait(n int) {
	const unit = 64 << 10
	end := l.moved.Add(int64(n))
	time.Sleep(time.Duration(end/unit-(end-int64(n))/unit) * time.Millisecond)
}
