//go:build !purego

package adler

import "golang.org/x/sys/cpu"

func sums(p []byte) (plain, weighted uint32) {
	if cpu.X86.HasAVX2 {
		return sumsAVX2(p)
	}
	return sumsGo(p)
}

//go:noescape
func sumsAVX2(p []byte) (plain, weighted uint32)
