//go:build linux

package tungsort_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/scratch"
)

// BenchmarkSpilledSeek finds one key in a result of 60 spilled runs. Its CPU time is that of all threads.
func BenchmarkSpilledSeek(b *testing.B) {
	const runs = 60
	step := gigabyteOfRecords() / runs / 2
	s := newSorter(b, tungsort.Options{MemoryLimit: 256 << 20, TempDirs: []string{b.TempDir()}})
	var records uint64
	for ; s.Stats().Runs < runs; records += step { // the sorter may make several runs of one step
		require.NoError(b, addVaried(s, records, records+step))
		require.NoError(b, s.Spill())
	}
	r := finish(b, s)
	key, before := make([]byte, 8), processTime(b)
	for i := uint64(0); b.Loop(); i++ {
		binary.BigEndian.PutUint64(key, mix(i%records))
		it, err := r.Read(tungsort.Range{From: key})
		require.NoError(b, err)
		require.True(b, it.Next() && bytes.Equal(key, it.Key()))
		require.NoError(b, it.Close())
	}
	b.ReportMetric((processTime(b)-before).Seconds()*1000/float64(b.N), "CPU-ms/op")
	b.ReportMetric(float64(r.Stats().Runs), "runs")
	require.Equal(b, 1, r.Stats().MergePasses, "the runs were merged into fewer")
}

func processTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPageCache reports the most that the machine's page cache grows while a sort spills 1 GB
// and reads it back. Other processes count too, so run nothing else. TMPDIR must be on a disk.
func BenchmarkPageCache(b *testing.B) {
	run := func(b *testing.B, opts scratch.Options) {
		opts.Dirs = []string{b.TempDir()}
		disk, err := scratch.New(opts)
		require.NoError(b, err)
		records, spilled := gigabyteOfRecords(), int64(0)
		growth := cacheGrowth(b, func() {
			for b.Loop() {
				s := newSorter(b, tungsort.Options{MemoryLimit: 32 << 20, Scratch: disk})
				require.NoError(b, addVaried(s, 0, records))
				r := finish(b, s)
				drainInOrder(b, r, records)
				spilled = r.Stats().BytesSpilled
				require.NoError(b, r.Close())
			}
		})
		b.ReportMetric(float64(growth)/(1<<20), "cache-MiB")
		b.ReportMetric(float64(spilled)/(1<<20), "spilled-MiB")
	}
	b.Run("default", func(b *testing.B) { run(b, scratch.Options{}) })
	b.Run("64MiB", func(b *testing.B) { run(b, scratch.Options{CacheLimit: 64 << 20}) })
}

// cacheGrowth calls f, and returns the most bytes that the page cache had meanwhile over those at the start.
func cacheGrowth(b *testing.B, f func()) int64 {
	before := cachedBytes(b)
	most, done := before, make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(5 * time.Millisecond):
				most = max(most, cachedBytes(b))
			}
		}
	})
	stop := sync.OnceFunc(func() {
		close(done)
		watcher.Wait()
	})
	defer stop() // f may end the benchmark
	f()
	stop()
	return most - before
}

func cachedBytes(b *testing.B) int64 {
	text, err := os.ReadFile("/proc/meminfo")
	_, line, _ := strings.Cut(string(text), "\nCached:")
	var kib int64
	if err == nil {
		_, err = fmt.Sscan(line, &kib)
	}
	if err != nil {
		b.Error("reading the size of the page cache:", err)
	}
	return kib << 10
}
