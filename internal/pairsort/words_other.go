//go:build !amd64 || purego

package pairsort

import "github.com/tungsort/tungsort/radix"

func entryWords(pairs []radix.Pair, count int, pages [][]byte, pivot []byte, depth int) {
	entryWordsGo(pairs, count, pages, pivot, depth)
}
