package codec

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tungsort/tungsort/internal/golden"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func eachCodec(t *testing.T, from Codec, test func(*testing.T, *Encoder, *Decoder)) {
	for c := from; c <= Zstd; c++ {
		t.Run(c.String(), func(t *testing.T) {
			e, d := newPair(t, c)
			test(t, e, d)
		})
	}
}

func newPair(t testing.TB, c Codec) (*Encoder, *Decoder) {
	e, err := NewEncoder(c)
	require.NoError(t, err)
	d, err := NewDecoder(c)
	require.NoError(t, err)
	return e, d
}

// words returns n bytes drawn from a vocabulary of random words.
func words(n, vocabulary, wordLen int) []byte {
	random := rand.NewChaCha8([32]byte{1})
	all := make([]byte, vocabulary*wordLen)
	_, _ = random.Read(all)
	p := make([]byte, 0, n+wordLen)
	for len(p) < n {
		p = append(p, all[int(random.Uint64()%uint64(vocabulary))*wordLen:][:wordLen]...)
	}
	return p[:n]
}

// shapes returns n bytes each of zeros, noise, noise that only entropy coding
// shrinks, and matches of several lengths.
func shapes(n int) [][]byte {
	noise := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{2}).Read(noise)
	all := [][]byte{make([]byte, n), noise, words(n, 150, 1), words(n, 4, 1), words(n, 2, 1)}
	for _, wordLen := range []int{3, 4, 5, 6, 7, 20} {
		all = append(all, words(n, 16, wordLen), words(n, 300, wordLen))
	}
	return all
}

func readAll(d *Decoder, r io.Reader) ([]byte, error) {
	d.Reset(r)
	return io.ReadAll(d)
}

func TestNames(t *testing.T) {
	for want, name := range []string{"none", "lz4", "snappy", "zstd"} {
		var c Codec
		require.NoError(t, c.UnmarshalText([]byte(name)))
		require.Equal(t, Codec(want), c)
		text, err := c.MarshalText()
		require.NoError(t, err)
		require.Equal(t, name, string(text))
	}
	bad := Codec(9)
	require.ErrorContains(t, bad.UnmarshalText([]byte("gzip")), `"gzip"`)
	_, err := bad.MarshalText()
	require.ErrorContains(t, err, "codec 9")
	_, err = NewEncoder(bad)
	require.ErrorContains(t, err, "codec 9")
	_, err = NewDecoder(bad)
	require.ErrorContains(t, err, "codec 9")
}

func TestWholeBuffers(t *testing.T) {
	eachCodec(t, None, func(t *testing.T, e *Encoder, d *Decoder) {
		for _, n := range []int{0, 1, 12, 13, 17, 33, 64, 255, 1025, blockSize - 1, blockSize, blockSize + 1, 2 * blockSize, 140_000} {
			for _, src := range shapes(n) {
				room := make([]byte, 1, 1+e.codec.MaxEncodedLen(n))
				encoded := e.Append(room, src)
				require.Same(t, &room[0], &encoded[0], "%d bytes outgrew MaxEncodedLen", n)

				dst := append(make([]byte, n), "guard, guard, guard"...)
				got, err := d.Decode(dst[:n], encoded[1:])
				require.NoError(t, err)
				require.Equal(t, src, dst[:got])
				require.Equal(t, "guard, guard, guard", string(dst[n:]))
				if n > 0 {
					_, err = d.Decode(dst[:n-1], encoded[1:])
					require.ErrorIs(t, err, ErrCorrupt)
				}
			}
		}
	})
}

func TestConcatenatedStreams(t *testing.T) {
	eachCodec(t, None, func(t *testing.T, e *Encoder, d *Decoder) {
		random := rand.New(rand.NewPCG(1, 2))
		var encoded bytes.Buffer
		want := []byte{}
		for _, n := range []int{0, 5, 3 * blockSize, 0, 300_000, 1} {
			src := words(n, 300, 7)
			want = slices.Concat(want, src, src)
			encoded.Write(e.Append(nil, src))
			e.Reset(&encoded)
			for len(src) > 0 {
				k, err := e.Write(src[:min(len(src), random.IntN(1<<random.IntN(18)))])
				require.NoError(t, err)
				src = src[k:]
			}
			require.NoError(t, e.Close())
			require.NoError(t, e.Close())
			_, err := e.Write([]byte("late"))
			require.ErrorIs(t, err, errNoWriter)
		}
		got, err := readAll(d, iotest.HalfReader(bytes.NewReader(encoded.Bytes())))
		require.NoError(t, err)
		require.Equal(t, want, got)

		// Decode abandons a stream that is half read.
		d.Reset(bytes.NewReader(encoded.Bytes()))
		_, err = d.Read(make([]byte, 3))
		require.NoError(t, err)
		clear(got)
		n, err := d.Decode(got, encoded.Bytes())
		require.NoError(t, err)
		require.Equal(t, want, got[:n])
		_, err = d.Read(got)
		require.ErrorIs(t, err, errNoReader)
	})
}

