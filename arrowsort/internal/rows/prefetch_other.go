//go:build !amd64 || purego

package rows

// prefetch is only a hint, so doing nothing is correct.
func prefetch([]byte) {}
