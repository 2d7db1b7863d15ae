//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func stat(t *testing.T, path string) os.FileInfo {
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info
}

func TestOutputReplacesAnInputAndKeepsItsMode(t *testing.T) {
	dir := t.TempDir()
	path := writeFile(t, dir, "data", "b\na\n")
	require.NoError(t, os.Chmod(path, 0o747))
	before := stat(t, path)
	require.Equal(t, outcome{}, tungsort("", "sort", "-o", path, path))
	assert.Equal(t, "a\nb\n", readFile(t, path))
	assert.Equal(t, before.Mode(), stat(t, path).Mode())
	assert.False(t, os.SameFile(before, stat(t, path)))
	assert.Equal(t, []string{"data"}, listDir(t, dir))
}

func TestOutputFollowsSymlinks(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	require.NoError(t, os.Symlink("hop", link))
	require.NoError(t, os.Symlink("target", filepath.Join(dir, "hop")))
	for _, in := range []string{"dangling\n", "existing\n"} {
		require.Equal(t, outcome{}, tungsort(in, "sort", "-o", link))
		assert.Equal(t, in, readFile(t, filepath.Join(dir, "target")))
		assert.Equal(t, os.ModeSymlink, stat(t, link).Mode().Type())
	}

	loop := filepath.Join(dir, "loop")
	require.NoError(t, os.Symlink("loop", loop))
	assert.Equal(t, statusTrouble, tungsort("", "sort", "-o", loop).status)
}

func TestOutputToAHardLinkOfTheInput(t *testing.T) {
	shuffled, sorted := randomLines(1, 20_000)
	for mode, in := range map[string]string{"-s": shuffled, "-m": sorted} {
		dir := t.TempDir()
		path, other := writeFile(t, dir, "data", in), filepath.Join(dir, "other")
		require.NoError(t, os.Link(path, other))
		require.Equal(t, outcome{}, tungsort("", "sort", mode, "-S1M", "-o", other, path))
		requireOutput(t, sorted, outcome{stdout: readFile(t, path)})

		require.Equal(t, outcome{}, tungsort("", "sort", mode, "-o", other))
		assert.Empty(t, readFile(t, path))
	}
}

func TestOutputToAFIFO(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, unix.Mkfifo(fifo, 0o600))
	done := make(chan outcome)
	go func() { done <- tungsort("b\na\n", "sort", "-o", fifo) }()
	assert.Equal(t, "a\nb\n", readFile(t, fifo))
	assert.Equal(t, outcome{}, <-done)
	assert.Equal(t, os.ModeNamedPipe, stat(t, fifo).Mode().Type())
}

func TestAnErrorLeavesTheOldOutput(t *testing.T) {
	dir := t.TempDir()
	single, linked := writeFile(t, dir, "single", "old"), writeFile(t, dir, "linked", "old")
	require.NoError(t, os.Link(linked, filepath.Join(dir, "other")))
	_, in := randomLines(1, 5000)
	in += strings.Repeat("z", 1<<20)
	for _, mode := range []string{"-s", "-m"} {
		for _, path := range []string{single, linked, filepath.Join(dir, "new")} {
			assert.Equal(t, statusTrouble, tungsort(in, "sort", mode, "-S1M", "--header=1000", "-o", path).status)
		}
	}
	assert.Equal(t, "old", readFile(t, single))
	assert.Equal(t, "old", readFile(t, linked))
	assert.Equal(t, []string{"linked", "other", "single"}, listDir(t, dir))
}

func TestReadOnlyOutputIsRefused(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write anything")
	}
	path := writeFile(t, t.TempDir(), "data", "old")
	require.NoError(t, os.Chmod(path, 0o400))
	assert.Contains(t, tungsort("a\n", "sort", "-o", path).stderr, "permission denied")
	assert.Equal(t, "old", readFile(t, path))
}
