package fuzz

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

// textbookCost returns the bytes that a plain merge sort writes and reads in some memory. Each
// writer fills its part of the memory and writes it as a run. Passes merge a run for each 16 KiB,
// and one such buffer is for their output. They go on until every iterator can merge what is left in
// its own part. Then the output is read some times over.
func textbookCost(input, memory int64, writers, iterators, reads int) int64 {
	const buffer = 16 << 10
	divide := func(a, b int64) int64 { return (a + b - 1) / b }
	cost := input + int64(reads)*input
	for runs := divide(input, memory/int64(writers)); runs > max(memory/int64(iterators)/buffer, 1); {
		runs, cost = divide(runs, memory/buffer-1), cost+2*input
	}
	return cost
}

// A costedSort is one sorter of a mix, with a scratch space of its own to count its bytes.
type costedSort struct {
	shape
	sorter *tungsort.Sorter
	space  *testutil.Space
	inputs []*tungsort.Writer
	seen   map[uint64]bool // the keys, if they are folded
}

// A shape is what the fuzzer has chosen for a sort.
type shape struct {
	records, valueSize, writers, workers int
	keys                                 uint64
	limit                                int64
	fold                                 string
	// iterators read in step. With split they have a range each, and otherwise all read everything.
	iterators int
	split     bool
}

func randomShape(r *rand.Rand, share int64) shape {
	s := shape{
		valueSize: pick(r, 24, 88, 400), writers: pick(r, 1, 1, 3, 8), workers: pick(r, 1, 2, 4),
		fold: pick(r, "", "", "unique", "append"), iterators: pick(r, 1, 1, 2, 4), split: r.IntN(2) == 0,
	}
	s.records = int(min(share*pick[int64](r, 2, 5, 12, 30), 12<<20)) / (8 + s.valueSize)
	s.keys = pick(r, uint64(s.records/8), 1<<60)
	s.limit = pick(r, 0, 0, 0, 100, int64(s.records/10), int64(s.records/2))
	return s
}

func (s *costedSort) open(t *testing.T, task *memory.Task) {
	s.space, s.seen = testutil.NewSpace(t, nil), map[uint64]bool{}
	opts := tungsort.Options{Task: task, Scratch: s.space, Workers: s.workers, Limit: s.limit, Unique: s.fold == "unique", MaxRecordSize: 16_000}
	if s.fold == "append" {
		opts.Combine = func(_, acc, value []byte) []byte { return append(acc, value...) }
	}
	var err error
	s.sorter, err = tungsort.New(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.sorter.Close()) })
	for range s.writers {
		w, err := s.sorter.NewWriter()
		require.NoError(t, err)
		s.inputs = append(s.inputs, w)
	}
}

// add adds the records from one number up to another, through the writers in turn.
func (s *costedSort) add(r *rand.Rand, from, to int) error {
	record := make([]byte, 8+s.valueSize)
	for i := from; i < to; i++ {
		key := r.Uint64N(s.keys) * 0x9e3779b97f4a7c15
		if s.fold != "" {
			s.seen[key] = true
		}
		binary.BigEndian.PutUint64(record, key)
		if err := s.inputs[i%s.writers].Add(record[:8], record[8:]); err != nil {
			return err
		}
	}
	return nil
}

// A cursor is an iterator that counts its records, and checks their order.
type cursor struct {
	*tungsort.Iterator
	last  []byte
	count *int64
}

func (s *costedSort) read(t *testing.T, count *int64) (cursors []*cursor) {
	for _, w := range s.inputs {
		require.NoError(t, w.Close())
	}
	if s.iterators == 1 {
		it, err := s.sorter.Sorted()
		require.NoError(t, err)
		return []*cursor{{Iterator: it, count: count}}
	}
	result, err := s.sorter.Finish()
	require.NoError(t, err)
	ranges := make([]tungsort.Range, s.iterators)
	if s.split {
		ranges, err = result.Split(s.iterators)
		require.NoError(t, err)
	}
	for _, keys := range ranges {
		it, err := result.Read(keys)
		require.NoError(t, err)
		cursors = append(cursors, &cursor{Iterator: it, count: count})
	}
	return cursors
}

