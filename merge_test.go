package tungsort_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/internal/testutil"
)

type mergeRecord struct{ key, value string }

// A mergeInput overwrites each record with the next, and ends with an error if it has one.
type mergeInput struct {
	records    []mergeRecord
	key, value []byte
	err        error
}

func (in *mergeInput) Next() bool {
	clear(in.key)
	clear(in.value)
	if len(in.records) == 0 {
		return false
	}
	in.key, in.value = append(in.key[:0], in.records[0].key...), append(in.value[:0], in.records[0].value...)
	in.records = in.records[1:]
	return true
}

func (in *mergeInput) Key() []byte   { return in.key }
func (in *mergeInput) Value() []byte { return in.value }
func (in *mergeInput) Err() error    { return in.err }

// inputOfKeys returns an input in which each value is "v".
func inputOfKeys(keys ...string) *mergeInput {
	in := new(mergeInput)
	for _, key := range keys {
		in.records = append(in.records, mergeRecord{key, "v"})
	}
	return in
}

func mergeAll(ctx context.Context, t *testing.T, opts tungsort.Options, inputs ...tungsort.Records) (got []mergeRecord, err error) {
	it, err := tungsort.Merge(ctx, opts, inputs...)
	require.NoError(t, err)
	for key, value := range it.All() {
		if cap(key) != len(key) || cap(value) != len(value) {
			t.Fatal("an append would overwrite something")
		}
		got = append(got, mergeRecord{string(key), string(value)})
	}
	require.False(t, it.Next())
	require.Empty(t, it.Key())
	require.Empty(t, it.Value())
	return got, it.Err()
}

func appendValues(_, acc, value []byte) []byte { return append(acc, value...) }

func compareFolded(a, b []byte) int { return bytes.Compare(bytes.ToLower(a), bytes.ToLower(b)) }

func firstByteFolded(key []byte) uint64 { return uint64(append(bytes.ToLower(key), 0)[0]) }

func TestMergeEqualsAStableSort(t *testing.T) {
	manager := testutil.Manager(t, 1<<20, nil)
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(24, seed))
		opts := []tungsort.Options{{}, {}, {Compare: compareFolded}, {Compare: compareFolded, Prefix: firstByteFolded}}[seed%4]
		opts.Manager, opts.Descending, opts.Limit = manager, random.IntN(2) == 0, int64(random.IntN(2)*random.IntN(200))
		switch random.IntN(4) {
		case 0:
			opts.Unique = true
		case 1:
			opts.Combine = appendValues
		}
		compare := func(a, b mergeRecord) int {
			if opts.Descending {
				a, b = b, a
			}
			if opts.Compare != nil {
				return strings.Compare(strings.ToLower(a.key), strings.ToLower(b.key))
			}
			return strings.Compare(a.key, b.key)
		}
		shared := strings.Repeat("p", []int{0, 0, 6, 45, 45, 4094}[random.IntN(6)])
		var all []mergeRecord
		inputs := make([]tungsort.Records, []int{0, 1, 3, 8, 64}[random.IntN(5)])
		for i := range inputs {
			records := make([]mergeRecord, random.IntN(2+300/len(inputs)/(1+len(shared)/1000)))
			for j := range records {
				records[j] = mergeRecord{shared, fmt.Sprintf("%d.%d,", i, j)}
				for range random.IntN(5) {
					records[j].key += string("\x00aAb"[random.IntN(4)])
				}
			}
			slices.SortStableFunc(records, compare)
			inputs[i], all = &mergeInput{records: records}, append(all, records...)
		}
		slices.SortStableFunc(all, compare)
		var want []mergeRecord
		for _, r := range all {
			switch repeats := len(want) > 0 && compare(want[len(want)-1], r) == 0; {
			case repeats && opts.Combine != nil:
				want[len(want)-1].value += r.value
			case !repeats || !opts.Unique:
				want = append(want, r)
			}
		}
		if opts.Limit > 0 {
			want = want[:min(len(want), int(opts.Limit))]
		}
		got, err := mergeAll(t.Context(), t, opts, inputs...)
		require.NoError(t, err, seed)
		require.Equal(t, want, got, seed)
	}
}

// mergeModes are the options that each take a path of their own.
var mergeModes = map[string]tungsort.Options{
	"plain": {}, "unique": {Unique: true}, "fold": {Combine: appendValues}, "comparator": {Compare: compareFolded},
	"prefix": {Compare: compareFolded, Prefix: firstByteFolded},
}

func TestMergeNamesTheRecordThatIsOutOfOrder(t *testing.T) {
	for name, opts := range mergeModes {
		for _, shared := range []string{"", strings.Repeat("p", 40), strings.Repeat("p", 5000)} {
			first, second := inputOfKeys(shared+"a", shared+"z"), inputOfKeys(shared+"b", shared+"d", shared+"d", shared+"c")
			got, err := mergeAll(t.Context(), t, opts, first, second)
			require.ErrorIs(t, err, tungsort.ErrOutOfOrder, name)
			assert.ErrorContains(t, err, "in input 1, record 3 belongs before record 2", name)
			assert.Less(t, got[0].key, got[1].key)
			assert.NotContains(t, got, mergeRecord{shared + "c", "v"})
		}
	}
}

