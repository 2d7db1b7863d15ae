package tungsort_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/race"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/scratch"
)

// A scenario is a sort that a fault is put into.
type scenario struct {
	name   string
	limit  int64
	load   load
	opts   tungsort.Options
	passes int
	// step is the distance between the faults that are tried.
	step int
	// uncached makes the runs long, and has them read ahead.
	uncached bool
}

var narrow = tungsort.Options{MaxRecordSize: 1000}

var scenarios = []scenario{
	{"passes", narrow.LeastMemory(), load{records: testutil.InPages(testutil.InPages(1200)), valueSize: 900, keys: 9}, narrow, 2, 3, false},
	{"wide", reservation, load{records: 8, valueSize: 60_000, keys: 3}, tungsort.Options{}, 1, 1, false},
	{"workers", 6 << 20, load{records: 1200, valueSize: 6000, keys: 9}, tungsort.Options{Workers: 2, Codec: codec.Snappy}, 1, 7, false},
	{"read ahead", 2 << 20, load{records: 4000, valueSize: 900, keys: 99}, tungsort.Options{Workers: 2}, 1, 11, true},
	{"long runs", 10 << 20, load{records: 28_000, valueSize: 900, keys: 999}, tungsort.Options{Workers: 2}, 1, 131, true},
}

// eachFault runs each scenario with a fault at one call after another, until
// there is no such call. Each run must give the wanted error, or the right output.
func eachFault(t *testing.T, want error, arm func(*testing.T, testutil.Hook, context.CancelFunc) (onMap, onIO testutil.Hook)) {
	for _, sc := range scenarios {
		step := sc.step
		if race.Enabled || testing.Short() {
			step = 6*step + 1
		}
		for n, struck := 0, true; struck; n += step {
			require.True(t, t.Run(fmt.Sprint(sc.name, n), func(t *testing.T) {
				fail, came := testutil.FailAt(n)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				onMap, onIO := arm(t, fail, cancel)
				opts := sc.opts
				space := testutil.NewSpace(t, onIO)
				space.Uncached = sc.uncached
				opts.Manager, opts.Scratch = testutil.Manager(t, sc.limit, onMap), space
				s, err := tungsort.New(ctx, opts)
				if err != nil {
					require.ErrorIs(t, err, want)
					return
				}
				if err = sc.load.sort(s); err != nil {
					require.ErrorIs(t, err, want)
					require.Error(t, s.Add(nil, nil), "the error sticks")
				}
				require.NoError(t, s.Close())
				if struck = came(); !struck {
					require.NoError(t, err)
					require.GreaterOrEqual(t, s.Stats().MergePasses, sc.passes)
					require.Greater(t, n, 10)
				} else if errors.Is(want, testutil.ErrInjected) { // A refused page may only cause a spill.
					require.Error(t, err, "a fault went unreported")
				}
			}))
		}
	}
}

func TestFailingTheNthIOCall(t *testing.T) {
	eachFault(t, testutil.ErrInjected, func(_ *testing.T, fail testutil.Hook, _ context.CancelFunc) (_, onIO testutil.Hook) { return nil, fail })
}

func TestFailingTheNthPage(t *testing.T) {
	eachFault(t, tungsort.ErrOutOfMemory, func(_ *testing.T, fail testutil.Hook, _ context.CancelFunc) (onMap, _ testutil.Hook) {
		return fail, nil
	})
}

func TestCancellingAtTheNthStep(t *testing.T) {
	eachFault(t, context.Canceled, func(_ *testing.T, fail testutil.Hook, cancel context.CancelFunc) (onMap, onIO testutil.Hook) {
		hook := func() error {
			if fail() != nil {
				cancel()
			}
			return nil
		}
		return hook, hook
	})
}

func TestCancellationStopsEachPhase(t *testing.T) {
	for _, phase := range []string{"add", "sort", "read"} {
		ctx, cancel := context.WithCancel(t.Context())
		at := func(p string) {
			if p == phase {
				cancel()
			}
		}
		s, err := tungsort.New(ctx, tungsort.Options{MemoryLimit: 6 << 20, Workers: 2})
		require.NoError(t, err)
		l := load{records: 100_000, valueSize: 88}
		at("add")
		if err = l.add(s); err == nil {
			at("sort")
			err = l.check(s, func(int) error { at("read"); return nil })
		}
		require.ErrorIs(t, err, context.Canceled, phase)
		require.ErrorIs(t, s.Add(nil, nil), context.Canceled)
		require.NoError(t, s.Close())
		cancel()
	}
}

