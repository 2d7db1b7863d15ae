package run

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/rig"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

// A farFile behaves as if it began with base bytes.
type farFile struct {
	scratch.File
	base int64
}

func (f farFile) ReadAt(p []byte, off int64) (int, error) { return f.File.ReadAt(p, off-f.base) }

func TestOffsetsBeyond32Bits(t *testing.T) {
	c, err := rig.Manager(t, 1<<20, nil).NewTask("test").NewConsumer(t.Context(), memory.ConsumerOptions{})
	require.NoError(t, err)
	for _, base := range []int64{1<<31 - 50, 1<<32 - 50, 1 << 45} {
		file, err := rig.NewSpace(t, nil).Create()
		require.NoError(t, err)
		lane := NewLane(Format{Buffer: 64 << 10}, c, nil)
		lane.file, lane.written = farFile{file, base}, base
		_, err = lane.Equip()
		require.NoError(t, err)

		w, err := lane.NewWriter()
		require.NoError(t, err)
		segment := func(i int) record.Segment {
			s := record.Seal(make([]byte, record.SegmentOverhead), 1)
			s.First().SetPayloadSize(record.PayloadHeader)
			s.First().SetRank(uint64(i))
			return s
		}
		for i := range 5 {
			require.NoError(t, w.Add(segment(i)))
		}
		r, err := w.Finish()
		require.NoError(t, err)

		p := r.Start
		for i := range 5 {
			require.False(t, r.Ended(p))
			var got record.Segment
			got, p, err = lane.Read(&r, p, make([]byte, r.BufferSize()))
			require.NoError(t, err)
			require.Equal(t, segment(i), got)
		}
		require.True(t, r.Ended(p))
		require.NoError(t, lane.CloseFile())
	}
	require.NoError(t, c.Close())
}
