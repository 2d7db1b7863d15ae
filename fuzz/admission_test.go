package fuzz

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

// sortTwice sorts the numbers below n, and pours the output into a second sorter that
// reverses it. So both are open at once, and the first is full when the second is made.
func sortTwice(ctx context.Context, opts tungsort.Options, n uint64, spill bool) (err error) {
	first, err := tungsort.New(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, first.Close()) }()
	key, value := make([]byte, 8), make([]byte, 88)
	for i := range n {
		binary.BigEndian.PutUint64(key, i*1_000_003%n) // a prime above n, so each number comes once
		if err := first.Add(key, value); err != nil {
			return err
		}
	}
	if spill {
		if err := first.Spill(); err != nil {
			return err
		}
	}
	opts.Descending = true
	second, err := tungsort.New(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, second.Close()) }()
	if err := drainNumbers(first, n, func(i uint64) uint64 { return i }, second.Add); err != nil {
		return err
	}
	return drainNumbers(second, n, func(i uint64) uint64 { return n - 1 - i }, func(_, _ []byte) error { return nil })
}

// drainNumbers checks that a sorter gives n records, the ith with the key want(i).
func drainNumbers(s *tungsort.Sorter, n uint64, want func(i uint64) uint64, use func(key, value []byte) error) error {
	it, err := s.Sorted()
	if err != nil {
		return err
	}
	var i uint64
	for ; it.Next(); i++ {
		if binary.BigEndian.Uint64(it.Key()) != want(i) {
			return fmt.Errorf("%w: record %d", errWrongOutput, i)
		}
		if err := use(it.Key(), it.Value()); err != nil {
			return err
		}
	}
	if it.Err() == nil && i != n {
		return fmt.Errorf("%w: %d records of %d", errWrongOutput, i, n)
	}
	return it.Err()
}

// The budget has room for the reservations of about a dozen. It starts full, so all must queue.
func TestAThousandQueriesOfTwoZstdSortsFinishOn64MiB(t *testing.T) {
	const queries, limit = 1000, 64 << 20
	m, err := memory.NewManager(memory.Options{Limit: limit})
	require.NoError(t, err)
	full, err := m.Admit(t.Context(), memory.TaskOptions{Reserve: limit})
	require.NoError(t, err)
	space := testutil.NewSpace(t, nil)
	var group sync.WaitGroup
	for i := range queries {
		group.Go(func() {
			opts := tungsort.Options{Codec: codec.Zstd, Scratch: space}
			task, err := m.Admit(t.Context(), memory.TaskOptions{Reserve: 2 * opts.LeastMemory()})
			if assert.NoError(t, err) {
				opts.Task = task
				assert.NoError(t, errors.Join(sortTwice(t.Context(), opts, 500, i%10 == 0), task.Close()))
			}
		})
	}
	for m.Snapshot().Queued < queries {
		time.Sleep(time.Millisecond)
	}
	require.NoError(t, full.Close())
	group.Wait()
	s := m.Snapshot()
	assert.Equal(t, [3]int64{queries + 1, queries, 0}, [3]int64{s.Counters.Admissions, s.Counters.Waits, s.Counters.Refusals})
	assert.LessOrEqual(t, s.Peak, int64(limit))
	assert.Empty(t, s.Tasks)
	assert.NoError(t, m.Close())
}

func TestMemoryLimitBesideManagerIsACap(t *testing.T) {
	m, space := testutil.Manager(t, 256<<20, nil), testutil.NewSpace(t, nil)
	opts := tungsort.Options{Manager: m, MemoryLimit: int64(testutil.InPages(1 << 20)), Scratch: space}
	require.NoError(t, sortTwice(t.Context(), opts, 50_000, false))
	assert.LessOrEqual(t, m.Snapshot().Peak, 2*opts.MemoryLimit, "each of the two has a cap")
	assert.NotEmpty(t, space.Files())
	assert.Empty(t, m.Snapshot().Tasks)
}

// FuzzAdmittedQueries runs more queries than fit on one budget, whose limit may keep moving.
// Some are capped, and some give up waiting. Every one that is admitted must finish.
func FuzzAdmittedQueries(f *testing.F) {
	for seed := range uint64(testutil.Scaled(6)) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 25))
		largest := 2 * tungsort.Options{Codec: codec.LZ4}.LeastMemory()
		m, space := testutil.Manager(t, pick[int64](r, 1, 3, 8)*largest, nil), testutil.NewSpace(t, nil)
		if r.IntN(2) == 0 {
			defer moveLimit(t, m, largest)()
		}
		var group sync.WaitGroup
		for i := range 16 {
			opts := tungsort.Options{Codec: pick(r, codec.None, codec.LZ4), Workers: pick(r, 1, 4), Scratch: space}
			reserve := 2 * opts.LeastMemory()
			query := memory.TaskOptions{Name: fmt.Sprint(i), Reserve: reserve, Limit: pick(r, 0, reserve, 3*reserve)}
			records, patience := pick[uint64](r, 10, 2000, 20_000), pick(r, time.Hour, time.Hour, time.Millisecond, 20*time.Millisecond)
			group.Go(func() {
				waiting, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				task, err := m.Admit(waiting, query)
				if err != nil {
					assert.ErrorIs(t, err, context.DeadlineExceeded)
					return
				}
				opts.Task = task
				assert.NoError(t, sortTwice(t.Context(), opts, records, false), "%+v", query)
				tasks := m.Snapshot().Tasks
				own := tasks[slices.IndexFunc(tasks, func(s memory.TaskSnapshot) bool { return s.Name == query.Name })]
				assert.True(t, query.Limit == 0 || own.Peak <= query.Limit, "%+v passed its limit", own)
				assert.NoError(t, task.Close())
			})
		}
		group.Wait()
		assert.Empty(t, m.Snapshot().Tasks)
	})
}
