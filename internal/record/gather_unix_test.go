//go:build unix

package record

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/radix"
)

// FuzzGather holds the assembly to its twin, between guard pages. Each byte of
// lengths is a record, a long one if it is large, and the output is short by the given number of bytes.
func FuzzGather(f *testing.F) {
	every := make([]byte, 256)
	for n := range every {
		every[n] = byte(n)
	}
	for _, atEnd := range []bool{false, true} {
		for n := range 40 {
			f.Add(every[n:n+1], uint64(n), uint16(0), uint8(1), atEnd)
			f.Add(every[:n], uint64(n), uint16(n%2), uint8(255), atEnd)
			f.Add(every[255-n:], uint64(n), uint16(n%3), uint8(255), atEnd)
		}
		f.Add(every, uint64(1), uint16(900), uint8(255), atEnd)
		f.Add(every, uint64(2), uint16(0), uint8(100), atEnd)
	}
	const firstLong, size = 200, 256 * (longRecord + 255)
	pageMemory := [2][]byte{testutil.Guarded(f, size), testutil.Guarded(f, size)}
	pairMemory, outMemory := testutil.Guarded(f, size), testutil.Guarded(f, size)

	f.Fuzz(func(t *testing.T, lengths []byte, seed uint64, short uint16, most uint8, atEnd bool) {
		r := rand.New(rand.NewPCG(seed, 0))
		pages, pairs, room := make([][]byte, len(pageMemory)), []radix.Pair{}, 0
		fixed := int(seed%2) * (minGather + r.IntN(200) + r.IntN(2)*longRecord)
		for _, n := range lengths[:min(len(lengths), 256)] {
			length := Header + int(n)
			if n >= firstLong {
				length = longRecord + 2*(int(n)-firstLong) + int(seed/2%2)
			}
			p, entry := r.IntN(len(pages)), make([]byte, cmp.Or(fixed, length))
			addr, err := pointer.NewAddress(p, int64(len(pages[p])))
			require.NoError(t, err)
			pairs, room = append(pairs, radix.Pair{Prefix: r.Uint64(), Pointer: uint64(addr)}), room+len(entry)
			for i := range entry {
				entry[i] = byte(r.Uint32())
			}
			Entry(entry).SetSize(len(entry))
			pages[p] = append(pages[p], entry...)
		}
		r.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
		for p := range pages {
			pages[p] = testutil.Flush(pageMemory[p], pages[p], atEnd)
		}
		pairs = testutil.Flush(pairMemory, pairs, atEnd)
		limit, span := min(int(most), len(pairs)), prefetch.Span(r.IntN(600))

		want := make([]byte, max(room-int(short), 0))
		got := testutil.Flush(outMemory, want, atEnd)
		wantSize, wantCount := gatherGo(want, pairs, limit, pages, fixed, span)
		gotSize, gotCount := gather(got, pairs, limit, pages, fixed, span)
		require.Equal(t, []int{wantSize, wantCount}, []int{gotSize, gotCount})
		require.Equal(t, want, got)
	})
}
