//go:build !purego

package record

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/tungsort/tungsort/radix"
)

// wideFrom is the size from which gather moves a record 32 bytes at a time, which takes AVX.
//
//nolint:unused // The assembly reads it.
var wideFrom = func() int {
	if cpu.X86.HasAVX {
		return 32
	}
	return math.MaxInt
}()

// gather is gatherGo with no call in its loop, which lets the processor overlap more
// misses. It trusts the pointers. The runtime cannot preempt it, so its callers keep dst small.
//
//go:noescape
func gather(dst []byte, pairs []radix.Pair, most int, pages [][]byte, fixed, span int) (size, count int)
