package shuffle_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	checked "github.com/tungsort/tungsort/internal/rig"
	"github.com/tungsort/tungsort/shuffle"
)

func TestTemporaryDirectoryIsMadeByTheFirstCommit(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
	expect := func(n int) {
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Len(t, entries, n)
	}
	m, err := shuffle.NewManager(t.Context(), shuffle.Options{})
	require.NoError(t, err)
	spec := shuffle.Spec{Maps: 1, Partitions: 1}
	s, err := m.Register(0, spec)
	require.NoError(t, err)
	_, err = s.Tracker().Register(shuffle.NewMapStatus(0, 1, []int64{5}))
	require.NoError(t, err)
	_, err = s.OpenBlock(t.Context(), shuffle.BlockID{Attempt: 1})
	require.ErrorIs(t, err, shuffle.ErrMissing)
	require.NoError(t, s.Tracker().Drop(0, 1))
	require.NoError(t, s.Remove())
	expect(0)

	s, err = m.Register(0, spec)
	require.NoError(t, err)
	w, err := s.NewWriter(t.Context(), checked.Manager(t, 16<<20, nil).NewTask("map"), shuffle.WriterOptions{})
	require.NoError(t, err)
	_, err = w.Commit()
	require.NoError(t, err)
	expect(1)
	require.NoError(t, m.Close())
	expect(0)
}
