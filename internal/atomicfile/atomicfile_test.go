package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func noUnnamed(string, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }

// bothWays runs a test with this system's files and with hidden names.
func bothWays(t *testing.T, test func(t *testing.T, path string, start func(content string) *File)) {
	for name, open := range map[string]func(string, fs.FileMode) (*os.File, error){"native": openUnnamed, "hidden": noUnnamed} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
			test(t, path, func(content string) *File {
				f, err := create(path, Options{Sync: true}, open)
				require.NoError(t, err)
				_, err = f.WriteString(content)
				require.NoError(t, err)
				return f
			})
		})
	}
}

func requireOnly(t *testing.T, path, content string) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, content, string(got))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestCommitReplacesAndCloseDiscards(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, start func(string) *File) {
		f := start("first")
		require.NoFileExists(t, path)
		require.NoError(t, f.Commit())
		require.NoError(t, f.Close())
		requireOnly(t, path, "first")

		require.NoError(t, start("second").Commit())
		requireOnly(t, path, "second")

		f = start("third")
		require.NoError(t, f.Close())
		require.NoError(t, f.Close())
		require.ErrorIs(t, f.Commit(), fs.ErrClosed)
		requireOnly(t, path, "second")
	})
}

func TestFirstExclusiveCommitWins(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, start func(string) *File) {
		errs := make([]error, 8)
		var wg sync.WaitGroup
		for i := range errs {
			f := start(strconv.Itoa(i))
			wg.Go(func() { errs[i] = f.CommitExclusive() })
		}
		wg.Wait()
		winners := 0
		for i, err := range errs {
			if err != nil {
				require.ErrorIs(t, err, fs.ErrExist)
				continue
			}
			winners++
			requireOnly(t, path, strconv.Itoa(i))
		}
		require.Equal(t, 1, winners)
	})
}

func TestNextAttemptRemovesAbandonedFilesOnly(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, start func(string) *File) {
		live := start("live")
		for _, n := range []int{1, 4} {
			require.NoError(t, os.WriteFile(tempName(path, n), []byte("dead"), 0o600))
		}
		require.NoError(t, start("next").Commit())
		require.NoError(t, live.Commit())
		requireOnly(t, path, "live")
	})
}

func TestFailedCommitLeavesNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, path string, start func(string) *File) {
		f := start("x")
		require.NoError(t, os.Mkdir(path, 0o700))
		require.ErrorContains(t, f.Commit(), path)
		entries, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		require.Len(t, entries, 1)
	})
}

func TestNoNameBeforeCommit(t *testing.T) {
	dir := t.TempDir()
	f, err := Create(filepath.Join(dir, "out"), Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()
	if f.temp != "" {
		t.Skipf("no O_TMPFILE in %s on %s", dir, runtime.GOOS)
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestMissingDirectory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "out")
	_, err := Create(path, Options{})
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, path)
}
