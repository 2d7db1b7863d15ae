package pointer_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/golden"
	"github.com/tungsort/tungsort/pointer"
)

func TestSparksAddresses(t *testing.T) {
	for _, row := range golden.Table(t, "vectors/page_address.tsv") {
		page, offset := int(golden.Int(t, row["page"])), golden.Int(t, row["offset"])
		a, err := pointer.NewAddress(page, offset)
		require.NoError(t, err, row)
		require.Equal(t, golden.Word(t, row["address"]), uint64(a))
		require.Equal(t, page, a.Page())
		require.Equal(t, offset, a.Offset())
	}
}

func TestSparksPackedPointers(t *testing.T) {
	for _, row := range golden.Table(t, "vectors/packed_pointer.tsv") {
		a, err := pointer.NewAddress(int(golden.Int(t, row["page"])), golden.Int(t, row["offset"]))
		require.NoError(t, err)
		partition := int(golden.Int(t, row["partition"]))
		p, err := pointer.Pack(partition, a)
		if row["in_range"] == "false" { // Spark wraps
			require.ErrorIs(t, err, pointer.ErrOutOfRange)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, golden.Word(t, row["packed"]), uint64(p))
		require.Equal(t, partition, p.Partition())
		require.Equal(t, a, p.Address())
	}
}

func TestLimits(t *testing.T) {
	for _, offset := range []int64{1<<31 - 1, 1 << 31, 1 << 32, pointer.MaxOffset} {
		a, err := pointer.NewAddress(pointer.MaxPage, offset)
		require.NoError(t, err)
		require.Equal(t, offset, a.Offset())
		require.Equal(t, pointer.MaxPage, a.Page())
	}
	for _, bad := range [][2]int64{{-1, 0}, {pointer.MaxPage + 1, 0}, {0, -1}, {0, pointer.MaxOffset + 1}, {0, math.MaxInt64}} {
		_, err := pointer.NewAddress(int(bad[0]), bad[1])
		require.ErrorIs(t, err, pointer.ErrOutOfRange)
	}
	_, err := pointer.Pack(0, pointer.MaxPackedOffset+1)
	require.ErrorIs(t, err, pointer.ErrOutOfRange)
	_, err = pointer.Pack(pointer.MaxPartition+1, 0)
	require.ErrorIs(t, err, pointer.ErrOutOfRange)
	_, err = pointer.Pack(-1, 0)
	require.EqualError(t, err, "pointer field out of range: partition -1 is not in 0 to 16777215")
}
