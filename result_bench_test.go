package tungsort_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
)

// addVaried adds the records with these numbers. They have random 8-byte keys, and average 100 bytes.
func addVaried(s *tungsort.Sorter, from, end uint64) error {
	key, value := make([]byte, 8), make([]byte, 112)
	for i := from; i < end; i++ {
		binary.BigEndian.PutUint64(key, mix(i))
		if err := s.Add(key, value[:72+i%41]); err != nil {
			return err
		}
	}
	return nil
}

// gigabyteOfRecords is how many records of addVaried have 1 GB, or a twentieth of that under -short.
func gigabyteOfRecords() uint64 {
	if testing.Short() {
		return 500e3
	}
	return 10e6
}

// drainInOrder reads a whole result of addVaried, and checks its order and its count.
func drainInOrder(b *testing.B, r *tungsort.Result, records uint64) {
	it, err := r.Read(tungsort.Range{})
	require.NoError(b, err)
	var count, last uint64
	for ; it.Next(); count++ {
		key := binary.BigEndian.Uint64(it.Key())
		if key < last {
			b.Fatalf("record %d is out of order", count)
		}
		last = key
	}
	require.NoError(b, it.Err())
	require.Equal(b, records, count)
}

// A distantFile takes 20 ms for each read, as object storage does, and serves any number at once.
type distantFile struct {
	bytes []byte
	reads atomic.Int64
}

func (f *distantFile) ReadAt(p []byte, off int64) (int, error) {
	f.reads.Add(1)
	time.Sleep(20 * time.Millisecond)
	return bytes.NewReader(f.bytes).ReadAt(p, off)
}

// BenchmarkDistantScan opens a saved result of 1 GB at 256 MiB, and reads it with one iterator.
func BenchmarkDistantScan(b *testing.B) {
	records, opts := gigabyteOfRecords(), tungsort.Options{MemoryLimit: 256 << 20}
	file := &distantFile{bytes: save(b, opts, func(s *tungsort.Sorter) error { return addVaried(s, 0, records) })}
	size := int64(len(file.bytes))
	b.SetBytes(size)
	for b.Loop() {
		r, err := tungsort.Open(b.Context(), opts, io.NewSectionReader(file, 0, size))
		require.NoError(b, err)
		drainInOrder(b, r, records)
		require.NoError(b, r.Close())
	}
	b.ReportMetric(float64(file.reads.Load())/float64(b.N), "reads/op")
}
