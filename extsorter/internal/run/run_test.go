package run

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

// A farFile starts at an offset other than 0.
type farFile struct {
	scratch.File
	base int64
}

func (f farFile) ReadAt(p []byte, offset int64) (int, error) { return f.File.ReadAt(p, offset-f.base) }

func TestOffsetsBeyond32Bits(t *testing.T) {
	mem, err := testutil.Manager(t, 1<<20, nil).NewTask("test").NewConsumer(t.Context(), memory.ConsumerOptions{})
	require.NoError(t, err)
	defer func() { require.NoError(t, mem.Close()) }()
	var pool BufferPool
	pool.Init(mem, Use{Writing: true}, new(make(buffer.Parts, 64<<10)))
	format := Format{Order: &record.Order{ByKey: true}, Pool: &pool, Compact: true, Stop: t.Context().Err}
	want := record.Block{Layout: record.Layout{KeyLen: 8, Size: 8}, Count: 10_000}
	for i := range want.Count {
		want.Data = binary.BigEndian.AppendUint64(want.Data, uint64(i))
	}
	for _, base := range []int64{1<<31 - 50, 1<<32 - 50, 1 << 45} {
		file, err := testutil.NewSpace(t, nil).Create()
		require.NoError(t, err)
		pool.reserved.file, pool.reserved.written = farFile{file, base}, base
		w := NewWriter(&format, Shape{Layout: want.Layout}, 0)
		require.NoError(t, w.AddBlock(want))
		runs, err := w.Finish()
		require.NoError(t, err)
		require.Len(t, runs, 1)
		r := runs[0]
		w.Close()

		var got []byte
		access := Access{Pool: &pool, Gate: new(gate.Gate), Meter: new(Meter)}
		for c := NewCursor(&access, []*Run{r}, Place{Position: r.Start}); !c.Ended(); {
			loaded, err := c.Load(make([]byte, SegmentSize))
			require.NoError(t, err)
			got = append(got, loaded.Data...)
		}
		require.Equal(t, want.Data, got)
		require.NoError(t, pool.CloseFiles())
	}
}
