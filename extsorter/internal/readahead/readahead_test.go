package readahead_test

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/extsorter/internal/readahead"
	"github.com/tungsort/tungsort/extsorter/internal/workers"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

// A file has random bytes, and notes the size of each read.
type file struct {
	data []byte
	// before, if set, is called at the start of each read, and may fail it.
	before func() error

	mu    sync.Mutex
	reads []int
}

func newFile(size int) *file {
	f := &file{data: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(f.data)
	return f
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	if f.before != nil {
		if err := f.before(); err != nil {
			return 0, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reads = append(f.reads, len(p))
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

// newStream returns the only stream of a group, from inside its gate.
func newStream(ctx context.Context, t *testing.T, allowance int64) (*readahead.Group, *readahead.Stream) {
	mem, err := testutil.Manager(t, 16<<20, nil).NewTask("test").NewConsumer(ctx, memory.ConsumerOptions{})
	require.NoError(t, err)
	g := &readahead.Group{Context: ctx, Gate: new(gate.Gate), Mem: mem, Readers: &workers.Pool{Size: 4}, ReadTime: new(atomic.Int64)}
	g.Allow(allowance, 1)
	require.NoError(t, g.Gate.Enter())
	s := g.NewStream()
	t.Cleanup(func() {
		s.Close()
		g.Drain()
		g.Readers.Close()
		require.Zero(t, mem.Usage().Held)
		require.LessOrEqual(t, mem.Usage().Peak, allowance)
		require.NoError(t, mem.Close())
	})
	return g, s
}

func TestAScanReadsEachByteOnceAndInLargeReads(t *testing.T) {
	const from, to = 1234, 8<<20 - 77
	f, buf := newFile(8<<20), make([]byte, 20_000)
	g, s := newStream(t.Context(), t, 4<<20)
	s.Seek(f, from, to, 32<<10)
	for offset := from; offset < to; {
		got, err := s.Read(buf, int64(offset), len(buf))
		require.NoError(t, err)
		require.True(t, bytes.Equal(f.data[offset:min(offset+len(buf), to)], got), "at %d", offset)
		offset += len(got)
	}
	require.EqualValues(t, to-from, g.Requested())
	require.Less(t, len(f.reads), 40)
	require.GreaterOrEqual(t, slices.Max(f.reads), 512<<10)
}

func TestAShortLookReadsLittle(t *testing.T) {
	g, s := newStream(t.Context(), t, 4<<20)
	s.Seek(newFile(8<<20), 1<<20, 8<<20, 16<<10)
	_, err := s.Read(make([]byte, 100), 1<<20, 100)
	require.NoError(t, err)
	require.LessOrEqual(t, g.Requested(), int64(64<<10))
}

func TestAReadThatFailsOrFallsShortIsAnError(t *testing.T) {
	failing := newFile(1 << 20)
	failing.before = func() error { return testutil.ErrInjected }
	for f, want := range map[*file]error{failing: testutil.ErrInjected, newFile(50): io.EOF} {
		_, s := newStream(t.Context(), t, 1<<20)
		s.Seek(f, 0, 1<<20, 16<<10)
		_, err := s.Read(make([]byte, 100), 0, 100)
		require.ErrorIs(t, err, want)
	}
}

func TestAReadThatHangsKeepsOnlyItsOwnPage(t *testing.T) {
	for _, want := range []error{gate.ErrClosed, context.Canceled} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			f, answer := newFile(1<<20), make(chan error)
			defer close(answer)
			f.before = func() error { return <-answer }
			g, s := newStream(ctx, t, 1<<20)
			s.Seek(f, 0, 1<<20, 16<<10)
			go func() {
				synctest.Wait()
				if want == context.Canceled { //nolint:errorlint // it is the case, not a result
					cancel()
				} else {
					g.Gate.Close()
				}
			}()
			_, err := s.Read(make([]byte, 100), 0, 100)
			require.ErrorIs(t, err, want)
			s.Close()
			require.True(t, g.Busy())
			require.Positive(t, g.Mem.Usage().Held)
			require.LessOrEqual(t, g.Mem.Usage().Held, int64(64<<10))
		})
	}
}