func TestMergeEndsWithAnInputsError(t *testing.T) {
	for name, opts := range mergeModes {
		for _, keys := range [][]string{nil, {"b"}} {
			failing := inputOfKeys(keys...)
			failing.err = testutil.ErrInjected
			got, err := mergeAll(t.Context(), t, opts, inputOfKeys("a", "c"), failing)
			require.ErrorIs(t, err, testutil.ErrInjected, name)
			assert.NotContains(t, got, mergeRecord{"c", "v"}, name)
			if opts.Combine != nil {
				assert.NotContains(t, got, mergeRecord{"b", "v"}, "a fold that may lack values")
			}
		}
	}
}

// cancellingInput gives one key for ever, and cancels a context on the way.
type cancellingInput struct {
	mergeInput
	left   int
	cancel func()
}

func (in *cancellingInput) Next() bool {
	if in.left--; in.left == 0 {
		in.cancel()
	}
	return in.left > -1000
}

func TestMergeHonoursItsContext(t *testing.T) {
	cause := errors.New("the query was killed")
	for name, opts := range mergeModes {
		ctx, cancel := context.WithCancelCause(t.Context())
		in := &cancellingInput{left: 500, cancel: func() { cancel(cause) }}
		_, err := mergeAll(ctx, t, opts, in)
		require.ErrorIs(t, err, context.Canceled, name)
		require.ErrorIs(t, err, cause, name)
		assert.Greater(t, in.left, -100, name)

		_, err = tungsort.Merge(ctx, opts)
		require.ErrorIs(t, err, cause, name)
	}
}

func TestMergeChargesWhatItCopies(t *testing.T) {
	manager := testutil.Manager(t, 2<<20, nil)
	long := func(n int) string { return strings.Repeat("k", n) }
	opts := tungsort.Options{Manager: manager, Scratch: testutil.NewSpace(t, func() error { return testutil.ErrInjected })}
	got, err := mergeAll(t.Context(), t, opts, inputOfKeys(long(100_000), long(600_000)), inputOfKeys(long(500_000)))
	require.NoError(t, err)
	assert.Len(t, got, 3)
	assert.Greater(t, manager.Snapshot().Peak, int64(600_000))

	_, err = mergeAll(t.Context(), t, opts, inputOfKeys(long(2<<20)))
	require.ErrorIs(t, err, tungsort.ErrRecordTooLarge)

	opts.Combine = appendValues
	oneKey := func() tungsort.Records {
		return &mergeInput{records: slices.Repeat([]mergeRecord{{"key", long(1000)}}, 300)}
	}
	got, err = mergeAll(t.Context(), t, opts, oneKey())
	require.NoError(t, err)
	assert.Equal(t, []mergeRecord{{"key", long(300_000)}}, got)

	opts.MaxRecordSize = 300_002
	_, err = mergeAll(t.Context(), t, opts, oneKey())
	require.ErrorIs(t, err, tungsort.ErrRecordTooLarge)

	opts.MaxRecordSize = 2 << 20
	_, err = tungsort.Merge(t.Context(), opts)
	require.ErrorIs(t, err, tungsort.ErrOutOfMemory)
}

func TestMergeThatIsClosedEarly(t *testing.T) {
	task := testutil.Manager(t, 1<<20, nil).NewTask("compaction")
	for name, opts := range mergeModes {
		opts.Task = task
		it, err := tungsort.Merge(t.Context(), opts, inputOfKeys("a", "b"))
		require.NoError(t, err)
		require.True(t, it.Next())
		require.NoError(t, errors.Join(it.Close(), it.Close(), it.Err()))
		assert.False(t, it.Next(), name)
		assert.Empty(t, it.Key(), name)
		assert.ErrorIs(t, it.Err(), tungsort.ErrClosed, name)
	}
	require.NoError(t, task.Close())
}

func TestMergeRefusesBadOptions(t *testing.T) {
	for want, opts := range map[string]tungsort.Options{
		"Limit is -1": {Limit: -1}, "MemoryLimit is -1": {MemoryLimit: -1}, "MaxRecordSize is -1": {MaxRecordSize: -1},
		"not both": {Unique: true, Combine: appendValues}, "only for use with Compare": {Prefix: firstByteFolded},
	} {
		_, err := tungsort.Merge(t.Context(), opts)
		assert.ErrorContains(t, err, want)
	}
}

func TestMergeAllocatesNothingForARecord(t *testing.T) {
	keys := make([]string, 5000)
	for i := range keys {
		keys[i] = fmt.Sprintf("%050d", i/2)
	}
	records := inputOfKeys(keys...).records
	for _, opts := range []tungsort.Options{{}, {Unique: true}, {Combine: appendValues}, {Compare: bytes.Compare}} {
		assert.Less(t, testing.AllocsPerRun(1, func() {
			it, err := tungsort.Merge(t.Context(), opts, &mergeInput{records: records}, &mergeInput{records: records})
			for require.NoError(t, err); it.Next(); {
				_ = it.Value()
			}
			require.NoError(t, it.Err())
		}), 100.0)
	}
}

func TestMemoryLimitBesideAManagerCapsAMerge(t *testing.T) {
	opts, key := tungsort.Options{Manager: testutil.Manager(t, 8<<20, nil)}, strings.Repeat("k", 2<<20)
	_, err := mergeAll(t.Context(), t, opts, inputOfKeys(key))
	require.NoError(t, err)
	opts.MemoryLimit = 1 << 20
	_, err = mergeAll(t.Context(), t, opts, inputOfKeys(key))
	require.ErrorIs(t, err, tungsort.ErrRecordTooLarge)
}
