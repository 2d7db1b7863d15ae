package data

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const n = 1000

var shapes = []Keys{
	Uniform, Sorted, Reversed, NearlySorted, Sixteen, Zipf, Equal,
	Timestamps, URLs, URLCounts, GoSource, SharedPrefix, LastByte, Prefixes,
}

type record struct{ key, value []byte }

func byKey(a, b record) int { return bytes.Compare(a.key, b.key) }

func records(t *testing.T, s Set) []record {
	t.Helper()
	var file bytes.Buffer
	count, err := s.WriteRecords(&file)
	require.NoError(t, err)
	require.Equal(t, s.N, count)
	all := make([]record, count)
	source := NewSource(file.Bytes())
	for i := range all {
		all[i].key, all[i].value = source.Next()
	}
	return all
}

func lines(t *testing.T, s Set) []string {
	t.Helper()
	var file strings.Builder
	count, err := s.WriteLines(&file)
	require.NoError(t, err)
	require.Equal(t, s.N, count)
	return strings.Split(strings.TrimSuffix(file.String(), "\n"), "\n")
}

func TestStandardWorkload(t *testing.T) {
	assert.Equal(t, uint64(0xbdd732262feb6e95), Random(0))
	generated := NewSource(nil)
	for i, want := range records(t, Set{Keys: Uniform, N: n, Size: StandardSize}) {
		key, value := generated.Next()
		require.Equal(t, want, record{key, value})
		require.Equal(t, uint64(i), binary.BigEndian.Uint64(value))
	}
}

func TestShapes(t *testing.T) {
	for keys, want := range map[Keys]struct{ distinct, descents [2]int }{
		Uniform:      {[2]int{n, n}, [2]int{450, 550}},
		Sorted:       {[2]int{n, n}, [2]int{0, 0}},
		Reversed:     {[2]int{n, n}, [2]int{n - 1, n - 1}},
		NearlySorted: {[2]int{n, n}, [2]int{1, 30}},
		Sixteen:      {[2]int{16, 16}, [2]int{400, 550}},
		Zipf:         {[2]int{100, 500}, [2]int{400, 550}},
		Equal:        {[2]int{1, 1}, [2]int{0, 0}},
		LastByte:     {[2]int{64, 64}, [2]int{400, 550}},
	} {
		set := Set{Keys: keys, N: n, Size: 96}
		var recordKeys []string
		for _, r := range records(t, set) {
			recordKeys = append(recordKeys, string(r.key))
		}
		for _, all := range [][]string{recordKeys, lines(t, set)} {
			descents := 0
			for i := 1; i < n; i++ {
				if all[i] < all[i-1] {
					descents++
				}
			}
			slices.Sort(all)
			distinct := len(slices.Compact(all))
			assert.True(t, want.descents[0] <= descents && descents <= want.descents[1], "%s: %d descents", keys, descents)
			assert.True(t, want.distinct[0] <= distinct && distinct <= want.distinct[1], "%s: %d distinct", keys, distinct)
		}
	}
	_, err := Set{Keys: "odd", N: 1}.WriteLines(new(bytes.Buffer))
	assert.ErrorContains(t, err, `unknown key shape "odd"`)
}

func TestSizes(t *testing.T) {
	for _, size := range []int{8, 16, 96, 1000} {
		set := Set{Keys: Uniform, N: n, Size: size, Text: size == 1000}
		for _, r := range records(t, set) {
			require.Equal(t, size, len(r.key)+len(r.value))
		}
		for _, line := range lines(t, set) {
			require.Len(t, line, size-1)
		}
	}
}

func TestTallyCatchesWrongRecords(t *testing.T) {
	sets := []Set{{Keys: Uniform, N: n, Size: 8}}
	for _, keys := range shapes {
		sets = append(sets, Set{Keys: keys, N: n, Size: 96})
	}
	for _, set := range sets {
		input := records(t, set)
		require.Equal(t, input, records(t, set), "%v is not repeatable", set)
		sorted := slices.SortedStableFunc(slices.Values(input), byKey)
		check := func(output []record, thorough bool) error {
			in := Tally{Ranked: !set.Keys.Numeric(), Thorough: thorough}
			out := in
			for _, r := range input {
				in.Add(r.key, r.value)
			}
			for _, r := range output {
				out.Add(r.key, r.value)
			}
			return out.Sorts(&in)
		}
		for _, thorough := range []bool{false, true} {
			assert.NoError(t, check(sorted, thorough), set)
			assert.ErrorContains(t, check(sorted[1:], thorough), "999 records", set)
			assert.ErrorContains(t, check(slices.Concat(sorted[1:2], sorted[1:]), thorough), "differ", set)
			if set.Keys != Equal {
				assert.ErrorContains(t, check(slices.Concat(sorted[1:], sorted[:1]), thorough), "out of order", set)
			}
		}
		if last := &sorted[n-1]; len(last.value) > 0 {
			last.value = bytes.Clone(last.value)
			last.value[len(last.value)-1]++
			assert.ErrorContains(t, check(sorted, true), "differ", set)
		}
	}
}

func TestTallyCatchesWrongLines(t *testing.T) {
	tally := func(text string) *Tally {
		tally, err := TallyLines(strings.NewReader(text), CompareCounts)
		require.NoError(t, err)
		return tally
	}
	input := tally("a\t10\nc\t9\nb\t9\n")
	assert.NoError(t, tally("b\t9\nc\t9\na\t10\n").Sorts(input))
	assert.NoError(t, input.Holds(input))
	for output, want := range map[string]string{
		"a\t10\nb\t9\nc\t9\n": "out of order",
		"c\t9\nb\t9\na\t10\n": "out of order",
		"b\t9\nc\t9\n":        "2 records",
		"b\t9\nb\t9\na\t10\n": "differ",
		"b\t9\nc\t9\na\t10":   "differ",
	} {
		assert.ErrorContains(t, tally(output).Sorts(input), want, "%q", output)
	}
}
