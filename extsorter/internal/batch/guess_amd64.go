//go:build !purego

package batch

// guess is guessGo with no branch on what it finds. It uses only instructions that every amd64 has.
// The runtime cannot preempt it, so its callers keep hashes short.
//
//go:noescape
func guess(guesses []uint32, hashes []uint64, slots []uint32, tagMask uint32, page []byte, size int)
