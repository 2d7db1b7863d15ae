package fuzz

import (
	"bytes"
	"io"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/codec"
)

// codecOutputLimit bounds what a target decodes: a few bytes of zstd can
// rightly stand for gigabytes.
const codecOutputLimit = 256 << 10

// A codecKit holds an encoder and a decoder. Targets reuse them from input to
// input, as the sorter does, so state left by a failure shows too.
type codecKit struct {
	codec   codec.Codec
	encoder *codec.Encoder
	decoder *codec.Decoder
}

func codecKits(f *testing.F) (kits []codecKit) {
	for c := codec.None; c <= codec.Zstd; c++ {
		encoder, err := codec.NewEncoder(c)
		require.NoError(f, err)
		decoder, err := codec.NewDecoder(c)
		require.NoError(f, err)
		kits = append(kits, codecKit{c, encoder, decoder})
	}
	return kits
}

// stream decodes src through Read, until it ends or fills dst.
func (k codecKit) stream(dst, src []byte) (n int, err error) {
	k.decoder.Reset(bytes.NewReader(src))
	for n < len(dst) && err == nil {
		var got int
		got, err = k.decoder.Read(dst[n:min(len(dst), n+1000)])
		n += got
	}
	if err == io.EOF { //nolint:errorlint // Only a bare io.EOF is a clean end.
		err = nil
	}
	return n, err
}

// codecAllocated returns how many bytes work allocates.
func codecAllocated(work func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

// FuzzCodecDecode gives any bytes to Decode and to Read. They must agree on the
// content or both report corruption, in bounded memory.
func FuzzCodecDecode(f *testing.F) {
	kits := codecKits(f)
	for i, k := range kits {
		stream := k.encoder.Append(nil, bytes.Repeat([]byte("tungsten, tin, "), 9))
		f.Add(uint8(i), stream)
		f.Add(uint8(i), stream[:len(stream)-3])
		f.Add(uint8(i), k.encoder.Append(k.encoder.Append(stream, nil), []byte("lead")))
	}
	whole, streamed := make([]byte, codecOutputLimit), make([]byte, codecOutputLimit+1)
	f.Fuzz(func(t *testing.T, which uint8, src []byte) {
		k := kits[int(which)%len(kits)]
		var (
			n, m               int
			decodeErr, readErr error
		)
		allocated := codecAllocated(func() {
			n, decodeErr = k.decoder.Decode(whole, src)
			m, readErr = k.stream(streamed, src)
		})
		// Buffers that are outgrown count here too, though they are not held.
		require.Less(t, allocated, 4*k.codec.DecoderMemory()+4*codecOutputLimit)
		if readErr != nil {
			require.ErrorIs(t, readErr, codec.ErrCorrupt)
		}
		if readErr != nil || m > codecOutputLimit {
			require.ErrorIs(t, decodeErr, codec.ErrCorrupt)
			return
		}
		require.NoError(t, decodeErr)
		require.Equal(t, whole[:n], streamed[:m])
	})
}

// FuzzCodecRoundTrip encodes any bytes both ways and decodes them both ways.
func FuzzCodecRoundTrip(f *testing.F) {
	kits := codecKits(f)
	for i := range kits {
		f.Add(uint8(i), []byte{}, uint16(0), uint16(0))
		f.Add(uint8(i), []byte("wolfram and scheelite"), uint16(4000), uint16(33000))
	}
	// Streams have encoders of their own: zstd's starts afresh at each change of use.
	writers := codecKits(f)
	f.Fuzz(func(t *testing.T, which uint8, unit []byte, repeats, split uint16) {
		k, writer := kits[int(which)%len(kits)], writers[int(which)%len(kits)].encoder
		src := bytes.Repeat(unit, 1+min(int(repeats), codecOutputLimit/(1+len(unit))))

		room := make([]byte, k.codec.MaxEncodedLen(len(src))+1)
		encoded := k.encoder.Append(room[:1], src)
		require.Same(t, &room[0], &encoded[0], "the stream outgrew MaxEncodedLen")

		streams := bytes.NewBuffer(encoded[1:])
		writer.Reset(streams)
		cut := min(int(split), len(src))
		for _, p := range [][]byte{src[:cut], src[cut:]} {
			_, err := writer.Write(p)
			require.NoError(t, err)
		}
		require.NoError(t, writer.Close())

		want := bytes.Repeat(src, 2)
		for _, decode := range []func(dst, src []byte) (int, error){k.decoder.Decode, k.stream} {
			dst := make([]byte, len(want)+1)
			n, err := decode(dst, streams.Bytes())
			require.NoError(t, err)
			require.Equal(t, want, dst[:n])
		}
	})
}
