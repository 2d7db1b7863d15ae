//go:build unix

package pairsort

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/testutil"
	"github.com/tungsort/tungsort/radix"
)

// FuzzEntryWords holds entryWords to its twin, with the entries against either guard page.
func FuzzEntryWords(f *testing.F) {
	long := bytes.Repeat([]byte("abc\x00"), 40)
	for pivot := range uint8(24) {
		f.Add(slices.Concat([]byte(",a,ab,\x00,\xff,abcdefg,abcdefgh,abd,"), long, []byte(","), long[:33], []byte("z,"), long[:64]), pivot, pivot%3)
	}
	guarded := testutil.Guarded(f, 1<<20)
	f.Fuzz(func(t *testing.T, text []byte, pivot, depth uint8) {
		var entries []byte
		var want []radix.Pair
		for key := range bytes.SplitSeq(bytes.Repeat(text[:min(len(text), 1000)], 2), []byte(",")) {
			r := record.Record{Key: append(make([]byte, depth), key...)}
			want = append(want, radix.Pair{Pointer: uint64(len(entries))})
			entries = append(entries, make([]byte, record.Header+r.Size())...)
			r.Put(entries[want[len(want)-1].Pointer:])
		}
		for _, atEnd := range []bool{false, true} {
			pages, got := [][]byte{testutil.Flush(guarded, entries, atEnd)}, slices.Clone(want)
			key := record.Entry(pages[0][want[int(pivot)%len(want)].Pointer:]).Key()
			entryWords(got, len(got), pages, pivotOf(key, int(depth)), int(depth))
			entryWordsGo(want, len(want), pages, pivotOf(key, int(depth)), int(depth))
			require.Equal(t, want, got)
		}
	})
}
