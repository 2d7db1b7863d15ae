//go:build unix

package batch

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/testutil"
)

// FuzzGuess holds guess to its twin, with the slots against either guard page.
func FuzzGuess(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	guarded, page := testutil.Guarded(f, 1), make([]byte, 1<<10)
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 0))
		const tagMask = 3 << 10 // so few tags that they often match
		stored := testutil.Flush(guarded, make([]byte, slotSize*guessWidth<<r.IntN(6)), seed%2 == 0)
		slots := unsafe.Slice((*uint32)(unsafe.Pointer(&stored[0])), len(stored)/slotSize)
		for i := range slots {
			slots[i] = r.Uint32N(1<<12) * r.Uint32N(2)
		}
		hashes := make([]uint64, r.IntN(lookups+1))
		for i := range hashes {
			hashes[i] = r.Uint64()
		}
		got, want := make([]uint32, len(hashes)), make([]uint32, len(hashes))
		guess(got, hashes, slots, tagMask, page, 48)
		guessGo(want, hashes, slots, tagMask, page, 48)
		require.Equal(t, want, got)
	})
}
