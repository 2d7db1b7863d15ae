package adler

import (
	"bytes"
	"hash/adler32"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestUpdateAgreesWithTheStandardLibrary(t *testing.T) {
	random := make([]byte, 3*maxSpan+100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	for _, p := range [][]byte{random, bytes.Repeat([]byte{0xff}, len(random))} {
		for n := 0; n <= len(p); n += 1 + n/300 {
			require.Equal(t, adler32.Checksum(p[:n]), Update(Empty, p[:n]), "%d bytes", n)
			require.Equal(t, adler32.Checksum(p), Update(Update(Empty, p[:n]), p[n:]), "split at %d", n)
		}
	}
}

func BenchmarkUpdate(b *testing.B) {
	p := make([]byte, 256<<10)
	b.SetBytes(int64(len(p)))
	for b.Loop() {
		Update(Empty, p)
	}
}
