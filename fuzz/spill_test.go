package fuzz

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/spillwriter"
)

// spillModel parses a decoded spill file. It returns the bytes of the whole
// records before any damage, and whether there is none.
func spillModel(file []byte) (records []byte, whole bool) {
	if len(file) < 4 {
		return nil, false
	}
	count, body, end := int32(binary.BigEndian.Uint32(file)), file[4:], 0
	for ; count > 0 && len(body)-end >= 12; count-- {
		length := int(int32(binary.BigEndian.Uint32(body[end:])))
		if length < 0 || length > len(body)-end-12 {
			break
		}
		end += 12 + length
	}
	return body[:end], count == 0 && end == len(body)
}

// FuzzSpillReader holds the reader to spillModel. With encode set, the bytes
// are compressed first, so that mutations reach the records past a checksum.
func FuzzSpillReader(f *testing.F) {
	const valid = "\x00\x00\x00\x02" + "\x00\x00\x00\x03prefix-1abc" + "\x00\x00\x00\x00prefix-2"
	kits := codecKits(f)
	for i, k := range kits {
		f.Add(uint8(i), true, []byte(valid))
		f.Add(uint8(i), true, []byte("\x00\x00\x00\x01\x7f\xff\xff\xffprefix-1"))
		f.Add(uint8(i), false, k.encoder.Append(nil, []byte(valid)))
	}
	decoded := make([]byte, codecOutputLimit)
	f.Fuzz(func(t *testing.T, which uint8, encode bool, file []byte) {
		k := kits[int(which)%len(kits)]
		if encode {
			file = k.encoder.Append(nil, file)
		}
		n, codecErr := k.stream(decoded, file)
		if n == len(decoded) {
			t.Skip("the file decodes to too much")
		}
		want, whole := spillModel(decoded[:n])

		got := make([]byte, 0, len(want))
		r, err := spillwriter.NewReader(bytes.NewReader(file), k.codec)
		require.NoError(t, err)
		allocated := codecAllocated(func() {
			for r.Next() {
				got = binary.BigEndian.AppendUint32(got, uint32(len(r.Payload())))
				got = binary.BigEndian.AppendUint64(got, r.Prefix())
				got = append(got, r.Payload()...)
			}
		})
		require.NoError(t, r.Close())
		require.Less(t, allocated, 4*k.codec.DecoderMemory()+4*codecOutputLimit)
		require.True(t, bytes.Equal(want, got), "got %x, want %x", got, want)
		if whole && codecErr == nil {
			require.NoError(t, r.Err())
		} else {
			require.ErrorIs(t, r.Err(), codec.ErrCorrupt)
		}
	})
}
