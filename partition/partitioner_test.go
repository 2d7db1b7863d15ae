package partition

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/row"
)

// Stored shuffles depend on these. With 2^24 partitions, a partition is the
// first three bytes of the key's XXH64.
func TestHashNeverChanges(t *testing.T) {
	for key, want := range map[string][2]int{
		"":    {0xef46db, 186},
		"a":   {0xd24ec4, 164},
		"abc": {0x44bc2c, 53},
	} {
		require.Equal(t, want[0], must(must(NewHash(1<<24)).Partition([]byte(key))))
		require.Equal(t, want[1], must(must(NewHash(200)).Partition([]byte(key))))
	}
}

func TestFuncIsChecked(t *testing.T) {
	p := must(NewFunc(3, func(key []byte) int { return len(key) - 1 }))
	require.Equal(t, 2, must(p.Partition([]byte("abc"))))
	for _, key := range []string{"", "abcd"} {
		_, err := p.Partition([]byte(key))
		require.ErrorIs(t, err, ErrOutOfRange)
	}
}

func TestBadArguments(t *testing.T) {
	refused := func(_ Partitioner, err error) error { return err }
	schema := must(row.NewSchema(row.Int32, row.Bytes))
	for why, err := range map[string]error{
		"partitions is 0":   refused(NewHash(0)),
		"partitions is -1":  refused(NewRoundRobin(-1, 0)),
		"partitions is -2":  refused(NewRDDStringHash(-2)),
		"function is nil":   refused(NewFunc(1, nil)),
		"no column 2":       refused(NewSQLHash(1, schema, 0, 2)),
		"no column -1":      refused(NewRDDHash(1, schema, -1)),
		"column 1 is bytes": refused(NewRDDHash(1, schema, 1)),
		"too many":          refused(NewRange(1, [][]byte{{1}})),
		"bound 1 is not":    refused(NewRange(3, [][]byte{{1}, {1}})),
	} {
		require.ErrorContains(t, err, why)
	}
	for _, p := range []Partitioner{must(NewSQLHash(2, schema, 0)), must(NewRDDHash(2, schema, 0))} {
		_, err := p.Partition([]byte("no row"))
		require.ErrorIs(t, err, row.ErrInvalid)
	}
	_, err := NewSample(SampleOptions{MemoryLimit: 100})
	require.ErrorContains(t, err, "MemoryLimit is 100")
}

func TestRoundRobinSurvivesARetry(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	records := make([][]byte, 7000)
	for i := range records {
		records[i] = []byte(strconv.Itoa(max(0, random.IntN(2000)-1000))) // half are "0"
	}
	attempt := func() (partitions [7][]string, err error) {
		p := must(NewRoundRobin(len(partitions), 3))
		for _, record := range records {
			i, err := p.Partition(record)
			if err != nil {
				return partitions, err
			}
			partitions[i] = append(partitions[i], string(record))
		}
		return partitions, nil
	}

	slices.SortFunc(records, bytes.Compare)
	first := must(attempt())
	for _, p := range first {
		require.Len(t, p, 1000)
	}

	// In another order the retry is refused, rather than lose records.
	random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	_, err := attempt()
	require.ErrorIs(t, err, ErrUnsorted)
	slices.SortFunc(records, bytes.Compare)
	require.Equal(t, first, must(attempt()))
}

func TestRoundRobinSpreadsSmallTasks(t *testing.T) {
	var counts [16]int
	for task := range 1600 {
		counts[must(must(NewRoundRobin(16, task)).Partition(nil))]++
	}
	require.LessOrEqual(t, slices.Max(counts[:]), 105)
}

func TestNoAllocation(t *testing.T) {
	r, columns := sparkRow("string:c3a9ff,double:8000000000000000")
	for _, p := range []Partitioner{
		NewSingle(), must(NewHash(math.MaxInt32)), must(NewSQLHash(9, r.Schema(), columns...)), must(NewRDDHash(9, r.Schema(), 0)),
		must(NewRDDStringHash(9)), must(NewRoundRobin(9, 0)), must(NewRange(9, [][]byte{{0}, {1}})),
	} {
		require.Zero(t, testing.AllocsPerRun(20, func() { must(p.Partition(r.Data())) }))
		require.NoError(t, Check(must(p.Partition(r.Data())), p.Partitions()))
	}
}
