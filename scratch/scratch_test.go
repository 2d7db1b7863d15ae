package scratch

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func noise(n int) []byte {
	p := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(p)
	return p
}

// newDisk returns a Disk that must end with no bytes charged and no files.
func newDisk(t *testing.T, dirs int, quota int64) *Disk {
	o := Options{Quota: quota}
	for range dirs {
		o.Dirs = append(o.Dirs, t.TempDir())
	}
	d, err := New(o)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.Zero(t, d.used.Load())
		require.Zero(t, d.cache.kept)
		require.Zero(t, d.cache.bypassing.Load())
		requireEmpty(t, d)
	})
	return d
}

func requireEmpty(t *testing.T, d *Disk) {
	for _, dir := range d.dirs {
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, entries)
	}
}

func create(t *testing.T, d *Disk) *file {
	f, err := d.Create()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f.(*file)
}

func mustWrite(t *testing.T, f File, p []byte) {
	t.Helper()
	n, err := f.Write(p)
	require.NoError(t, err)
	require.Equal(t, len(p), n)
}

func requireHolds(t *testing.T, f File, want []byte) {
	t.Helper()
	got := make([]byte, len(want)+1)
	n, err := f.ReadAt(got, 0)
	require.Equal(t, io.EOF, err)
	require.Equal(t, want, got[:n])
}

// hooked is storage whose writes a test intercepts.
type hooked struct {
	storage
	write func(p []byte, off int64) (int, error)
}

func (h hooked) WriteAt(p []byte, off int64) (int, error) { return h.write(p, off) }

// bypassCache declines, since the writes would then pass the hook by.
func (hooked) bypassCache(int64, *cacheAccount) storage { return nil }

func hookWrites(d *Disk, write func(s storage, p []byte, off int64) (int, error)) {
	d.open = func(dir string) (storage, error) {
		s, err := openStorage(dir)
		return hooked{s, func(p []byte, off int64) (int, error) { return write(s, p, off) }}, err
	}
}

func TestOptions(t *testing.T) {
	d, err := New(Options{})
	require.NoError(t, err)
	require.Equal(t, []string{os.TempDir()}, d.dirs)
	_, err = New(Options{Quota: -3})
	require.ErrorContains(t, err, "Quota is -3")
	_, err = New(Options{Dirs: []string{"a", ""}})
	require.ErrorContains(t, err, "Dirs[1]")
}

func TestDirectoriesTakeTurns(t *testing.T) {
	d := newDisk(t, 3, 0)
	for i := range 4 {
		f := create(t, d)
		mustWrite(t, f, []byte("x"))
		require.Equal(t, []extent{{dir: i % 3}}, f.extents)
	}

	f, want := create(t, d), noise(4*minTurn+5)
	random := rand.New(rand.NewPCG(1, 2))
	for rest := want; len(rest) > 0; {
		n := min(len(rest), random.IntN(minTurn))
		mustWrite(t, f, rest[:n])
		rest = rest[n:]
	}
	require.Equal(t, []extent{{0, 1, 0}, {minTurn, 2, 0}, {2 * minTurn, 0, 0}, {3 * minTurn, 1, minTurn}, {4 * minTurn, 2, minTurn}}, f.extents)
	requireHolds(t, f, want)

	require.NoError(t, f.Discard(minTurn-7, 2*minTurn))
	for _, s := range []span{{0, minTurn - 7}, {3*minTurn - 7, 4*minTurn + 5}} {
		got := make([]byte, s.end-s.start)
		_, err := f.ReadAt(got, s.start)
		require.NoError(t, err)
		require.Equal(t, want[s.start:s.end], got)
	}
}

func TestExtentsStayFew(t *testing.T) {
	for dirs, most := range map[int]int{1: 1, 2: 700} {
		d := newDisk(t, dirs, 0)
		hookWrites(d, func(_ storage, p []byte, _ int64) (int, error) { return len(p), nil })
		f, p := create(t, d), make([]byte, 16<<20)
		for f.size < 1<<40 {
			mustWrite(t, f, p)
		}
		require.LessOrEqual(t, len(f.extents), most)
	}
}

