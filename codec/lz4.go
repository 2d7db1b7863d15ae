package codec

import (
	"encoding/binary"
	"io"

	"github.com/pierrec/lz4/v4"
)

// An lz4-java block is a header and a body. The header is the magic, a token,
// and three little-endian 32-bit words: the body's length, the decoded length
// and a checksum. A block of no bytes ends the stream.
const (
	lz4Magic     = "LZ4Block"
	lz4HeaderLen = len(lz4Magic) + 1 + 3*4

	// The token's high half is the method. Its low half n promises blocks of
	// at most 1 KiB << n.
	lz4Stored     = 0x10
	lz4Compressed = 0x20
	lz4SizeClass  = 5

	lz4EndMarker = lz4Magic + "\x15\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

	// lz4MinInput is the shortest input in which the format allows a match.
	lz4MinInput = 13
)

// lz4Checksum is lz4-java's, which keeps only 28 bits of the hash.
func lz4Checksum(p []byte) uint32 {
	return xxHash32(p, 0x9747b28c) & 0x0fffffff
}

// appendLZ4Block appends src as one block, stored if it does not shrink. dst
// has room for the header and src.
func appendLZ4Block(c *lz4.Compressor, dst, src []byte) []byte {
	room := dst[len(dst):cap(dst)]
	body := room[lz4HeaderLen:][:len(src)]
	method, n := byte(lz4Compressed), 0
	if len(src) >= lz4MinInput {
		// The only error is that the result does not fit, and then n is 0.
		n, _ = c.CompressBlock(src, body[:len(src)-1])
	}
	if n == 0 {
		method, n = lz4Stored, copy(body, src)
	}
	dst = append(dst, lz4Magic...)
	dst = append(dst, method|lz4SizeClass)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(src)))
	dst = binary.LittleEndian.AppendUint32(dst, lz4Checksum(src))
	return dst[:len(dst)+n]
}

// nextLZ4 reads one block. An end marker is a block of size 0.
func (d *Decoder) nextLZ4() (block, error) {
	header, err := d.in.take(lz4HeaderLen)
	if err == io.EOF && d.inStream { //nolint:errorlint // Only a bare io.EOF is a clean end.
		return block{}, d.corrupt("the stream has no end marker")
	}
	if err != nil {
		return block{}, d.explain(err)
	}
	if string(header[:len(lz4Magic)]) != lz4Magic {
		return block{}, d.corrupt("the block does not start with %q", lz4Magic)
	}
	var (
		token    = header[8]
		method   = token & 0xf0
		bodyLen  = binary.LittleEndian.Uint32(header[9:])
		size     = binary.LittleEndian.Uint32(header[13:])
		checksum = binary.LittleEndian.Uint32(header[17:])
	)
	switch {
	case method != lz4Stored && method != lz4Compressed:
		return block{}, d.corrupt("unknown token %#02x", token)
	case size > min(blockSize, uint32(1<<10)<<(token&0x0f)):
		return block{}, d.corrupt("a block of %d bytes, above its token's limit or the decoder's, %d", size, blockSize)
	case bodyLen > maxBodyLen, (bodyLen == 0) != (size == 0), method == lz4Stored && bodyLen != size:
		return block{}, d.corrupt("a body of %d bytes for a block of %d", bodyLen, size)
	case size == 0 && checksum != 0:
		return block{}, d.corrupt("the end marker has a checksum")
	}
	d.inStream = size > 0
	body, err := d.takeRest(int(bodyLen))
	return block{body: body, size: int(size), stored: method == lz4Stored, checksum: checksum}, err
}

// expandLZ4 decodes b into dst, whose length is b.size.
func (d *Decoder) expandLZ4(dst []byte, b block) error {
	if b.stored {
		copy(dst, b.body)
	} else if n, err := lz4.UncompressBlock(b.body, dst); err != nil || n != b.size {
		return d.corrupt("the body does not decode to %d bytes", b.size)
	}
	if sum := lz4Checksum(dst); sum != b.checksum {
		return d.corrupt("the checksum is %08x, but the header says %08x", sum, b.checksum)
	}
	return nil
}
