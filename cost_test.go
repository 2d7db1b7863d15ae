package tungsort_test

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/page"
)

// This file holds shapes that invite thrashing or quadratic work to the bytes that they move.
// FuzzCost, in package fuzz, does so for random ones.

// Each sorter's runs need most of the budget for one merge, as the two sides of a merge join may.
func TestSortersThatAreReadInStepDoNotThrash(t *testing.T) {
	const budget = 1 << 20
	l := load{records: 150_000, valueSize: 88}
	for _, c := range []struct {
		sorters, workers int
		oneTask          bool
	}{{2, 1, true}, {2, 2, false}, {3, 2, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			space := newMeter(t)
			opts := tungsort.Options{Manager: plainManager(t, int64(c.sorters)*budget/2), Scratch: space, Workers: c.workers, MaxRecordSize: 100}
			if c.oneTask {
				opts.Manager, opts.Task = nil, opts.Manager.NewTask("join")
			}
			var sides []*tungsort.Iterator
			for range c.sorters {
				s := newSorter(t, opts)
				require.NoError(t, l.add(s))
				it, err := s.Sorted()
				require.NoError(t, err)
				sides = append(sides, it)
			}
			records, _ := readInStep(t, sides)
			require.Equal(t, c.sorters*l.records, records)
			require.Less(t, space.readBytes.Load(), int64(3*96*records))
		})
	}
}

func TestIteratorsOfOneResultThatAreReadInStepDoNotThrash(t *testing.T) {
	const iterators = 4
	l, space := load{records: 150_000, valueSize: 88}, newMeter(t)
	s := newSorter(t, tungsort.Options{MemoryLimit: 1 << 20, Scratch: space})
	require.NoError(t, l.add(s))
	records, _ := readInStep(t, readEach(t, finish(t, s), make([]tungsort.Range, iterators)))
	require.Equal(t, iterators*l.records, records)
	require.Less(t, space.readBytes.Load(), int64(2*96*records))
}

// The results grow with the input, so to fold all that is kept again and again would be quadratic.
func TestALimitWithAGrowingFoldCostsWhatTheFoldDoes(t *testing.T) {
	const keys, limit = 40, 30
	for _, records := range []int{keys * testutil.Scaled(1250), keys * testutil.Scaled(5000)} {
		space := newMeter(t)
		s := newSorter(t, tungsort.Options{MemoryLimit: 4 << 20, Limit: limit, Combine: appendValues, Scratch: space})
		require.NoError(t, load{records: records, valueSize: 100, keyOf: func(id uint64) uint64 { return id % keys }}.add(s))
		it, err := s.Sorted()
		require.NoError(t, err)
		got, valueBytes := readInStep(t, []*tungsort.Iterator{it})
		require.Equal(t, [2]int{limit, records / keys * limit * 100}, [2]int{got, valueBytes})
		require.Less(t, space.writtenBytes.Load(), int64(2*108*records))
		require.Less(t, space.readBytes.Load(), int64(3*108*records))
	}
}

func TestWritersShareOneTopN(t *testing.T) {
	budget := int64(max(8<<20, 1024*page.Round(1)))
	n, limit := uint64(testutil.Scaled(400_000)), budget/10/96
	for name, order := range map[string]func(i uint64) uint64{"random": mix, "each the best so far": func(i uint64) uint64 { return n - i }} {
		for _, writers := range []int{1, 16, 64} {
			s := newSorter(t, tungsort.Options{MemoryLimit: budget, Limit: limit})
			all := make([]*tungsort.Writer, writers)
			for i := range all {
				var err error
				all[i], err = s.NewWriter()
				require.NoError(t, err)
			}
			key, value := make([]byte, 8), make([]byte, 88)
			for i := range n {
				binary.BigEndian.PutUint64(key, order(i))
				if err := all[i%uint64(writers)].Add(key, value); err != nil {
					require.NoError(t, err)
				}
			}
			for _, w := range all {
				require.NoError(t, w.Close())
			}
			require.EqualValues(t, min(limit, int64(n)), endings["Sorted"](t, s))
			require.Zero(t, s.Stats().BytesSpilled, "%s, %d writers", name, writers)
		}
	}
}

// A batch that folds grows ahead of its records. What it leaves empty must not cost them their place.
func TestAFoldThatFitsHalfOfTheBudgetDoesNotSpill(t *testing.T) {
	budget := int64(max(16<<20, 2048*page.Round(1)))
	for _, writers := range []int{1, 2, 8} {
		for _, percent := range []int64{13, 17, 25, 35, 50} {
			s := newSorter(t, tungsort.Options{MemoryLimit: budget, Combine: func(_, acc, value []byte) []byte { return append(acc[:0], value...) }})
			all := make([]*tungsort.Writer, writers)
			for i := range all {
				var err error
				all[i], err = s.NewWriter()
				require.NoError(t, err)
			}
			n, record := uint64(budget*percent/100/150), make([]byte, 300)
			for i := range n {
				binary.BigEndian.PutUint64(record, mix(i)%n)
				if err := all[i%uint64(writers)].Add(record[:8], record[8:10+mix(i)>>40%280]); err != nil {
					require.NoError(t, err)
				}
			}
			for _, w := range all {
				require.NoError(t, w.Close())
			}
			endings["Sorted"](t, s)
			require.Zero(t, s.Stats().BytesSpilled, "%d%% of the budget, %d writers", percent, writers)
		}
	}
}
