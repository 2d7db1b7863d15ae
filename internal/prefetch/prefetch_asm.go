//go:build (amd64 || arm64) && !purego

package prefetch

// Records starts to load the given number of cache lines, at least one, from
// each start. It changes nothing and never faults, wherever the lines lie. Every
// processor of these architectures has the instruction.
//
//go:noescape
func Records(starts []*byte, lines int)
