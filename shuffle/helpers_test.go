package shuffle_test

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/shuffle"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const mib = 1 << 20

var (
	indexed    = []shuffle.Strategy{shuffle.BypassMerge, shuffle.Serialized, shuffle.Sort}
	strategies = append(slices.Clone(indexed), shuffle.Hash, shuffle.ConsolidatedHash)
	codecs     = []codec.Codec{codec.None, codec.LZ4, codec.Snappy, codec.Zstd}
)

// A rig is a budget with poisoned pages and a directory, which must end clean.
type rig struct {
	testing.TB
	dir     string
	budget  *memory.Manager
	task    *memory.Task
	manager *shuffle.Manager
}

func newRig(t testing.TB, limit int64) *rig {
	t.Helper()
	pages := new(page.Checked)
	budget, err := memory.NewManager(memory.Options{Limit: limit, Source: pages})
	require.NoError(t, err)
	r := &rig{TB: t, dir: t.TempDir(), budget: budget, task: budget.NewTask("test")}
	before := descriptors()
	t.Cleanup(func() {
		assert.LessOrEqual(t, budget.Snapshot().Peak, limit)
		assert.NoError(t, budget.Close())
		assert.NoError(t, pages.Leaks())
		assert.LessOrEqual(t, descriptors(), before)
	})
	r.manager = r.newManager(shuffle.Options{})
	return r
}

// descriptors counts those of open files, where the system lists them.
func descriptors() (count int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); filepath.IsAbs(target) {
			count++
		}
	}
	return count
}

func (r *rig) newManager(opts shuffle.Options) *shuffle.Manager {
	opts.Dir = r.dir
	m, err := shuffle.NewManager(r.Context(), opts)
	require.NoError(r, err)
	r.Cleanup(func() { assert.NoError(r, m.Close()) })
	return m
}

func (r *rig) register(spec shuffle.Spec) *shuffle.Shuffle {
	r.Helper()
	s, err := r.manager.Register(0, spec)
	require.NoError(r, err)
	return s
}

func (r *rig) files() (names []string) {
	entries, err := os.ReadDir(r.dir)
	require.NoError(r, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

type record struct {
	partition  int
	key, value string
}

// randomRows returns distinct rows of 8 to most+8 bytes.
func randomRows(seed uint64, count, partitions, most int) []record {
	random := rand.New(rand.NewPCG(seed, 1))
	rows := make([]record, count)
	for i := range rows {
		row := binary.BigEndian.AppendUint64(nil, random.Uint64())
		row = append(row, slices.Repeat([]byte{byte(i)}, random.IntN(most+1))...)
		rows[i] = record{partition: random.IntN(partitions), value: string(row)}
	}
	return rows
}

func byPartition(maps ...[]record) []record {
	all := slices.Concat(maps...)
	slices.SortStableFunc(all, func(a, b record) int { return cmp.Compare(a.partition, b.partition) })
	return all
}

// fill writes rows, or pairs if they have keys, and spills after every so many.
func fill(w *shuffle.Writer, records []record, spillEvery int) (err error) {
	for i, record := range records {
		if record.key == "" {
			err = w.WriteRow(record.partition, []byte(record.value))
		} else {
			err = w.WritePair(record.partition, []byte(record.key), []byte(record.value))
		}
		if err == nil && spillEvery > 0 && (i+1)%spillEvery == 0 {
			err = w.Spill()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) writer(s *shuffle.Shuffle, opts shuffle.WriterOptions) *shuffle.Writer {
	r.Helper()
	w, err := s.NewWriter(r.Context(), r.task, opts)
	require.NoError(r, err)
	r.Cleanup(func() { assert.NoError(r, w.Close()) })
	return w
}

func (r *rig) write(s *shuffle.Shuffle, opts shuffle.WriterOptions, records []record, spillEvery int) shuffle.Stats {
	r.Helper()
	w := r.writer(s, opts)
	require.NoError(r, fill(w, records, spillEvery))
	_, err := w.Commit()
	require.NoError(r, err)
	return w.Stats()
}

func collect(reader *shuffle.Reader, err error) (records []record, _ error) {
	if err != nil {
		return nil, err
	}
	for reader.Next() {
		records = append(records, record{reader.Partition(), string(reader.Key()), string(reader.Value())})
	}
	return records, cmp.Or(reader.Err(), reader.Close())
}

func (r *rig) read(s *shuffle.Shuffle, opts shuffle.ReaderOptions) []record {
	r.Helper()
	records, err := collect(s.NewReader(r.Context(), r.task, opts))
	require.NoError(r, err)
	return records
}

func same(t testing.TB, want, got []record) {
	t.Helper()
	require.Equal(t, len(want), len(got), "the number of records")
	for i := range want {
		if want[i] != got[i] {
			require.Equal(t, want[i], got[i], "record %d", i)
		}
	}
}
