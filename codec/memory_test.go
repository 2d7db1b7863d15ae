//go:build !race

// The race detector allocates, and makes sync.Pool drop entries at random.

package codec

import (
	"bytes"
	"io"
	"runtime"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

// liveHeap collects once, which keeps what the libraries have in their pools.
func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// peakHeap returns the most that the heap has grown by after any of the steps.
func peakHeap(steps []func()) (peak int64) {
	runtime.GC()
	before := liveHeap()
	for _, step := range steps {
		step()
		peak = max(peak, liveHeap()-before)
	}
	runtime.KeepAlive(steps)
	return peak
}

func TestMemoryBounds(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // Pools are per processor.
	inputs := shapes(300_000)
	dst := make([]byte, 1<<20)
	sparkLike, err := zstd.NewWriter(nil, zstd.WithWindowSize(zstdDecoderWindow), zstd.WithSingleSegment(false),
		zstd.WithEncoderConcurrency(1), zstd.WithAllLitEntropyCompression(true))
	require.NoError(t, err)

	eachCodec(t, LZ4, func(t *testing.T, maker *Encoder, _ *Decoder) {
		c := maker.codec
		var (
			e *Encoder
			d *Decoder
		)
		encode := []func(){func() { e, _ = NewEncoder(c) }}
		decode := []func(){func() { d, _ = NewDecoder(c) }}
		for _, streams := range []bool{true, false, true} {
			for _, input := range inputs {
				encode = append(encode, func() {
					for _, n := range []int{100, 1000, 10_000, 50_000, zstdEncoderWindow - 1, len(input)} {
						if !streams {
							e.Append(dst[:0], input[:n])
							continue
						}
						e.Reset(io.Discard)
						_, _ = e.Write(input[:n])
						require.NoError(t, e.Close())
					}
				})
			}
		}
		for _, input := range inputs {
			encoded := maker.Append(maker.Append(nil, input[:9]), input)
			if c == Zstd {
				encoded = sparkLike.EncodeAll(input, encoded)
			}
			decode = append(decode, func() {
				_, err := d.Decode(dst, encoded)
				require.NoError(t, err)
				d.Reset(bytes.NewReader(encoded))
				_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, d, dst[:1000])
				require.NoError(t, err)
			})
		}
		encoder, decoder := peakHeap(encode), peakHeap(decode)
		t.Logf("encoder %d KiB, decoder %d KiB", encoder>>10, decoder>>10)
		require.LessOrEqual(t, encoder, c.EncoderMemory())
		require.LessOrEqual(t, decoder, c.DecoderMemory())
	})
}

func TestWholeBuffersDoNotAllocate(t *testing.T) {
	eachCodec(t, None, func(t *testing.T, e *Encoder, d *Decoder) {
		for _, n := range []int{20, 8 << 10, 256 << 10} {
			encoded, dst := make([]byte, 0, e.codec.MaxEncodedLen(n)), make([]byte, n)
			for i, src := range shapes(n) {
				for range 2 { // zstd alternates between two sets of tables, which grow on first use.
					e.Append(encoded[:0], src)
				}
				require.Zero(t, testing.AllocsPerRun(3, func() { encoded = e.Append(encoded[:0], src) }), "Append, shape %d of %d", i, n)
				require.Zero(t, testing.AllocsPerRun(3, func() { _, _ = d.Decode(dst, encoded) }), "Decode, shape %d of %d", i, n)
				require.Equal(t, src, dst)
			}
		}
	})
}
