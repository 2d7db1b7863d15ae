//go:build unix

package merge

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/internal/rig"
	"github.com/tungsort/tungsort/internal/tournament"
)

// FuzzCopyWinners holds the assembly to its twin, between guard pages, from the
// start of a merge until neither can go on. Each byte of lengths is a record.
func FuzzCopyWinners(f *testing.F) {
	every := make([]byte, 256)
	for n := range every {
		every[n] = byte(n % 70)
	}
	for i := range 48 {
		f.Add(every[i:], uint64(i), uint8(i), uint8(i*5), uint16(16+i*i*i/8), i%3 == 0, i%2 == 0)
	}
	const mostInputs, mostRecords = 9, 256
	const size = (mostRecords + 1) * (record.SegmentOverhead + 255)
	var segmentMemory [mostInputs][]byte
	for i := range segmentMemory {
		segmentMemory[i] = rig.Guarded(f, size)
	}
	outMemory, nodeMemory := rig.Guarded(f, 1<<16), rig.Guarded(f, 1)

	f.Fuzz(func(t *testing.T, lengths []byte, seed uint64, k, rankBits uint8, room uint16, coded, atEnd bool) {
		r := rand.New(rand.NewPCG(seed, 0))
		inputs := make([]input, 1+k%mostInputs)
		add := func(in *input, length byte) {
			entry := make(record.Entry, record.EntryHeader+record.PayloadHeader+int(length))
			for i := range entry {
				entry[i] = byte(r.Uint32())
			}
			entry.SetPayloadSize(len(entry) - record.EntryHeader)
			entry.SetRank(r.Uint64() >> (63 - rankBits%64)) // few bits make ties and repeats
			in.segment, in.left = append(in.segment, entry...), in.left+1
		}
		for _, n := range lengths[:min(len(lengths), mostRecords)] {
			add(&inputs[r.IntN(len(inputs))], n)
		}
		for i := range inputs {
			add(&inputs[i], 0)
			inputs[i].segment = rig.Flush(segmentMemory[i], inputs[i].segment, atEnd)
		}
		tree := tournament.New(len(inputs), func(i int) uint64 { return inputs[i].head().Rank() },
			func(_, _ int, rank uint64) (bool, uint64) { return true, rank })
		twinInputs, twinTree := slices.Clone(inputs), tree
		tree.Nodes = rig.Flush(nodeMemory, tree.Nodes, atEnd)

		for {
			most, want := 1+r.IntN(40), make([]byte, room)
			got := rig.Flush(outMemory, want, atEnd)
			wantSize, wantCount, wantTie := copyWinnersGo(want, most, twinInputs, twinTree.Nodes, coded)
			size, count, tie := copyWinners(got, most, inputs, tree.Nodes, coded)
			require.Equal(t, []int{wantSize, wantCount, wantTie}, []int{size, count, tie})
			require.Equal(t, want, got)
			require.Equal(t, twinTree.Nodes, tree.Nodes)
			require.Equal(t, twinInputs, inputs)
			if count == 0 {
				return
			}
			tree.Resume(tie)
			twinTree.Resume(tie)
		}
	})
}
