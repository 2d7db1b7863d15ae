//go:build !amd64 || purego

package arena

import "github.com/tungsort/tungsort/radix"

func gather(dst []byte, pairs []radix.Pair, most int, pages [][]byte, span int) (size, count int) {
	return gatherGo(dst, pairs, most, pages, span)
}
