//go:build !purego

package pairsort

import "github.com/tungsort/tungsort/radix"

// entryWords is entryWordsGo, comparing 32 bytes at a time with no branch on a key's length.
// It uses only instructions that every amd64 has, and trusts the pointers. It may read past a
// key's end, but never into another page of the system's. The runtime cannot preempt it, so
// its callers keep count small.
//
//go:noescape
func entryWords(pairs []radix.Pair, count int, pages [][]byte, pivot []byte, depth int)
