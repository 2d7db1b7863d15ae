//go:build unix

package adler

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestSumsAgreeWithTheirTwinBetweenGuardPages(t *testing.T) {
	size := os.Getpagesize()
	mapping, err := unix.Mmap(-1, 0, 4*size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	defer func() { require.NoError(t, unix.Munmap(mapping)) }()
	open := mapping[size : 3*size]
	require.NoError(t, unix.Mprotect(open, unix.PROT_READ|unix.PROT_WRITE))
	_, _ = rand.NewChaCha8([32]byte{}).Read(open)
	for n := stride; n <= maxSpan; n += stride {
		for _, p := range [][]byte{open[:n], open[len(open)-n:], open[1+n/stride:][:n]} {
			var want, got [2]uint32
			want[0], want[1] = sumsGo(p)
			got[0], got[1] = sums(p)
			require.Equal(t, want, got, "%d bytes", n)
		}
	}
}
