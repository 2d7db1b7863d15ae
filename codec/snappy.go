package codec

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"
)

// A xerial stream is a header and then chunks, each a big-endian 32-bit length
// and a raw Snappy block. The header's first byte would make a length negative,
// which is how a reader tells the next stream from the next chunk.
const (
	snappyHeader    = "\x82SNAPPY\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x01"
	snappyLengthLen = 4

	// snappyChunkOverhead covers the chunk's length and what s2.MaxEncodedLen
	// adds to a block: the decoded length and one literal's tag.
	snappyChunkOverhead = snappyLengthLen + 3 + 3
)

// appendSnappyChunk appends src as one chunk. dst has room for src and
// snappyChunkOverhead, so s2 encodes in place.
func appendSnappyChunk(dst, src []byte) []byte {
	room := dst[len(dst):cap(dst)]
	n := len(s2.EncodeSnappy(room[snappyLengthLen:], src))
	dst = binary.BigEndian.AppendUint32(dst, uint32(n))
	return dst[:len(dst)+n]
}

// nextSnappy reads one chunk. A stream's header is a block of size 0.
func (d *Decoder) nextSnappy() (block, error) {
	word, err := d.in.take(snappyLengthLen)
	if err != nil {
		return block{}, d.explain(err)
	}
	if string(word) == snappyHeader[:snappyLengthLen] {
		rest, err := d.takeRest(len(snappyHeader) - snappyLengthLen)
		if err == nil && string(rest) != snappyHeader[snappyLengthLen:] {
			err = d.corrupt("the header is not that of a version 1 xerial stream")
		}
		d.inStream = true
		return block{}, err
	}
	if !d.inStream {
		return block{}, d.corrupt("the stream does not start with a xerial header")
	}
	bodyLen := binary.BigEndian.Uint32(word)
	if bodyLen > maxBodyLen {
		return block{}, d.corrupt("a chunk of %d bytes, above the decoder's limit of %d", bodyLen, maxBodyLen)
	}
	body, err := d.takeRest(int(bodyLen))
	if err != nil {
		return block{}, err
	}
	size, err := s2.DecodedLen(body)
	switch {
	case err != nil, size == 0 && len(body) > 1:
		return block{}, d.corrupt("the chunk's decoded length is damaged")
	case size > blockSize:
		return block{}, d.corrupt("a chunk that decodes to %d bytes, above the decoder's limit of %d", size, blockSize)
	}
	return block{body: body, size: size}, nil
}

// expandSnappy decodes b into dst, whose length is b.size.
func (d *Decoder) expandSnappy(dst []byte, b block) error {
	if _, err := s2.Decode(dst, b.body); err != nil {
		return d.corrupt("the chunk does not decode to %d bytes", b.size)
	}
	return nil
}