// check holds a sort that has handed out some records to their number, and to its cost.
func (s *costedSort) check(t *testing.T, count, share int64) {
	want := int64(s.records)
	if s.fold != "" {
		want = int64(len(s.seen))
	}
	if s.limit > 0 {
		want = min(want, s.limit)
	}
	reads := 2 // one to find where to split, and one of the ranges
	if !s.split || s.iterators == 1 {
		want, reads = want*int64(s.iterators), s.iterators
	}
	require.Equal(t, want, count, "%+v", s.shape)

	var moved int64
	for _, f := range s.space.Files() {
		moved += int64(len(f.Data)) + f.Read
	}
	textbook := textbookCost(int64(s.records*(8+s.valueSize)), share, s.writers, s.iterators, reads)
	report := fmt.Sprintf("%.2f times the textbook's bytes in %d KiB for %+v", float64(moved)/float64(textbook), share>>10, s.shape)
	t.Log(report)
	require.LessOrEqual(t, moved, 2*textbook, report)
}

// newGreedyNeighbour returns a function that takes the neighbour's share from the others, and then
// all that is idle. It gives everything up whenever it is asked.
func newGreedyNeighbour(t *testing.T, m *memory.Manager, share int64) (grab func()) {
	var c *memory.Consumer
	c, err := m.NewTask("neighbour").NewConsumer(t.Context(), memory.ConsumerOptions{
		Spiller: memory.SpillFunc(func(context.Context, int64) error {
			c.Release(c.Usage().Held)
			return nil
		}),
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return func() {
		if lacking := share - c.Usage().Held; lacking > 0 {
			require.NoError(t, c.Acquire(t.Context(), lacking))
		}
		c.TryAcquire(c.Available())
	}
}

// FuzzCost holds cost as the other targets hold order. Sorters with any writers, folds and limits
// share a budget with greedy neighbours. They are filled in turns, and all their iterators are read
// in step. None may fail, or move more than twice the bytes of a textbook merge sort in its share.
func FuzzCost(f *testing.F) {
	for seed := range uint64(testutil.Scaled(12)) {
		f.Add(seed)
	}
	f.Add(uint64(35))  // a Split of a small output, whose share then shrinks
	f.Add(uint64(53))  // a Limit with a growing fold, whose runs fill the memory
	f.Add(uint64(137)) // a Limit that is above the number of keys
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 5))
		sorts, neighbours := make([]costedSort, pick(r, 1, 2, 2, 3)), make([]func(), pick(r, 0, 0, 1, 2))
		share := int64(testutil.InPages(pick(r, 1<<20, 1<<20, 2<<20)))
		m, err := memory.NewManager(memory.Options{Limit: int64(len(sorts)+len(neighbours)) * share})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, m.Close()) })
		// Shares go to tasks first, so sorters of one task have equal ones only with no neighbour.
		task, oneTask := m.NewTask("sort"), len(neighbours) == 0 && r.IntN(2) == 0
		for i := range sorts {
			if i > 0 && !oneTask {
				task = m.NewTask("sort")
			}
			sorts[i].shape = randomShape(r, share)
			sorts[i].open(t, task)
		}
		for i := range neighbours {
			neighbours[i] = newGreedyNeighbour(t, m, share)
		}
		grab := func() {
			for _, grab := range neighbours {
				grab()
			}
		}

		turns := pick(r, 1, 10, 300)
		for turn := range turns {
			for i := range sorts {
				s := &sorts[i]
				grab()
				require.NoError(t, s.add(r, s.records*turn/turns, s.records*(turn+1)/turns))
			}
		}
		var cursors []*cursor
		counts := make([]int64, len(sorts))
		for i := range sorts {
			cursors = append(cursors, sorts[i].read(t, &counts[i])...)
		}
		readInStep(t, cursors, pick(r, 100, 5000), grab)
		for i := range sorts {
			sorts[i].check(t, counts[i], share)
		}
	})
}

// readInStep takes a record from each cursor in turn, and calls pause after every so many rounds.
func readInStep(t *testing.T, cursors []*cursor, rounds int, pause func()) {
	for round, more := 0, true; more; round++ {
		if round%rounds == 0 {
			pause()
		}
		more = false
		for _, c := range cursors {
			if !c.Next() {
				continue
			}
			if bytes.Compare(c.last, c.Key()) > 0 {
				t.Fatalf("%x comes after %x", c.Key(), c.last)
			}
			c.last, more = append(c.last[:0], c.Key()...), true
			*c.count++
		}
	}
	for _, c := range cursors {
		require.NoError(t, c.Err())
	}
}
