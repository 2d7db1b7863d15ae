package readahead

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/memory"
)

func TestBuffersKeepToTheirAllowanceAndNeverOverlap(t *testing.T) {
	const slot, allowance = 320 << 10, 9 << 20
	mem, err := testutil.Manager(t, 64<<20, nil).NewTask("reads").NewConsumer(t.Context(), memory.ConsumerOptions{})
	require.NoError(t, err)
	type loan struct {
		buf  []byte
		slab *slab
		mark byte
	}
	b, r := buffers{allowance: allowance, slot: slot}, rand.New(rand.NewPCG(1, 2))
	var loans []loan
	giveBack := func() {
		i := r.IntN(len(loans))
		l := loans[i]
		require.Equal(t, []byte{l.mark, l.mark}, []byte{l.buf[0], l.buf[len(l.buf)-1]})
		b.put(l.buf, l.slab)
		loans = slices.Delete(loans, i, i+1)
	}
	refused, cut := 0, 0
	for i := range 1000 {
		size := []int{minChunk, slot, slot, slot - sector, 2 * slot}[r.IntN(5)]
		if buf, slab := b.get(mem, size); buf == nil {
			refused++
		} else {
			require.GreaterOrEqual(t, len(buf), size)
			buf[0], buf[len(buf)-1] = byte(i), byte(i)
			loans = append(loans, loan{buf, slab, byte(i)})
			if slab.cut {
				cut++
			}
		}
		require.LessOrEqual(t, mem.Usage().Held, int64(allowance))
		for len(loans) > 0 && r.IntN(5) < 2 {
			giveBack()
		}
	}
	for len(loans) > 0 {
		giveBack()
	}
	require.Positive(t, refused)
	require.Greater(t, cut, 200)
	require.Zero(t, mem.Usage().Held)
	require.NoError(t, mem.Close())
}
