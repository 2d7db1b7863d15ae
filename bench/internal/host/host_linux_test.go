package host

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestUncache(t *testing.T) {
	path := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(path, make([]byte, 1<<20), 0o666))
	var system unix.Statfs_t
	require.NoError(t, unix.Statfs(path, &system))
	if system.Type == unix.TMPFS_MAGIC {
		t.Skip("a file on tmpfs is nowhere but in the page cache")
	}
	cachedPages := func() uint64 {
		var stat unix.Cachestat_t
		err := withFile(path, func(fd int) error { return unix.Cachestat(uint(fd), new(unix.CachestatRange), &stat, 0) })
		if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
			t.Skip("cachestat:", err)
		}
		require.NoError(t, err)
		return stat.Cache
	}
	if cachedPages() == 0 {
		t.Skip("cachestat does not see this file system's pages")
	}
	require.NoError(t, Uncache(path))
	assert.Zero(t, cachedPages())
}
