package pagecache

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWriterLeavesTheCacheOnlyOnceThatIsShort(t *testing.T) {
	const size = 4 * Step
	piece := bytes.Repeat([]byte("seven b"), 100_000)
	for _, plenty := range []int64{0, 2 * size} {
		file, err := os.Create(filepath.Join(t.TempDir(), "output"))
		require.NoError(t, err)
		defer func() { require.NoError(t, file.Close()) }()
		w := NewWriter(file)
		w.plenty = func() int64 { return plenty }
		for w.written < size {
			_, err := w.Write(piece)
			require.NoError(t, err)
		}
		require.Equal(t, plenty == 0, w.drain != nil)
		if w.drain != nil {
			from, to := w.drain.OnDisk()
			require.InDelta(t, Step, from, float64(len(piece)))
			require.Greater(t, to, w.written-2*MaxWindow)
		}
		got, err := os.ReadFile(file.Name())
		require.NoError(t, err)
		require.True(t, bytes.Equal(bytes.Repeat(piece, int(w.written)/len(piece)), got))
	}
}
