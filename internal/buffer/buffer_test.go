package buffer_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/memory"
)

func TestASmallBufferCostsLittleWhateverThePageSize(t *testing.T) {
	m, err := memory.NewManager(memory.Options{Limit: 16 << 10})
	require.NoError(t, err)
	c, err := m.NewTask("test").NewConsumer(t.Context(), memory.ConsumerOptions{})
	require.NoError(t, err)
	b, ok, err := buffer.Try(c, 9<<10)
	require.NoError(t, err)
	require.True(t, ok)
	require.Len(t, b.Bytes(), 12<<10)
	require.Len(t, b.Longs(), 12<<10/8)
	require.EqualValues(t, 4<<10, c.Available())

	_, ok, err = buffer.Try(c, 5<<10)
	require.NoError(t, err)
	require.False(t, ok)
	b.Free()
	b.Free()
	require.EqualValues(t, 16<<10, c.Available())

	require.NoError(t, c.Close())
	_, _, err = buffer.Try(c, 1)
	require.ErrorIs(t, err, memory.ErrClosed)
	require.NoError(t, m.Close())
}
