//go:build !purego

package tournament

import "golang.org/x/sys/cpu"

// playUsual is playUsualInGo, which it jumps to on a processor without AVX2.
//
//go:noescape
func playUsual(m *Merge) (outcome int)

var hasAVX2 = cpu.X86.HasAVX2 //nolint:unused // The assembly reads it.
