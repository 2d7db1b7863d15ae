package scratch

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestWriteMovesOnUntilAllAreFull(t *testing.T) {
	for _, cause := range []error{unix.ENOSPC, unix.EDQUOT, unix.EFBIG} {
		d := newDisk(t, 3, 0)
		room := int64(100)
		hookWrites(d, func(s storage, p []byte, off int64) (int, error) {
			n, err := s.WriteAt(p[:min(int64(len(p)), room-off)], off)
			if err == nil && n < len(p) {
				err = cause
			}
			return n, err
		})
		f, want := create(t, d), noise(400)
		mustWrite(t, f, want[:250])
		n, err := f.Write(want[250:])
		require.Equal(t, 50, n)
		require.ErrorIs(t, err, ErrDiskFull)
		require.ErrorIs(t, err, cause)
		for _, dir := range d.dirs {
			require.ErrorContains(t, err, dir)
		}
		require.EqualValues(t, 300, d.used.Load())

		room = 150
		mustWrite(t, f, want[300:])
		requireHolds(t, f, want)
	}
}

func TestDirectoryTooFullToOpen(t *testing.T) {
	d := newDisk(t, 2, 0)
	d.open = func(dir string) (storage, error) {
		if dir == d.dirs[0] {
			return nil, unix.ENOSPC
		}
		return openStorage(dir)
	}
	f, want := create(t, d), noise(3*minTurn)
	mustWrite(t, f, want)
	requireHolds(t, f, want)
}

func TestFileSizeLimit(t *testing.T) {
	f := create(t, newDisk(t, 2, 0))
	want := noise(3 * minTurn)

	// The limit is the whole process's, so it is high enough for the test log.
	var old unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &old))
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: minTurn + 100, Max: old.Max}))
	n, err := f.Write(want)
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &old))

	require.ErrorIs(t, err, ErrDiskFull)
	require.ErrorIs(t, err, unix.EFBIG)
	require.GreaterOrEqual(t, n, 2*minTurn)
	requireHolds(t, f, want[:n])
}

func TestFilesHaveNoNameAndOneDescriptorADirectory(t *testing.T) {
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(entries)
	}
	for _, open := range []func(string) (*os.File, error){openUnnamed, createAndUnlink} {
		d := newDisk(t, 2, 0)
		d.open = func(dir string) (storage, error) {
			f, err := open(dir)
			return osFile{f}, err
		}
		before := descriptors()
		f := create(t, d)
		require.Equal(t, before, descriptors())
		mustWrite(t, f, noise(4*minTurn))
		require.Equal(t, before+2, descriptors())
		requireEmpty(t, d)
		require.NoError(t, f.Close())
		require.Equal(t, before, descriptors())
	}
}

func TestSmallDiscardsFreeTheBlocks(t *testing.T) {
	const piece, pieces = 3001, 300
	f := create(t, newDisk(t, 1, 0))
	mustWrite(t, f, noise(piece*pieces))
	fd := int(f.parts[0].storage.(osFile).Fd())
	if err := unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, 1); errors.Is(err, errors.ErrUnsupported) {
		t.Skip("the file system cannot punch holes")
	}
	for i := range int64(pieces) {
		require.NoError(t, f.Discard(i*piece, piece))
	}
	var stat unix.Stat_t
	require.NoError(t, unix.Fstat(fd, &stat))
	if stat.Blksize > diskBlock {
		t.Skipf("the file system's blocks are %d bytes", stat.Blksize)
	}
	require.Less(t, stat.Blocks*512, int64(piece*pieces/10))
}

func TestInMemory(t *testing.T) {
	in, err := InMemory("/proc")
	require.NoError(t, err)
	require.False(t, in)

	var fs unix.Statfs_t
	if err := unix.Statfs("/dev/shm", &fs); err != nil || fs.Type != unix.TMPFS_MAGIC {
		t.Skip("/dev/shm is not tmpfs")
	}
	in, err = InMemory("/dev/shm")
	require.NoError(t, err)
	require.True(t, in)
}
