//go:build !(amd64 || arm64) || purego

package prefetch

// Range is a hint, and doing nothing is a correct way to take it.
func Range(*byte, int) {}
