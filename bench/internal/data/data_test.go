package data

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const n = 1000

var shapes = []Keys{
	Uniform, Sorted, Reversed, NearlySorted, Sixteen, Zipf, Equal,
	Timestamps, URLs, URLCounts, GoSource, Paths, Ascending, Descending, Shuffled, FewGroups, SharedPrefix, LastByte, Prefixes,
	Mixed, Index,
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
		Ascending:    {[2]int{n, n}, [2]int{0, 0}},
		Descending:   {[2]int{n, n}, [2]int{n - 1, n - 1}},
		Shuffled:     {[2]int{n, n}, [2]int{450, 550}},
		FewGroups:    {[2]int{590, 670}, [2]int{450, 550}},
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

func TestDivide(t *testing.T) {
	written := func(write func(io.Writer) (int, error)) []byte {
		var file bytes.Buffer
		_, err := write(&file)
		require.NoError(t, err)
		return file.Bytes()
	}
	standard, mixed := Set{Keys: Uniform, N: n, Size: StandardSize}, Set{Keys: Mixed, N: n}
	integers, groups := Set{Keys: Shuffled, N: n, Size: 8}, Set{Keys: FewGroups, N: n, Size: 32}
	for set, source := range map[Set]*Source{
		standard: NewSource(nil),
		mixed:    NewSource(written(mixed.WriteRecords)),
		integers: NewTable(written(integers.WriteColumns), 8).Source(),
		groups:   NewTable(written(groups.WriteColumns), 32).Source(),
	} {
		want := records(t, set)
		for _, part := range source.Divide(n, 3) {
			if set == groups {
				rows := part.Rows()
				require.Equal(t, part.N, rows.Len())
				assert.Equal(t, want[7], record{rows.Key(7), rows.Value(7)})
				least := make([]byte, 8)
				rows.PutLeastKey(least, 5, 50)
				assert.Equal(t, slices.MinFunc(want[5:50], byKey).key, least)
			}
			for range part.N {
				key, value := part.Next()
				require.Equal(t, want[0], record{key, value}, set)
				want = want[1:]
			}
		}
		assert.Empty(t, want)
	}
	_, err := mixed.WriteColumns(io.Discard)
	assert.ErrorContains(t, err, "cannot be columns")
}

func TestMixedSizes(t *testing.T) {
	var keys, values []int
	for _, r := range records(t, Set{Keys: Mixed, N: n}) {
		keys, values = append(keys, len(r.key)), append(values, len(r.value))
	}
	assert.Equal(t, []int{20, 32, 8, 119}, []int{slices.Min(keys), slices.Max(keys), slices.Min(values), slices.Max(values)})
}

// tallyOf tallies numeric keys and stamps, given in turn, in a copy of kind.
func tallyOf(kind Tally, words ...uint64) *Tally {
	for pair := range slices.Chunk(words, 2) {
		kind.Add(binary.BigEndian.AppendUint64(nil, pair[0]), binary.BigEndian.AppendUint64(nil, pair[1]))
	}
	return &kind
}

func TestTallyCatchesRangesOutOfOrder(t *testing.T) {
	for _, kind := range []Tally{{}, {Thorough: true}} {
		check := func(ranges ...*Tally) error {
			out := kind
			for _, r := range ranges {
				out.Append(r)
			}
			return out.Sorts(tallyOf(kind, 3, 30, 1, 10, 2, 20))
		}
		assert.NoError(t, check(tallyOf(kind, 1, 10), tallyOf(kind), tallyOf(kind, 2, 20, 3, 30)))
		assert.ErrorContains(t, check(tallyOf(kind, 2, 20), tallyOf(kind), tallyOf(kind, 1, 10, 3, 30)), "out of order")
		assert.ErrorContains(t, check(tallyOf(kind, 1, 10), tallyOf(kind, 3, 30, 2, 20)), "out of order")
		assert.ErrorContains(t, check(tallyOf(kind, 1, 10), tallyOf(kind, 3, 30)), "2 records")
	}
}

func TestTallyCatchesWrongFolds(t *testing.T) {
	kind := Tally{Folded: true}
	input := tallyOf(kind, 7, 1, 3, 2, 7, 4)
	assert.NoError(t, tallyOf(kind, 3, 2, 7, 5).Sorts(input))
	assert.ErrorContains(t, tallyOf(kind, 3, 2, 7, 1, 7, 4).Sorts(input), "out of order")
	assert.ErrorContains(t, tallyOf(kind, 3, 3, 7, 4).Sorts(input), "differ")
	assert.ErrorContains(t, tallyOf(kind, 7, 5).Sorts(input), "differ")
}

func TestTableOrders(t *testing.T) {
	for keys, rows := range map[Keys][]string{
		Decimals:  {"0", "9", "10"},
		Intervals: {"chr2\t9\t20\tb", "chr2\t10\t20\ta", "chr2\t10\t20\tb", "chr10\t1\t2\ta", "chrX\t0\t1\ta"},
		PValues:   {"9.5e-12\trs2", "1e-05\trs1", "1e-05\trs2", "0.25\trs0"},
		Customers: {customerColumns, "2,\"Abe, A\",x,1,\"z\nz\"", "1,\"Bell, A\",x,1,\"\"\"a\"\"\""},
	} {
		for i := range rows {
			swapped := slices.Clone(rows)
			swapped[i], swapped[max(i-1, 0)] = swapped[max(i-1, 0)], swapped[i]
			tally, err := TallyLines(strings.NewReader(strings.Join(swapped, "\n")+"\n"), keys)
			require.NoError(t, err)
			assert.Equal(t, len(rows), tally.Count())
			assert.Equal(t, i == 0, tally.Sorts(tally) == nil, "%q", swapped)
		}
	}
}

// TestCustomersAreMinimallyQuoted holds the file to what a CSV writer makes of its
// fields, so that a peer that writes each row anew gives the same bytes.
func TestCustomersAreMinimallyQuoted(t *testing.T) {
	var file, rewritten strings.Builder
	_, err := Set{Keys: Customers, N: n}.WriteLines(&file)
	require.NoError(t, err)
	rows, err := csv.NewReader(strings.NewReader(file.String())).ReadAll()
	require.NoError(t, err)
	assert.Len(t, rows, n)
	require.NoError(t, csv.NewWriter(&rewritten).WriteAll(rows))
	assert.Equal(t, file.String(), rewritten.String())
}

func TestTallyCatchesWrongLines(t *testing.T) {
	tally := func(text string) *Tally {
		tally, err := TallyLines(strings.NewReader(text), URLCounts)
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
