package record

import (
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/radix"
)

const (
	ahead = prefetch.Ahead
	// minGather is the size of the smallest record that gather takes.
	minGather = 16
	// longRecord is the size beyond which a prefetch.Span covers only the start of a record.
	longRecord = 512
)

// gatherGo copies the records of the first most pairs to dst, and stops before one that
// does not fit. Each has fixed bytes, or is an entry if that is 0. It returns the bytes
// and the records copied. It prefetches span bytes of each record some way ahead, as
// the copy otherwise waits for memory on every one.
func gatherGo(dst []byte, pairs []radix.Pair, most int, pages [][]byte, fixed, span int) (size, count int) {
	for ; count < most; count++ {
		if count+ahead < len(pairs) {
			prefetch.Range(&Locate(pages, pairs[count+ahead].Pointer)[0], span)
		}
		b := Locate(pages, pairs[count].Pointer)
		n := Layout{Size: fixed}.SizeOf(b)
		if size+n > len(dst) {
			break
		}
		size += copy(dst[size:], b[:n])
	}
	return size, count
}
