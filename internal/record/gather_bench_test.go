package record

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tungsort/tungsort/radix"
)

// BenchmarkGather copies entries of mixed sizes out in a random order, from a core's cache and from beyond it.
func BenchmarkGather(b *testing.B) {
	for _, count := range []int{3000, 80_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			r, pairs, page := rand.New(rand.NewPCG(1, 2)), make([]radix.Pair, count), []byte(nil)
			for i := range pairs {
				pairs[i].Pointer = uint64(len(page))
				entry := make(Entry, Header+20+r.IntN(132))
				entry.SetSize(len(entry))
				page = append(page, entry...)
			}
			// Several orders keep the processor from learning the sizes.
			var order []radix.Pair
			for len(order) < 200_000 {
				r.Shuffle(count, func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
				order = append(order, pairs...)
			}
			out := make([]byte, 32<<10)
			for b.Loop() {
				for s := (Sorted{Pairs: order, Pages: [][]byte{page}, Typical: len(page) / count}); len(s.Pairs) > 0; {
					s.Skip(s.Gather(out, len(order)).Count)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(order)), "ns/record")
		})
	}
}
