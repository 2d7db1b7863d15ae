//go:build !amd64 || purego

package batch

func guess(guesses []uint32, hashes []uint64, slots []uint32, tagMask uint32, page []byte, size int) {
	guessGo(guesses, hashes, slots, tagMask, page, size)
}
