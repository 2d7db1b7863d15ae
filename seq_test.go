package tungsort_test

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/testutil"
)

// collect returns a loop's values, and all of its errors.
func collect[T any](sorted iter.Seq2[T, error]) (values []T, err error) {
	for v, failure := range sorted {
		if failure != nil {
			err = errors.Join(err, failure)
		} else {
			values = append(values, v)
		}
	}
	return values, err
}

// manyReadings spill in a budget of 1 MiB.
func manyReadings(yield func(reading) bool) {
	for i := range uint32(60_000) {
		if !yield(reading{int64(mix(uint64(i)) % 1000), i}) {
			return
		}
	}
}

func byLevel(t *testing.T) tungsort.Encoding[reading] { return derived[reading](t, "-level") }

// checkedOptions fail the test if it ends with memory held or a file open.
func checkedOptions(t *testing.T, onScratch testutil.Hook) tungsort.Options {
	space := testutil.NewSpace(t, onScratch)
	return tungsort.Options{Manager: testutil.Manager(t, int64(testutil.InPages(1<<20)), nil), Scratch: space}
}

func TestSortSeqIsStableAndSortsAnewForEachLoop(t *testing.T) {
	opts := checkedOptions(t, nil)
	want := slices.SortedStableFunc(manyReadings, func(a, b reading) int { return cmp.Compare(b.level, a.level) })
	sorted := tungsort.SortSeq(t.Context(), manyReadings, byLevel(t), opts)
	require.Zero(t, opts.Manager.Snapshot().Reserved, "nothing is held before a loop")
	for range 2 {
		got, err := collect(sorted)
		require.NoError(t, err)
		require.True(t, slices.Equal(want, got))
	}
}

func TestSortSeqFreesEverythingHoweverTheLoopEnds(t *testing.T) {
	panicsAtItsEnd := func(yield func(reading) bool) {
		manyReadings(yield)
		panic("input")
	}
	for name, test := range map[string]struct {
		input iter.Seq[reading]
		body  func() (goOn bool)
		panic any
	}{
		"to its end":         {manyReadings, func() bool { return true }, nil},
		"break":              {manyReadings, func() bool { return false }, nil},
		"panic in the body":  {manyReadings, func() bool { panic("body") }, "body"},
		"panic in the input": {panicsAtItsEnd, nil, "input"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := checkedOptions(t, nil)
			defer func() {
				require.Equal(t, test.panic, recover())
				require.Zero(t, opts.Manager.Snapshot().Reserved)
			}()
			for _, err := range tungsort.SortSeq(t.Context(), test.input, byLevel(t), opts) {
				if err != nil {
					t.Fatal(err)
				}
				if !test.body() {
					break
				}
			}
		})
	}
}

func TestSortSeqEndsWithOneError(t *testing.T) {
	failure := errors.New("failure")
	// requireFailure checks that the loop gets so many values, then the error, and no more.
	requireFailure := func(sorted iter.Seq2[reading, error], values int, want error) {
		t.Helper()
		var errs []error
		for v, err := range sorted {
			errs = append(errs, err)
			require.True(t, err == nil || v == reading{})
		}
		require.Len(t, errs, values+1)
		require.ErrorIs(t, errs[values], want)
	}
	opts := checkedOptions(t, nil)
	requireFailure(tungsort.SortSeq(t.Context(), manyReadings, byLevel(t), tungsort.Options{MemoryLimit: 1}), 0, tungsort.ErrOutOfMemory)

	e := byLevel(t)
	e.TryValue = func([]byte, reading) ([]byte, error) { return nil, failure }
	requireFailure(tungsort.SortSeq(t.Context(), manyReadings, e, opts), 0, failure)

	e, decoded := byLevel(t), 0
	e.Decode = func(_, _ []byte) (reading, error) {
		decoded++
		if decoded > 2 {
			return reading{level: 1}, failure
		}
		return reading{}, nil
	}
	requireFailure(tungsort.SortSeq(t.Context(), manyReadings, e, opts), 2, failure)

	for _, goesOn := range []bool{false, true} {
		ctx, cancel := context.WithCancelCause(t.Context())
		failing := func(yield func(reading) bool) {
			yield(reading{})
			cancel(failure)
			if goesOn {
				require.False(t, yield(reading{}), "the input is stopped at once")
			}
		}
		requireFailure(tungsort.SortSeq(ctx, failing, byLevel(t), opts), 0, failure)
	}

	noDisk := checkedOptions(t, func() error { return failure })
	endless := func(yield func(reading) bool) {
		for yield(reading{}) {
			continue
		}
	}
	requireFailure(tungsort.SortSeq(t.Context(), endless, byLevel(t), noDisk), 0, failure)
}
