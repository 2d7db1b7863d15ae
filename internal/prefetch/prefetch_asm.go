//go:build (amd64 || arm64) && !purego

package prefetch

// Range starts to load the cache lines from p to n bytes after it. It changes
// nothing and never faults, wherever they lie. Every processor of these
// architectures has the instruction.
//
//go:noescape
func Range(p *byte, n int)
