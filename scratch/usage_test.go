package scratch_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/scratch"
)

func TestUsedFollowsWritesDiscardsAndClose(t *testing.T) {
	disk, err := scratch.New(scratch.Options{Dirs: []string{t.TempDir()}})
	require.NoError(t, err)
	f, err := disk.Create()
	require.NoError(t, err)
	_, err = f.Write(make([]byte, 1000))
	require.NoError(t, err)
	require.EqualValues(t, 1000, disk.Used())
	require.NoError(t, f.Discard(0, 300))
	require.EqualValues(t, 700, disk.Used())
	require.NoError(t, f.Close())
	require.Zero(t, disk.Used())
}