func TestOffsetsBeyond32Bits(t *testing.T) {
	d := newDisk(t, 1, 0)
	var written int64
	hookWrites(d, func(_ storage, p []byte, off int64) (int, error) {
		require.Equal(t, written, off)
		written += int64(len(p))
		return len(p), nil
	})
	f, p := create(t, d), make([]byte, 16<<20)
	for written < 1<<33 {
		mustWrite(t, f, p)
	}
	for _, off := range []int64{1<<31 - 1, 1 << 31, 1<<32 - 1, 1 << 32, 1<<33 - 1} {
		at, err := f.locate(off, 1<<40)
		require.NoError(t, err)
		require.Equal(t, [2]int64{off, written - off}, [2]int64{at.off, at.n})
	}
}

func TestQuotaIsShared(t *testing.T) {
	d := newDisk(t, 1, 100)
	a, b := create(t, d), create(t, d)
	mustWrite(t, a, noise(60))
	n, err := b.Write(noise(41))
	require.Zero(t, n)
	require.ErrorIs(t, err, ErrDiskFull)
	require.ErrorContains(t, err, "quota of 100")

	require.NoError(t, a.Discard(10, 1))
	mustWrite(t, b, noise(41))
	require.NoError(t, a.Close())
	require.EqualValues(t, 41, d.used.Load())
}

func TestMisuse(t *testing.T) {
	f := create(t, newDisk(t, 1, 0))
	requireHolds(t, f, []byte{})
	mustWrite(t, f, noise(10))
	require.NoError(t, f.Discard(2, 3))
	require.ErrorContains(t, f.Discard(4, 2), "already discarded")
	require.ErrorContains(t, f.Discard(8, 3), "in a file of 10")
	require.Error(t, f.Discard(-1, 1))
	_, err := f.ReadAt(make([]byte, 1), -1)
	require.ErrorContains(t, err, "negative")

	require.NoError(t, f.Close())
	_, err = f.Write(noise(1))
	require.ErrorIs(t, err, os.ErrClosed)
	_, err = f.ReadAt(make([]byte, 1), 0)
	require.ErrorIs(t, err, os.ErrClosed)
	require.ErrorIs(t, f.Discard(0, 1), os.ErrClosed)
}

func TestScatteredDiscardsAreBounded(t *testing.T) {
	d := newDisk(t, 1, 0)
	f := create(t, d)
	mustWrite(t, f, noise(8*maxSpans))
	for _, off := range rand.New(rand.NewPCG(1, 2)).Perm(8 * maxSpans) {
		require.NoError(t, f.Discard(int64(off), 1))
		require.LessOrEqual(t, len(f.discarded), maxSpans)
	}
	require.Zero(t, d.used.Load())
}

func TestUnusableDirectoryIsNamed(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	d, err := New(Options{Dirs: []string{missing}})
	require.NoError(t, err)
	f := create(t, d)
	for range 2 {
		_, err = f.Write(noise(1))
		require.ErrorIs(t, err, os.ErrNotExist)
		require.NotErrorIs(t, err, ErrDiskFull)
		require.ErrorContains(t, err, missing)
	}
	require.Zero(t, d.used.Load())
	_, err = InMemory(missing)
	require.ErrorContains(t, err, missing)
}

func TestReadsDoNotWaitForAWrite(t *testing.T) {
	d := newDisk(t, 1, 0)
	entered, release := make(chan struct{}), make(chan struct{})
	hookWrites(d, func(s storage, p []byte, off int64) (int, error) {
		if off > 0 {
			close(entered)
			<-release
		}
		return s.WriteAt(p, off)
	})
	f := create(t, d)
	mustWrite(t, f, []byte("early"))
	var writer sync.WaitGroup
	defer writer.Wait()
	defer close(release)
	writer.Go(func() {
		_, err := f.Write([]byte("late"))
		assert.NoError(t, err)
	})
	<-entered
	requireHolds(t, f, []byte("early"))
	require.NoError(t, f.Discard(0, 5))
}

func TestConcurrentReadersDiscard(t *testing.T) {
	const piece = 10_007
	f, want := create(t, newDisk(t, 2, 0)), noise(400*piece)
	written := make(chan int64, 64)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(written)
	for range 4 {
		readers.Go(func() {
			got := make([]byte, piece)
			for off := range written {
				_, err := f.ReadAt(got, off)
				assert.NoError(t, err)
				assert.True(t, bytes.Equal(want[off:][:piece], got), "at %d", off)
				assert.NoError(t, f.Discard(off, piece))
			}
		})
	}
	for off := 0; off < len(want); off += piece {
		mustWrite(t, f, want[off:][:piece])
		written <- int64(off)
	}
}
