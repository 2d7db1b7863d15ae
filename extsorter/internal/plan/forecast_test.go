package plan_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/extsorter"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/golden"
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/scratch"
)

var (
	long   = flag.Bool("long", false, "also model the sorts that have millions of batches")
	update = flag.Bool("update", false, "write the model's table into docs/memory.md")
)

const mib, gib, gb, tb = 1 << 20, 1 << 30, 1e9, 1e12

// The table in docs/memory.md has a row for each of these, on a disk and with two workers.
var published = []workload{
	{budget: 16 * mib, input: gb, writers: 1},
	{budget: 16 * mib, input: 10 * gb, writers: 1},
	{budget: 64 * mib, input: 10 * gb, writers: 1},
	{budget: 64 * mib, input: 100 * gb, writers: 1},
	{budget: 64 * mib, input: tb, writers: 1},
	{budget: 64 * mib, input: 10 * gb, writers: 256},
	{budget: 64 * mib, input: tb, writers: 256},
	{budget: gib, input: 100 * gb, writers: 1},
	{budget: gib, input: tb, writers: 1},
	{budget: 8 * gib, input: tb, writers: 1},
	{budget: 8 * gib, input: tb, writers: 256},
}

const tableHead = "| Budget | Input | Writers | Runs | Passes | Written, over input | Reads of the last merge |\n|--:|--:|--:|--:|--:|--:|--:|\n"

// textbookPasses returns how often a plain merge sort writes each record. Each writer makes runs of
// its part of the budget, and a pass merges a run for each 16 KiB.
func (w workload) textbookPasses() (passes int64) {
	for length := w.budget / int64(w.writers); length < w.input; length *= w.budget / (16 << 10) {
		passes++
	}
	return passes
}

func TestTheModelSortsATerabyteAsTheManualSays(t *testing.T) {
	if race.Enabled || testing.Short() {
		t.Skip("it takes seconds, on one goroutine")
	}
	path := filepath.Join(golden.Root(t), "docs", "memory.md")
	manual, err := os.ReadFile(path)
	require.NoError(t, err)
	var table strings.Builder
	for _, w := range published {
		if w.input/w.budget*int64(w.writers) > 1e6 && !*long && !*update {
			continue
		}
		w.workers, w.slow = 2, true
		f := simulate(w)
		assert.LessOrEqual(t, f.written, 2*w.textbookPasses()*w.input, "%+v", w)
		row := fmt.Sprintf("| %s | %s | %d | %s | %d | %.1f | %d KiB |\n",
			humanize.IBytes(uint64(w.budget)), humanize.Bytes(uint64(w.input)), w.writers,
			humanize.Comma(int64(f.runs)), f.passes, float64(f.written)/float64(w.input), f.readSize>>10)
		row = strings.NewReplacer(".0 Gi", " Gi", ".0 GB", " GB", ".0 TB", " TB").Replace(row)
		table.WriteString(row)
		if !*update && page.Round(1) == 4<<10 && !strings.Contains(string(manual), row) {
			t.Errorf("docs/memory.md lacks this row; run the test with -update:\n%s", row)
		}
	}
	if *update {
		old := regexp.MustCompile(regexp.QuoteMeta(tableHead) + `(\|.*\n)*`)
		require.True(t, old.Match(manual), "the table's head has changed")
		require.NoError(t, os.WriteFile(path, old.ReplaceAllLiteral(manual, []byte(tableHead+table.String())), 0o600))
	}
}

func TestAnyInputFinishesInTheReservation(t *testing.T) {
	least := extsorter.Options{MaxRecordSize: recordSize}.LeastMemory()
	for _, extra := range []int64{0, 4 << 10, 100 << 10, mib} {
		for _, input := range []int64{100 << 10, 3 * mib, 50 * mib} {
			for _, w := range []workload{{writers: 1, workers: 1}, {writers: 1, workers: 8, slow: true}, {writers: 5, workers: 2}} {
				w.budget, w.input = least+extra, input
				if w.writers > 1 {
					w.budget += int64(w.writers) * plan.WriterMemory
				}
				require.NotPanics(t, func() { simulate(w) }, "%+v", w)
			}
		}
	}
}

// A countingSpace counts reads, and says whether its files are in the page cache.
type countingSpace struct {
	scratch.Space
	uncached     bool
	reads, bytes atomic.Int64
}

type countingFile struct {
	scratch.File
	space *countingSpace
}

func (s *countingSpace) Create() (scratch.File, error) {
	f, err := s.Space.Create()
	return countingFile{f, s}, err
}

func (f countingFile) Uncached() bool { return f.space.uncached }

func (f countingFile) ReadAt(p []byte, offset int64) (int, error) {
	f.space.reads.Add(1)
	f.space.bytes.Add(int64(len(p)))
	return f.File.ReadAt(p, offset)
}

// measure does the sort that simulate models. Its read size is the mean of the last merge's second half.
func measure(t *testing.T, w workload) forecast {
	m, err := memory.NewManager(memory.Options{Limit: w.budget})
	require.NoError(t, err)
	disk, err := scratch.New(scratch.Options{})
	require.NoError(t, err)
	space := &countingSpace{Space: disk, uncached: w.slow}
	opts := extsorter.Options{MaxRecordSize: recordSize, Scratch: space, Workers: w.workers, Compact: true, OnClose: m.Close}
	s, err := extsorter.NewUnsafeExternalSorter(t.Context(), m.NewTask("test"), opts)
	require.NoError(t, err)
	defer func() { require.NoError(t, s.Close()) }()
	r, record, records := rand.NewPCG(1, 2), make([]byte, recordSize), w.input/recordSize
	for range records {
		binary.BigEndian.PutUint64(record, r.Uint64())
		if err := s.Writer().Add(record[:8], record[8:]); err != nil {
			t.Fatal(err)
		}
	}
	it, err := s.Sorted()
	require.NoError(t, err)
	for i := int64(0); it.Next(); i++ {
		if i == records/2 {
			space.reads.Store(0)
			space.bytes.Store(0)
		}
	}
	require.NoError(t, it.Err())
	stats := s.Stats()
	return forecast{runs: stats.Runs, passes: stats.MergePasses, written: stats.BytesSpilled, readSize: int(space.bytes.Load() / space.reads.Load())}
}

func TestRealSortsCostWhatTheModelSays(t *testing.T) {
	if race.Enabled || testing.Short() {
		t.Skip("they spill 300 MB")
	}
	for _, w := range []workload{
		{budget: int64(testutil.InPages(mib)), input: 60e6, writers: 1, workers: 1},
		{budget: 12 * mib, input: 200e6, writers: 1, workers: 1, slow: true},
	} {
		want, got := simulate(w), measure(t, w)
		t.Logf("%+v\nmodel: %+v\nreal:  %+v", w, want, got)
		assert.Equal(t, want.passes, got.passes)
		assert.InEpsilon(t, want.runs, got.runs, 0.15)
		assert.InEpsilon(t, want.written, got.written, 0.05)
		// The last runs may stay in memory, and take up to a quarter of the room from the reads.
		assert.InEpsilon(t, want.readSize, got.readSize, 1.0/3)
	}
}
