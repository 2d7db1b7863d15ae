//go:build !(amd64 || arm64) || purego

package prefetch

// Records is a hint, and doing nothing is a correct way to take it.
func Records([]*byte, int) {}
