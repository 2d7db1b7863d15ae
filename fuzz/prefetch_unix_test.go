//go:build unix

package fuzz

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/internal/prefetch"
	"github.com/tungsort/tungsort/internal/rig"
)

// FuzzPrefetch holds the assembly to its twin, which does nothing: it must neither
// write nor fault, even for lines that run into a guard page.
func FuzzPrefetch(f *testing.F) {
	f.Add([]byte{}, uint8(0))
	f.Add([]byte{0, 1, 255}, uint8(200))
	memory := rig.Guarded(f, 1)
	f.Fuzz(func(t *testing.T, fromEnd []byte, lines uint8) {
		copy(memory[len(memory)-256:], fromEnd)
		before := bytes.Clone(memory)
		starts := make([]*byte, len(fromEnd))
		for i, n := range fromEnd {
			starts[i] = &memory[len(memory)-1-int(n)]
		}
		prefetch.Records(starts, int(lines))
		require.Equal(t, before, memory)
	})
}
