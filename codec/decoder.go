package codec

import (
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// maxBodyLen is the most that the reference Snappy encoder makes of a block.
// LZ4's worst case is smaller.
const maxBodyLen = 32 + blockSize + blockSize/6

var errNoReader = errors.New("codec: the decoder has no stream: call Reset first")

// A Decoder decompresses whole buffers with Decode, or streams with Reset and
// Read. Either input is any number of streams back to back, none included. It
// needs no closing. One goroutine at a time may use it.
type Decoder struct {
	codec Codec
	zstd  *zstd.Decoder

	in       input
	start    int64 // the offset of the current block
	inStream bool  // whether an lz4 or snappy stream has begun and not ended

	err    error  // what Read returns once unread is empty
	buf    []byte // holds a block that is larger than the caller's buffer
	unread []byte // the part of buf that Read has yet to return
}

// A block is an lz4 block or a snappy chunk whose lengths have been checked.
type block struct {
	body     []byte
	size     int // when decoded; at most blockSize
	stored   bool
	checksum uint32
}

// NewDecoder returns a Decoder for c, or an error if c is unknown.
func NewDecoder(c Codec) (*Decoder, error) {
	d, err := &Decoder{codec: c, err: errNoReader}, c.validate()
	if c == Zstd {
		d.zstd, err = newZstdDecoder()
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// Decode decodes all of src into dst and returns the decoded length. It
// abandons any stream that Reset began. The error matches ErrCorrupt if src is
// damaged or cut, or decodes to more than len(dst) bytes. The two must not
// overlap, and all of dst may be overwritten.
func (d *Decoder) Decode(dst, src []byte) (int, error) {
	d.Reset(nil)
	switch d.codec {
	case None:
		if len(src) > len(dst) {
			return 0, d.overflow(len(dst))
		}
		return copy(dst, src), nil
	case Zstd:
		return d.decodeZstd(dst, src)
	}
	d.in.rest = src
	n, err := d.decodeBlocks(dst)
	d.in.rest = nil
	return n, err
}

func (d *Decoder) decodeBlocks(dst []byte) (int, error) {
	for n := 0; ; {
		b, err := d.next()
		switch {
		case err == io.EOF: //nolint:errorlint // Only a bare io.EOF is a clean end.
			return n, nil
		case err != nil:
			return 0, err
		case b.size > len(dst)-n:
			return 0, d.overflow(len(dst))
		}
		if err := d.expand(dst[n:], b); err != nil {
			return 0, err
		}
		n += b.size
	}
}

// Reset makes Read decode from r, or with nil lets go of the last reader. The
// Decoder reads each header by itself, so buffer an r that has many small
// blocks and costly reads.
func (d *Decoder) Reset(r io.Reader) {
	if d.zstd != nil && d.in.r != nil {
		_ = d.zstd.Reset(nil) // It fails only on a closed decoder.
	}
	d.in = input{r: r, buf: d.in.buf}
	d.inStream, d.unread, d.err = false, nil, nil
	switch {
	case r == nil:
		d.err = errNoReader
	case d.codec == Zstd:
		d.err = d.zstd.Reset(&d.in)
	case d.codec != None && d.buf == nil:
		d.in.buf, d.buf = make([]byte, maxBodyLen), make([]byte, blockSize)
	}
}

// Read returns decoded bytes, and io.EOF where the input ends after a whole
// stream. Damage gives an error that matches ErrCorrupt, and the reader's own
// errors come back unchanged. An error sticks until Reset.
func (d *Decoder) Read(p []byte) (n int, err error) {
	switch {
	case d.err != nil, len(p) == 0:
	case d.codec == None:
		n, d.err = d.in.Read(p)
	case d.codec == Zstd:
		n, d.err = d.readZstd(p)
	default:
		n, d.err = d.readBlock(p)
	}
	return n, d.err
}

func (d *Decoder) readBlock(p []byte) (int, error) {
	if len(d.unread) == 0 {
		b, err := d.next()
		if err != nil {
			return 0, err
		}
		direct, dst := b.size <= len(p), d.buf
		if direct {
			dst = p
		}
		if err := d.expand(dst, b); err != nil {
			return 0, err
		}
		if direct {
			return b.size, nil
		}
		d.unread = d.buf[:b.size]
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

// next returns the next block that holds data, or io.EOF at a clean end.
func (d *Decoder) next() (b block, err error) {
	for b.size == 0 && err == nil {
		d.start = d.in.offset
		if d.codec == LZ4 {
			b, err = d.nextLZ4()
		} else {
			b, err = d.nextSnappy()
		}
	}
	return b, err
}

// expand decodes b into the start of dst.
func (d *Decoder) expand(dst []byte, b block) error {
	dst = dst[:b.size:b.size]
	if d.codec == LZ4 {
		return d.expandLZ4(dst, b)
	}
	return d.expandSnappy(dst, b)
}

// takeRest takes n bytes from inside a block, where the input may not end.
func (d *Decoder) takeRest(n int) ([]byte, error) {
	p, err := d.in.take(n)
	if err == io.EOF { //nolint:errorlint // Only a bare io.EOF is a clean end.
		err = errCut
	}
	return p, d.explain(err)
}

// explain turns errCut into ErrCorrupt and leaves other errors alone.
func (d *Decoder) explain(err error) error {
	if err != nil && errors.Is(err, errCut) {
		return d.corrupt("%v", err)
	}
	return err
}

func (d *Decoder) corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %v at offset %d: %s", ErrCorrupt, d.codec, d.start, fmt.Sprintf(format, args...))
}

func (d *Decoder) overflow(room int) error {
	return fmt.Errorf("%w: %v: the data decodes to more than %d bytes", ErrCorrupt, d.codec, room)
}
