//go:build !purego

package arena

import "github.com/tungsort/tungsort/radix"

// gather is gatherGo with no call in its loop, which lets the processor overlap more
// misses. It uses only instructions that every amd64 has, and trusts the pointers.
//
//go:noescape
func gather(dst []byte, pairs []radix.Pair, most int, pages [][]byte, span int) (size, count int)
