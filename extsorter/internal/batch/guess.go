package batch

import "github.com/tungsort/tungsort/internal/prefetch"

// guess_amd64.s reads these through go_asm.h.
const (
	// guessWidth is how many slots a guess looks at. Nearly every key is among the first so many.
	guessWidth = 4
	ahead      = prefetch.Ahead //nolint:unused // The assembly reads it.
)

// guessGo finds the record that each hash is likeliest to belong to: that of the first of its slots
// with its tag, or else of the last. A guess is one more than the record's offset in the page, or 0
// for an empty slot. It asks for the first size bytes of the record.
func guessGo(guesses []uint32, hashes []uint64, slots []uint32, tagMask uint32, page []byte, size int) {
	for i, hash := range hashes {
		first := min(int(hash)&(len(slots)-1), len(slots)-guessWidth)
		var slot uint32
		for _, slot = range slots[first : first+guessWidth] {
			if (slot^uint32(hash>>32))&tagMask == 0 {
				break
			}
		}
		guesses[i] = slot &^ tagMask
		prefetch.Range(&page[max(guesses[i], 1)-1], size-1)
	}
}
