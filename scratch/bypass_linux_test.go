package scratch

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// bypassingDisk returns a Disk with a CacheLimit, or skips the test where that has no effect.
func bypassingDisk(t *testing.T, dirs int, quota, limit int64) *Disk {
	d := newDisk(t, dirs, quota)
	d.cache.init(limit)
	probe, err := openStorage(d.dirs[0])
	require.NoError(t, err)
	bypass := probe.bypassCache(0, &d.cache)
	if bypass == nil {
		require.NoError(t, probe.Close())
		t.Skip("the temporary directory cannot bypass the page cache")
	}
	require.NoError(t, bypass.Close())
	return d
}

// cachedBytes returns how much of a file is in the page cache.
func cachedBytes(t *testing.T, f *file) (total int) {
	for _, part := range f.parts {
		mapped, err := unix.Mmap(int(part.storage.(*bypassFile).Fd()), 0, int(part.size), unix.PROT_READ, unix.MAP_SHARED)
		require.NoError(t, err)
		pages := make([]byte, (len(mapped)+os.Getpagesize()-1)/os.Getpagesize())
		_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), uintptr(unsafe.Pointer(&pages[0])))
		require.Zero(t, errno)
		for _, page := range pages {
			total += int(page&1) * os.Getpagesize()
		}
		require.NoError(t, unix.Munmap(mapped))
	}
	return total
}

func TestBytesPastTheCacheLimitLeaveTheCache(t *testing.T) {
	const limit, size = inTransit + 4<<20, 80 << 20
	f, want := create(t, bypassingDisk(t, 1, 0, limit)), noise(size)
	mustWrite(t, f, want[:1<<20])
	require.False(t, f.Uncached())
	random := rand.New(rand.NewPCG(1, 2))
	for rest := want[1<<20:]; len(rest) > 0; {
		n := min(random.IntN(1<<20), len(rest))
		mustWrite(t, f, rest[:n])
		rest = rest[n:]
	}
	require.True(t, f.Uncached())
	require.LessOrEqual(t, cachedBytes(t, f), limit)

	aligned, err := unix.Mmap(-1, 0, 1<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	defer func() { require.NoError(t, unix.Munmap(aligned)) }()
	for _, buf := range [][]byte{aligned, aligned[1:300_000]} {
		for off := 0; off < size; off += len(buf) {
			got := buf[:min(len(buf), size-off)]
			_, err := f.ReadAt(got, int64(off))
			require.NoError(t, err)
			require.True(t, bytes.Equal(want[off:][:len(got)], got), "at %d", off)
		}
		require.LessOrEqual(t, cachedBytes(t, f), limit, "after reads of %d", len(buf))
	}
}

func TestQuotaDiscardsAndEncryptionPastTheCache(t *testing.T) {
	const size = 40 << 20
	d, want := bypassingDisk(t, 2, size, -1), noise(size)
	space, err := Encrypted(d)
	require.NoError(t, err)
	f, err := space.Create()
	require.NoError(t, err)
	defer func() { require.NoError(t, f.Close()) }()
	mustWrite(t, f, want)
	require.True(t, f.(UncachedFile).Uncached())
	_, err = f.Write([]byte{0})
	require.ErrorIs(t, err, ErrDiskFull)

	for _, part := range f.(*encryptedFile).File.(*file).parts {
		part.storage.(*bypassFile).holes.free = func() int64 { return 0 }
	}
	require.NoError(t, f.Discard(0, size/2))
	require.EqualValues(t, size/2, d.Used())
	var blocks int64
	for _, part := range f.(*encryptedFile).File.(*file).parts {
		var stat unix.Stat_t
		require.NoError(t, unix.Fstat(int(part.storage.(*bypassFile).Fd()), &stat))
		blocks += stat.Blocks
	}
	require.Less(t, blocks*512, int64(size*3/4))
	got := make([]byte, size/2)
	_, err = f.ReadAt(got, size/2)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want[size/2:], got))
}

func TestDiscardsMakeRoomInTheCache(t *testing.T) {
	d := bypassingDisk(t, 1, 0, inTransit+1<<20)
	f, piece := create(t, d), noise(1<<20)
	for i := range int64(3) {
		mustWrite(t, f, piece)
		require.NoError(t, f.Discard(i<<20, 1<<20))
	}
	require.False(t, f.Uncached())
}

func TestADirectoryInMemoryIsNeverUncached(t *testing.T) {
	if in, _ := InMemory("/dev/shm"); !in {
		t.Skip("/dev/shm is not in memory")
	}
	d, err := New(Options{Dirs: []string{"/dev/shm"}, CacheLimit: -1})
	require.NoError(t, err)
	f, want := create(t, d), noise(1000)
	mustWrite(t, f, want)
	require.False(t, f.Uncached())
	requireHolds(t, f, want)
}
