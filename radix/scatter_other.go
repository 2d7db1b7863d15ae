//go:build !amd64 || purego

package radix

func scatterPairs(dst, src []Pair, next *[1 << splitBits]int, shift, mask uint64) {
	scatterPairsGo(dst, src, next, shift, mask)
}

func scatterWords(dst, src []uint64, next *[1 << packedBits]int, shift uint64) {
	scatterWordsGo(dst, src, next, shift)
}

func scatterLeaf(dst, src []Pair, t counters, shift, mask uint64) (counts uint16) {
	return scatterLeafGo(dst, src, t, shift, mask)
}