func TestDamageToEachByteOfARun(t *testing.T) {
	l := load{records: 9, valueSize: 16}
	m := testutil.Manager(t, 8<<20, nil)
	for _, c := range codecs {
		for name, damage := range map[string]func(data []byte, i int) []byte{
			"flip": func(data []byte, i int) []byte { data[i] ^= 1 << (i % 8); return data },
			"cut":  func(data []byte, i int) []byte { return data[:i] },
		} {
			step := 1
			if race.Enabled && c != codec.None {
				step = 11
			}
			for i, size := 0, 1; i < size; i += step {
				space := testutil.NewSpace(t, nil)
				s := newSorter(t, tungsort.Options{Manager: m, Scratch: space, Codec: c})
				for run := range 3 {
					require.NoError(t, errors.Join(l.addRange(s, 3*run, 3*run+3), s.Spill()))
				}
				file := space.Files()[0]
				size = len(file.Data)
				file.Data = damage(file.Data, i)
				require.ErrorIs(t, l.check(s, nil), tungsort.ErrCorrupt, "%v: %s byte %d", c, name, i)
				require.NoError(t, s.Close())
			}
		}
	}
}

func TestAnUnusableDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	s := newSorter(t, tungsort.Options{MemoryLimit: 1 << 20, TempDirs: []string{dir}})
	err := small.add(s)
	require.ErrorIs(t, err, os.ErrNotExist)
	require.ErrorContains(t, err, dir)
	require.Equal(t, err, s.Add(nil, nil))
	_, again := s.Sorted()
	require.Equal(t, err, again)
}

func TestAQuotaLeavesNothingBehind(t *testing.T) {
	descriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd") // none, except on Linux
		return len(entries)
	}
	dir := t.TempDir()
	disk, err := scratch.New(scratch.Options{Dirs: []string{dir}, Quota: 1 << 20})
	require.NoError(t, err)
	before := descriptors()
	s := newSorter(t, tungsort.Options{MemoryLimit: 1 << 20, Scratch: disk})
	require.ErrorIs(t, small.sort(s), tungsort.ErrDiskFull)
	require.LessOrEqual(t, descriptors(), before)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
	require.NoError(t, load{records: 8000, valueSize: 88}.sort(newSorter(t, tungsort.Options{MemoryLimit: 1 << 20, Scratch: disk})))
}

func TestAFailedSpillIsTheVictimsError(t *testing.T) {
	m := testutil.Manager(t, 4<<20, nil)
	s := newSorter(t, tungsort.Options{Manager: m, Scratch: testutil.NewSpace(t, func() error { return testutil.ErrInjected })})
	require.NoError(t, small.add(s))
	require.NoError(t, newConsumer(t, m.NewTask("rival"), nil).Acquire(t.Context(), 2<<20))
	require.ErrorIs(t, small.check(s, nil), testutil.ErrInjected)
}

func TestAComparatorsPanicReachesTheCaller(t *testing.T) {
	l := load{records: 3000, valueSize: 3000}
	for _, byRival := range []bool{false, true} {
		for _, n := range []int64{1, 5000, 12_000, 20_000, 30_000} {
			var calls atomic.Int64
			m := testutil.Manager(t, 6<<20, nil)
			s := newSorter(t, tungsort.Options{Manager: m, Workers: 2, Compare: func(a, b []byte) int {
				if calls.Add(1) == n {
					panic("boom")
				}
				return bytes.Compare(a, b)
			}})
			require.PanicsWithValue(t, "boom", func() {
				for i := 0; i < l.records; i += 300 {
					require.NoError(t, l.addRange(s, i, i+300))
					if byRival {
						require.NotPanics(t, func() { require.NoError(t, squeeze(t, m)) })
					}
				}
				require.NoError(t, l.check(s, nil))
			}, "call %d", n)
			require.ErrorContains(t, s.Add(nil, nil), "panic")
		}
	}
}

func TestAFoldBeyondTheLargestRecord(t *testing.T) {
	s := newSorter(t, tungsort.Options{MaxRecordSize: 1000, Combine: func(_, acc, value []byte) []byte { return append(acc, value...) }})
	require.ErrorIs(t, load{records: 200, valueSize: 8, keys: 1}.sort(s), tungsort.ErrRecordTooLarge)
}
