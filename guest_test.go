package tungsort_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/shuffle"
)

// These tests are of how a sorter behaves towards the rest of its process.

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// A stall holds up whoever comes to it first, until it is released.
type stall struct {
	reached, released chan struct{}
	once              sync.Once
}

func newStall() *stall { return &stall{reached: make(chan struct{}), released: make(chan struct{})} }

func (s *stall) wait() { s.once.Do(func() { close(s.reached); <-s.released }) }

func (s *stall) Write(p []byte) (int, error) { s.wait(); return len(p), nil }

func TestAnOutputThatIsHeldUpGivesItsMemory(t *testing.T) {
	format := func(dst, key, _ []byte) []byte { return append(dst, key...) }
	l := load{records: 60_000, valueSize: 88}
	sorter := func(t *testing.T, opts tungsort.Options) *tungsort.Sorter {
		s := newSorter(t, opts)
		require.NoError(t, l.add(s))
		return s
	}
	outputs := map[string]func(*testing.T, tungsort.Options) func(io.Writer) error{
		"WriteSorted": func(t *testing.T, opts tungsort.Options) func(io.Writer) error {
			s := sorter(t, opts)
			return func(w io.Writer) error { return s.WriteSorted(w, format) }
		},
		"WriteTo": func(t *testing.T, opts tungsort.Options) func(io.Writer) error {
			r := finish(t, sorter(t, opts))
			return func(w io.Writer) error { _, err := r.WriteTo(w); return err }
		},
	}
	for _, strategy := range []shuffle.Strategy{shuffle.BypassMerge, shuffle.Serialized, shuffle.Sort} {
		outputs[strategy.String()] = func(t *testing.T, opts tungsort.Options) func(io.Writer) error {
			w, err := shuffle.NewWriter(t.Context(), opts.Manager.NewTask("map"), shuffle.Spec{Partitions: 16, Strategy: strategy}, shuffle.WriterOptions{})
			require.NoError(t, err)
			for i := range l.records {
				require.NoError(t, w.WriteRow(i%16, make([]byte, 96)))
			}
			return func(dst io.Writer) error { _, err := w.CommitTo(dst); return err }
		}
	}
	for name, prepare := range outputs {
		t.Run(name, func(t *testing.T) {
			m := testutil.Manager(t, 16<<20, nil)
			write, dst, written := prepare(t, tungsort.Options{Manager: m}), newStall(), make(chan error)
			go func() { written <- write(dst) }()
			<-dst.reached
			require.Greater(t, m.Snapshot().Held, int64(5<<20))
			assert.NoError(t, m.SetLimit(t.Context(), 3<<20))
			close(dst.released)
			require.NoError(t, <-written)
		})
	}
}

// Two processes commit map outputs to each other, and sort what they receive.
func TestCommitsThatFeedEachOthersSorters(t *testing.T) {
	var writers [2]*shuffle.Writer
	var sorters [2]*tungsort.Sorter
	for i := range writers {
		m := testutil.Manager(t, 6<<20, nil)
		w, err := shuffle.NewWriter(t.Context(), m.NewTask("map"), shuffle.Spec{Partitions: 4}, shuffle.WriterOptions{})
		require.NoError(t, err)
		writers[i], sorters[i] = w, newSorter(t, tungsort.Options{Manager: m})
		for n := range 45_000 {
			require.NoError(t, w.WriteRow(n%4, make([]byte, 96)))
		}
	}
	var commits sync.WaitGroup
	for i, w := range writers {
		commits.Go(func() {
			_, err := w.CommitTo(writerFunc(func(p []byte) (int, error) {
				for at := 0; at < len(p); at += 100 {
					if err := sorters[1-i].Add(nil, p[at:min(at+100, len(p))]); err != nil {
						return at, err
					}
				}
				return len(p), nil
			}))
			assert.NoError(t, err)
		})
	}
	commits.Wait()
	require.GreaterOrEqual(t, min(sorters[0].Stats().Records, sorters[1].Stats().Records), int64(45_000))
}

