package tungsort_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

func saveRecords(t *testing.T, opts tungsort.Options, records tungsort.Records) ([]byte, error) {
	var file bytes.Buffer
	written, err := tungsort.Save(t.Context(), &file, opts, records)
	require.EqualValues(t, file.Len(), written)
	return file.Bytes(), err
}

// numberedInput returns records in order, whose values have a size.
func numberedInput(records, valueSize int) *mergeInput {
	in, value := new(mergeInput), strings.Repeat("v", valueSize)
	for i := range records {
		in.records = append(in.records, mergeRecord{fmt.Sprintf("%08d", i), value})
	}
	return in
}

func TestSaveOpensAsASortOfTheSameRecords(t *testing.T) {
	manager := testutil.Manager(t, 16<<20, nil)
	for seed := range uint64(testutil.Scaled(120)) {
		random := rand.New(rand.NewPCG(24, seed))
		order := []tungsort.Options{{}, {}, {Compare: compareFolded}, {Compare: compareFolded, Prefix: firstByteFolded}}[seed%4]
		order.Manager, order.Descending, order.Codec = manager, random.IntN(2) == 0, codecs[random.IntN(len(codecs))]
		opts := order
		opts.Limit = int64(random.IntN(2) * random.IntN(500))
		switch random.IntN(4) {
		case 0:
			opts.Unique = true
		case 1:
			opts.Combine = appendValues
		}
		shared := strings.Repeat("p", []int{0, 0, 45}[random.IntN(3)])
		records := make([]mergeRecord, []int{0, 1, 30, 1500}[random.IntN(4)])
		for i := range records {
			records[i] = mergeRecord{shared, strings.Repeat(fmt.Sprint(i, ","), random.IntN(3))}
			for range random.IntN(7) {
				records[i].key += string("\x00aAb"[random.IntN(4)])
			}
			if random.IntN(300) == 0 {
				records[i].value = strings.Repeat("w", random.IntN(100_000))
			}
		}
		add := func(s *tungsort.Sorter) (err error) {
			for _, r := range records {
				err = errors.Join(err, s.Add([]byte(r.key), []byte(r.value)))
			}
			return err
		}
		want, err := lines(t, order, save(t, opts, add))
		require.NoError(t, err, seed)

		s := newSorter(t, order)
		require.NoError(t, add(s))
		sorted, err := s.Sorted()
		require.NoError(t, err, seed)
		file, err := saveRecords(t, opts, sorted)
		require.NoError(t, errors.Join(err, s.Close()), seed)
		got, err := lines(t, order, file)
		require.NoError(t, err, seed)
		require.Equal(t, want, got, seed)

		// Beside itself, a result is merged by the prefixes that were saved.
		twice := open(t, order, section(file), section(file))
		it, err := twice.Read(tungsort.Range{})
		require.NoError(t, err, seed)
		merged, err := mergeAll(t.Context(), t, order, it)
		require.NoError(t, errors.Join(err, twice.Close()), seed)
		require.Len(t, merged, 2*len(want), seed)
	}
}

func TestSaveWritesAnIndexThatSeeksAndSplits(t *testing.T) {
	const records = 200_000
	opts := tungsort.Options{MemoryLimit: 1 << 20, Scratch: testutil.NewSpace(t, func() error { return testutil.ErrInjected })}
	file, err := saveRecords(t, opts, numberedInput(records, 88))
	require.NoError(t, err)
	reader := &countingReader{ReaderAt: bytes.NewReader(file)}
	r := open(t, tungsort.Options{}, io.NewSectionReader(reader, 0, int64(len(file))))
	assert.Equal(t, 10, count(t, r, tungsort.Range{From: []byte("00150000"), To: []byte("00150010")}))
	assert.Less(t, reader.bytes.Load(), int64(len(file)/20))

	ranges, err := r.Split(4)
	require.NoError(t, err)
	require.Len(t, ranges, 4)
	for _, keys := range ranges {
		assert.InEpsilon(t, records/4, count(t, r, keys), 0.1)
	}
}

// requireNoResult checks that what a failed Save wrote is not taken for a whole result.
func requireNoResult(t *testing.T, opts tungsort.Options, file []byte) {
	t.Helper()
	_, err := tungsort.Open(t.Context(), opts, section(file))
	require.ErrorIs(t, err, tungsort.ErrCorrupt)
}

