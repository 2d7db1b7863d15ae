package radix

// scatterPairsGo moves each pair to dst[next[digit]], and raises that count. The
// digit is the prefix's bits from shift up, under a mask of at most splitBits.
func scatterPairsGo(dst, src []Pair, next *[1 << splitBits]int, shift, mask uint64) {
	shift, mask = shift&63, mask&(1<<splitBits-1)
	for _, p := range src {
		at := &next[p.Prefix>>shift&mask]
		dst[*at] = p
		*at++
	}
}

// scatterWordsGo does the same for words, on a digit of packedBits.
func scatterWordsGo(dst, src []uint64, next *[1 << packedBits]int, shift uint64) {
	for _, w := range src {
		at := &next[w>>(shift&63)&packedMask]
		dst[*at] = w
		*at++
	}
}
