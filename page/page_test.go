package page_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/page"
)

func TestSourcesGiveWritableMemory(t *testing.T) {
	for _, source := range []page.Source{page.Mmap{}, page.Heap{}, &page.Checked{Source: page.Mmap{}}} {
		for _, size := range []int{1, 4097, 2 << 20, 5<<20 + 1} {
			b, err := source.Map(size)
			require.NoError(t, err)
			require.Len(t, b, size)
			require.Equal(t, size, cap(b))
			b[0], b[size-1] = 1, 1
			require.NoError(t, source.Unmap(b))
		}
		_, err := source.Map(0)
		require.EqualError(t, err, "page size 0 is not positive")
	}
}

func TestCheckedFindsMisuse(t *testing.T) {
	var c page.Checked
	b, err := c.Map(100)
	require.NoError(t, err)
	require.ErrorContains(t, c.Leaks(), "TestCheckedFindsMisuse")
	require.Error(t, c.Unmap(b[:50]))
	clear(b)
	require.NoError(t, c.Unmap(b))
	require.NotContains(t, b, byte(0), "freed memory is poisoned")
	require.Error(t, c.Unmap(b))
	require.NoError(t, c.Leaks())
}