func TestSaveOfBadInputDoesNotOpen(t *testing.T) {
	for name, opts := range mergeModes {
		opts.MemoryLimit = 1 << 20
		disordered := numberedInput(3000, 100)
		disordered.records[2500].key = "0"
		file, err := saveRecords(t, opts, disordered)
		require.ErrorIs(t, err, tungsort.ErrOutOfOrder, name)
		assert.EqualError(t, err, "save: records are out of order: record 2500 belongs before record 2499", name)
		require.NotEmpty(t, file, name)
		requireNoResult(t, opts, file)

		failing := numberedInput(3000, 100)
		failing.err = testutil.ErrInjected
		file, err = saveRecords(t, opts, failing)
		require.ErrorIs(t, err, testutil.ErrInjected, name)
		requireNoResult(t, opts, file)
	}
}

func TestSaveReportsEachFailedWrite(t *testing.T) {
	opts := tungsort.Options{Manager: testutil.Manager(t, 1<<20, nil)}
	for n, struck := 0, true; struck; n++ {
		var file bytes.Buffer
		fail, came := testutil.FailAt(n)
		written, err := tungsort.Save(t.Context(), writerFunc(func(p []byte) (int, error) {
			if err := fail(); err != nil {
				return 0, err
			}
			return file.Write(p)
		}), opts, numberedInput(3000, 100))
		require.EqualValues(t, file.Len(), written)
		if struck = came(); struck {
			require.ErrorIs(t, err, testutil.ErrInjected)
			requireNoResult(t, opts, file.Bytes())
		} else {
			require.NoError(t, err)
			require.Greater(t, n, 2)
		}
	}
}

func TestSaveHonoursItsContext(t *testing.T) {
	cause := errors.New("the compaction was called off")
	for name, opts := range mergeModes {
		ctx, cancel := context.WithCancelCause(t.Context())
		var file bytes.Buffer
		in := &cancellingInput{left: 500, cancel: func() { cancel(cause) }}
		_, err := tungsort.Save(ctx, &file, opts, in)
		require.ErrorIs(t, err, context.Canceled, name)
		require.ErrorIs(t, err, cause, name)
		assert.Greater(t, in.left, -100, name)
		requireNoResult(t, opts, file.Bytes())
	}
}

func TestSaveFitsWhatASorterReserves(t *testing.T) {
	for _, c := range codecs {
		for _, size := range []int{0, 100, 40_000, 1 << 20} {
			m := testutil.Manager(t, 32<<20, nil)
			opts := tungsort.Options{Manager: m, Codec: c, MaxRecordSize: size, Combine: appendValues}
			least := opts.LeastMemory()
			task, err := m.Admit(t.Context(), memory.TaskOptions{Reserve: least, Limit: least})
			require.NoError(t, err)
			opts.Manager, opts.Task = nil, task
			_, err = saveRecords(t, opts, numberedInput(3, max(size-8, 0)))
			require.NoError(t, errors.Join(err, task.Close()), "%v, %d bytes", c, size)
		}
	}
}

func TestSaveRefusesARecordThatIsTooLarge(t *testing.T) {
	for _, opts := range []tungsort.Options{{MaxRecordSize: 1000}, {MemoryLimit: 1 << 20}} {
		in := numberedInput(2, 10)
		in.records[1].value = strings.Repeat("v", 1<<20)
		file, err := saveRecords(t, opts, in)
		require.ErrorIs(t, err, tungsort.ErrRecordTooLarge)
		requireNoResult(t, opts, file)
	}
}

func TestSaveAllocatesNothingForARecord(t *testing.T) {
	records := numberedInput(20_000, 20).records
	assert.Less(t, testing.AllocsPerRun(1, func() {
		_, err := tungsort.Save(t.Context(), io.Discard, tungsort.Options{}, &mergeInput{records: records})
		require.NoError(t, err)
	}), 100.0)
}

// BenchmarkSave saves 96-byte records that are in order, directly and by way of a sort.
func BenchmarkSave(b *testing.B) {
	records, opts := numberedInput(1_000_000, 88).records, tungsort.Options{Manager: plainManager(b, 32<<20)}
	run := func(name string, save func(*testing.B, tungsort.Records)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				save(b, &mergeInput{records: records})
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(records)), "ns/record")
		})
	}
	run("save", func(b *testing.B, in tungsort.Records) {
		_, err := tungsort.Save(b.Context(), io.Discard, opts, in)
		require.NoError(b, err)
	})
	run("sort", func(b *testing.B, in tungsort.Records) {
		s, err := tungsort.New(b.Context(), opts)
		for err == nil && in.Next() {
			err = s.Add(in.Key(), in.Value())
		}
		require.NoError(b, err)
		_, err = finish(b, s).WriteTo(io.Discard)
		require.NoError(b, errors.Join(err, s.Close()))
	})
}
