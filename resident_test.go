package tungsort_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/internal/testutil"
)

// resident returns the bytes that a line of the kernel's status of this process gives.
func resident(t *testing.T, line string) int64 {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	kibibytes, err := strconv.ParseInt(string(regexp.MustCompile(line + `:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)
	require.NoError(t, err)
	return kibibytes << 10
}

// staysResident runs work in a process of its own, since a peak includes the tests before it. The
// process must stay within the budget and 16 MiB. This binary is larger than a program that only
// sorts, so such a program's code and first data are counted in place of its own.
func staysResident(t *testing.T, budget int64, work func()) {
	const child, smallProgram = "TUNGSORT_TEST_CHILD", 4500 << 10
	if runtime.GOOS != "linux" || race.Enabled || testing.Short() {
		t.Skip("it needs /proc, mapped pages and a second or two")
	}
	if os.Getenv(child) == "" {
		cmd := exec.CommandContext(t.Context(), testutil.Self(t), "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		t.Logf("%s", out)
		return
	}
	start := resident(t, "RssAnon")
	work()
	beyond := resident(t, "VmHWM") - resident(t, "RssFile") - start + smallProgram - budget
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	t.Logf("the budget and %.1f MiB; the heap has reached %d MiB, and the stacks have %d", float64(beyond)/(1<<20), heap.HeapSys>>20, heap.StackSys>>20)
	require.Less(t, beyond, int64(16<<20))
}

// A yielder lets other goroutines in now and then, as a writer that waits for its input does.
type yielder struct {
	*tungsort.Writer
	added int
}

func (y *yielder) Add(key, value []byte) error {
	if y.added++; y.added%1024 == 0 {
		runtime.Gosched()
	}
	return y.Writer.Add(key, value)
}

// addThroughOpenWriters is addInParallel with writers that are all open at once, and take turns.
func (l load) addThroughOpenWriters(t *testing.T, s *tungsort.Sorter, count int) {
	writers, done := make([]yielder, count), make(chan error)
	for i := range writers {
		var err error
		writers[i].Writer, err = s.NewWriter()
		require.NoError(t, err)
	}
	for i := range writers {
		go func() { done <- l.addRange(&writers[i], l.records*i/count, l.records*(i+1)/count) }()
	}
	for range writers {
		require.NoError(t, <-done)
	}
	for i := range writers {
		require.NoError(t, writers[i].Close())
	}
}

func TestHundredsOfWritersStayResident(t *testing.T) {
	const budget = 16 << 20
	staysResident(t, budget, func() {
		l, s := load{records: 1_500_000, valueSize: 88}, newSorter(t, tungsort.Options{MemoryLimit: budget})
		l.addThroughOpenWriters(t, s, 256)
		require.NoError(t, l.check(s, nil))
	})
}

// One key's result grows until the budget cannot cover it, among as many keys that never repeat.
func TestAFoldThatGrowsToItsLimitStaysResident(t *testing.T) {
	const budget = 48 << 20
	staysResident(t, budget, func() {
		fold := func(postings uint64) (longest int, err error) {
			s := newSorter(t, tungsort.Options{MemoryLimit: budget, Combine: appendValues})
			defer func() { require.NoError(t, s.Close()) }()
			key, value := make([]byte, 8), make([]byte, 64)
			for i := range 2 * postings {
				binary.BigEndian.PutUint64(key, i%2*mix(i))
				if err := s.Add(key, value); err != nil {
					return 0, err
				}
			}
			it, err := s.Sorted()
			if err != nil {
				return 0, err
			}
			for it.Next() {
				longest = max(longest, len(it.Value()))
			}
			return longest, it.Err()
		}
		longest, err := fold(budget / 4 / 64)
		require.NoError(t, err)
		require.Equal(t, budget/4, longest)
		_, err = fold(budget / 64)
		require.ErrorIs(t, err, tungsort.ErrRecordTooLarge)
	})
}

func TestAnyNumberOfSavedResultsStaysResident(t *testing.T) {
	const budget, results = 8 << 20, 100_000
	staysResident(t, budget, func() {
		// A section has no state that Open uses, so one can stand for many, and take no memory here.
		l := load{records: 3, valueSize: 8}
		sections := slices.Repeat([]*io.SectionReader{section(save(t, tungsort.Options{}, l.add))}, results)
		sections[results-1] = section(save(t, tungsort.Options{Codec: codec.LZ4}, l.add))
		r := open(t, tungsort.Options{MemoryLimit: budget}, sections...)
		require.Equal(t, results*l.records, count(t, r, tungsort.Range{}))
		require.NoError(t, r.Close()) // the next Open has a budget of its own

		sections[results-2] = nil
		_, err := tungsort.Open(t.Context(), tungsort.Options{MemoryLimit: budget}, sections...)
		require.ErrorContains(t, err, fmt.Sprint("saved result ", results-2, " is nil"))
	})
}
