//go:build !amd64 || purego

package record

import "github.com/tungsort/tungsort/radix"

func gather(dst []byte, pairs []radix.Pair, most int, pages [][]byte, fixed, span int) (size, count int) {
	return gatherGo(dst, pairs, most, pages, fixed, span)
}
