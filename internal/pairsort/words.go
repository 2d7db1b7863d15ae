package pairsort

import (
	"github.com/tungsort/tungsort/internal/keys"
	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/radix"
)

// A word places a key relative to a pivot, in an order that agrees with the keys':
//
//	13 bits   where it differs from the pivot: n for a lesser key that shares n bytes,
//	          2*maxPivot-n for a greater one, and maxPivot for an equal one
//	48 bits   its bytes from there on, padded with zeros
//	 3 bits   how many bytes those are
//
// This is offset-value coding: one look at a key both skips the bytes that it shares with the
// pivot, and orders it by the next ones. A pivot is cut to maxPivot bytes.
const (
	maxPivot   = 1<<12 - 1
	wordBytes  = 6
	placeShift = 51
)

// wordOf returns the word of a key. The pivot has at most maxPivot bytes.
func wordOf(key, pivot []byte) uint64 {
	n := keys.Shared(key, pivot)
	rest := keys.Prefix(key[n:])>>16<<3 | uint64(min(len(key)-n, wordBytes))
	place := uint64(n)
	if n == len(pivot) {
		if place = 2*maxPivot - place; n == len(key) {
			place = maxPivot
		}
	} else {
		// Lesser or greater is a coin toss, so take no branch on it.
		greater := (uint64(pivot[n]) - rest>>43) >> 63
		place += -greater & (2*maxPivot - 2*place)
	}
	return place<<placeShift | rest
}

// sharedByWord returns how many bytes keys with the same full word have in common.
func sharedByWord(word uint64) int {
	place := int(word >> placeShift)
	return min(place, 2*maxPivot-place) + wordBytes
}

// words_amd64.s reads these through go_asm.h.
const (
	ahead      = prefetch.Ahead
	header     = record.Header
	keyLenMask = record.MaxSize
)

// entryWordsGo sets the prefixes of the first count pairs, which point to entries, to the
// words of their keys from depth on.
func entryWordsGo(pairs []radix.Pair, count int, pages [][]byte, pivot []byte, depth int) {
	for i := range count {
		if i+ahead < len(pairs) {
			prefetch.Range(firstByte(record.Locate(pages, pairs[i+ahead].Pointer)), prefetch.Span(depth+48))
		}
		pairs[i].Prefix = wordOf(record.Entry(record.Locate(pages, pairs[i].Pointer)).Key()[depth:], pivot)
	}
}