func TestAStuckCallbackHoldsNobodyUp(t *testing.T) {
	for name, set := range map[string]func(*tungsort.Options, func()){
		"Compare": func(o *tungsort.Options, wait func()) {
			o.Compare = func(a, b []byte) int { wait(); return bytes.Compare(a, b) }
		},
		"Combine": func(o *tungsort.Options, wait func()) {
			o.Combine = func(_, acc, _ []byte) []byte { wait(); return acc }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, stuck := testutil.Manager(t, 8<<20, nil), newStall()
			opts := tungsort.Options{Manager: m, Workers: 1}
			var armed atomic.Bool
			set(&opts, func() {
				if armed.Load() {
					stuck.wait()
				}
			})
			s, added := newSorter(t, opts), make(chan error)
			l := load{records: 60_000, valueSize: 88, keys: 10_000} // so few that Add folds them
			require.NoError(t, l.addRange(s, 0, 30_000))
			armed.Store(true)
			go func() { added <- l.addRange(s, 30_000, l.records) }()
			select {
			case <-stuck.reached:
			case err := <-added:
				t.Fatalf("Add never called it, and returned %v", err)
			}
			assert.ErrorIs(t, squeeze(t, m), tungsort.ErrOutOfMemory, "it declines")
			close(stuck.released)
			require.NoError(t, errors.Join(<-added, squeeze(t, m)))
		})
	}
}

func TestAnAskerLeavesASpillThatIsHeldUp(t *testing.T) {
	m, disk := testutil.Manager(t, 4<<20, nil), newStall()
	s := newSorter(t, tungsort.Options{Manager: m, Scratch: testutil.NewSpace(t, func() error { disk.wait(); return nil })})
	require.NoError(t, small.add(s))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-disk.reached; cancel() }()
	assert.ErrorIs(t, newConsumer(t, m.NewTask("rival"), nil).Acquire(ctx, 3<<20), context.Canceled)
	close(disk.released)
	require.NoError(t, small.check(s, nil))
}

func TestFewCallbacksFollowACancellation(t *testing.T) {
	cause := errors.New("cannot compare these")
	l := load{records: 60_000, valueSize: 16, keys: 20_000}
	for _, opts := range []tungsort.Options{{}, {Limit: 40_000}, {Unique: true}, {Combine: func(_, acc, _ []byte) []byte { return acc }}} {
		for _, at := range []int64{1, 100_000, 700_000} {
			ctx, cancel := context.WithCancelCause(t.Context())
			var calls atomic.Int64
			opts.MemoryLimit, opts.Workers, opts.Compare = 4<<20, 1, func(a, b []byte) int {
				if calls.Add(1) == at {
					cancel(cause)
				}
				return bytes.Compare(a, b)
			}
			s, err := tungsort.New(ctx, opts)
			require.NoError(t, err)
			if err = l.add(s); err == nil {
				err = s.WriteSorted(io.Discard, func(dst, _, _ []byte) []byte { return dst })
			}
			require.ErrorIs(t, err, context.Canceled)
			require.ErrorIs(t, err, cause)
			require.Less(t, calls.Load()-at, int64(2000))
			require.NoError(t, s.Close())
		}
	}
}

func TestADrainedSorterKeepsNothing(t *testing.T) {
	m := testutil.Manager(t, 4<<20, nil)
	s, err := tungsort.New(t.Context(), tungsort.Options{Manager: m})
	require.NoError(t, err)
	require.NoError(t, small.sort(s))
	require.Empty(t, m.Snapshot().Tasks)
	require.Zero(t, m.Snapshot().Held)
	require.NoError(t, errors.Join(s.Spill(), s.Close()))
}

// The first asker leaves while the merge that it is suspending is still at work on the runs.
func TestRunsStayWhileAMergeIsBeingSuspended(t *testing.T) {
	m, space, stuck := testutil.Manager(t, 16<<20, nil), testutil.NewSpace(t, nil), newStall()
	var armed atomic.Bool
	s := newSorter(t, tungsort.Options{Manager: m, Scratch: space, Workers: 4, Compare: func(a, b []byte) int {
		if armed.Load() {
			stuck.wait()
		}
		return bytes.Compare(a, b)
	}})
	l, read := load{records: 80_000, valueSize: 88}, make(chan error)
	require.NoError(t, l.add(s))
	it, err := s.Sorted()
	require.NoError(t, err)
	armed.Store(true)
	go func() { read <- l.read(it, nil) }()
	<-stuck.reached
	rival := newConsumer(t, m.NewTask("rival"), nil)
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		assert.Error(t, rival.Acquire(ctx, 8<<20))
		cancel()
	}
	assert.Empty(t, space.Files())
	close(stuck.released)
	require.NoError(t, <-read)
}