func TestSparksStreams(t *testing.T) {
	file := func(name string, c Codec) []byte {
		p, err := os.ReadFile(golden.Path(t, "spill/"+name+"."+c.String()+".spill"))
		require.NoError(t, err)
		return p
	}
	eachCodec(t, LZ4, func(t *testing.T, e *Encoder, d *Decoder) {
		for _, name := range []string{"no-records", "odd-lengths", "exact-block", "many-blocks"} {
			want := file(name, None)
			dst := make([]byte, len(want))
			n, err := d.Decode(dst, file(name, d.codec))
			require.NoError(t, err)
			require.Equal(t, want, dst[:n])
		}
		if e.codec != Zstd { // Four bytes do not compress, so only the framing shows.
			require.Equal(t, file("no-records", e.codec), e.Append(nil, file("no-records", None)))
		}
	})
}

func TestCutOrFailingAtEveryByte(t *testing.T) {
	eachCodec(t, LZ4, func(t *testing.T, e *Encoder, d *Decoder) {
		first := e.Append(nil, words(2*blockSize+9, 1, 50))
		if e.codec == Snappy {
			first = e.Append(nil, words(300, 4, 7))
		}
		encoded := e.Append(first, words(40, 40, 1))
		whole := []int{0, len(first)}
		if e.codec == Snappy { // It has no end marker.
			whole = append(whole, len(snappyHeader), len(first)+len(snappyHeader))
		}
		dst := make([]byte, 3*blockSize)
		for n := range encoded {
			want := ErrCorrupt
			if slices.Contains(whole, n) {
				want = nil
			}
			_, err := d.Decode(dst, encoded[:n])
			require.ErrorIs(t, err, want, "Decode, cut at %d", n)
			_, err = readAll(d, bytes.NewReader(encoded[:n]))
			require.ErrorIs(t, err, want, "Read, cut at %d", n)
			require.NotErrorIs(t, err, io.ErrUnexpectedEOF)

			for _, failure := range []error{os.ErrPermission, io.ErrUnexpectedEOF} {
				_, err = readAll(d, io.MultiReader(bytes.NewReader(encoded[:n]), iotest.ErrReader(failure)))
				require.Same(t, failure, err, "failure at %d", n)
				_, err = d.Read(dst)
				require.Same(t, failure, err)
			}
		}
	})
}

func TestLZ4NeverReturnsChangedBytes(t *testing.T) {
	e, d := newPair(t, LZ4)
	want := words(400, 8, 7)
	encoded := e.Append(nil, want)
	for bit := range 8 * len(encoded) {
		damaged := slices.Clone(encoded)
		damaged[bit/8] ^= 1 << (bit % 8)
		got, err := readAll(d, bytes.NewReader(damaged))
		if err != nil {
			require.ErrorIs(t, err, ErrCorrupt)
		}
		if err == nil || len(got) > 0 {
			require.Equal(t, want, got, "bit %d", bit)
		}
	}
}

func TestRefusesWhatItCannotAfford(t *testing.T) {
	big := make([]byte, 2<<20)
	wide, err := zstd.NewWriter(nil, zstd.WithWindowSize(1<<20), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	chunk := s2.EncodeSnappy(nil, big[:blockSize+1])
	for _, test := range []struct {
		codec   Codec
		encoded []byte
	}{
		{LZ4, []byte(lz4Magic + "\x2f\x10\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00")},
		{Snappy, []byte(snappyHeader + "\x7f\xff\xff\xff")},
		{Snappy, append(binary.BigEndian.AppendUint32([]byte(snappyHeader), uint32(len(chunk))), chunk...)},
		{Zstd, wide.EncodeAll(big, nil)},
		{Zstd, wide.EncodeAll(big[:1<<20], nil)},
	} {
		_, d := newPair(t, test.codec)
		_, err := readAll(d, bytes.NewReader(test.encoded))
		require.ErrorIs(t, err, ErrCorrupt)
		require.ErrorContains(t, err, "limit")
		_, err = d.Decode(big, test.encoded)
		require.ErrorIs(t, err, ErrCorrupt)
	}
}

func BenchmarkXXHash32(b *testing.B) {
	p := words(blockSize, 300, 7)
	b.SetBytes(blockSize)
	for b.Loop() {
		lz4Checksum(p)
	}
}
