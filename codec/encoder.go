package codec

import (
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

var errNoWriter = errors.New("codec: the encoder has no open stream: call Reset first")

// An Encoder compresses whole buffers with Append, or streams with Reset, Write
// and Close. It keeps no reference to the bytes it is given. One goroutine at a
// time may use it.
type Encoder struct {
	codec       Codec
	lz4         *lz4.Compressor
	zstd        *zstd.Encoder
	zstdStreams bool

	w       io.Writer // nil unless a stream is open
	err     error     // the stream's first failure
	pending []byte    // input that does not fill a block yet
	out     []byte    // framed bytes on their way to w
}

// NewEncoder returns an Encoder for c, or an error if c is unknown.
func NewEncoder(c Codec) (*Encoder, error) {
	e, err := &Encoder{codec: c}, c.validate()
	switch c {
	case LZ4:
		e.lz4 = new(lz4.Compressor)
	case Zstd:
		e.zstd, err = newZstdEncoder()
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Append appends src to dst as one whole stream, and abandons any stream that
// Reset began. The two must not overlap. Once the Encoder's own tables have
// grown, it allocates nothing if dst has room for MaxEncodedLen(len(src)) more
// bytes, all of which it may overwrite.
func (e *Encoder) Append(dst, src []byte) []byte {
	e.w = nil
	dst = slices.Grow(dst, e.codec.MaxEncodedLen(len(src)))
	switch e.codec {
	case None:
		return append(dst, src...)
	case Zstd:
		return e.zstdFor(false).EncodeAll(src, dst)
	}
	dst = append(dst, e.opening()...)
	for len(src) > 0 {
		n := min(len(src), blockSize)
		dst, src = e.appendBlock(dst, src[:n]), src[n:]
	}
	return append(dst, e.closing()...)
}

// Reset begins a stream to w, and abandons any that is open.
func (e *Encoder) Reset(w io.Writer) {
	e.w, e.err = w, nil
	switch e.codec {
	case Zstd:
		e.zstdFor(true).Reset(w)
	case LZ4, Snappy:
		if e.out == nil {
			e.pending = make([]byte, 0, blockSize)
			e.out = make([]byte, 0, e.codec.MaxEncodedLen(blockSize))
		}
		e.pending = e.pending[:0]
		e.out = append(e.out[:0], e.opening()...)
	}
}

// Write adds p to the stream. None passes it straight on; the other codecs
// write a block at a time. The writer's first error sticks until Reset.
func (e *Encoder) Write(p []byte) (n int, err error) {
	switch {
	case e.err != nil:
	case e.w == nil:
		return 0, errNoWriter
	case e.codec == None:
		n, e.err = e.w.Write(p)
	case e.codec == Zstd:
		n, e.err = e.zstd.Write(p)
	default:
		n, e.err = e.writeBlocks(p)
	}
	return n, e.err
}

// Close ends the stream and leaves its writer open. It is safe to call twice.
func (e *Encoder) Close() error {
	switch {
	case e.err != nil, e.w == nil, e.codec == None:
	case e.codec == Zstd:
		e.err = e.zstd.Close()
	default:
		if len(e.pending) > 0 {
			e.out = e.appendBlock(e.out, e.pending)
		}
		e.out = append(e.out, e.closing()...)
		e.err = e.flush()
	}
	e.w = nil
	return e.err
}

func (e *Encoder) writeBlocks(p []byte) (int, error) {
	for done := 0; done < len(p); {
		n := min(len(p)-done, blockSize-len(e.pending))
		src := p[done : done+n]
		if n < blockSize { // A whole block is compressed from where it lies.
			e.pending = append(e.pending, src...)
			src = e.pending
		}
		if len(src) == blockSize {
			e.out, e.pending = e.appendBlock(e.out, src), e.pending[:0]
			if err := e.flush(); err != nil {
				return done, err
			}
		}
		done += n
	}
	return len(p), nil
}

func (e *Encoder) flush() error {
	if len(e.out) == 0 {
		return nil
	}
	n, err := e.w.Write(e.out)
	if err == nil && n < len(e.out) {
		err = io.ErrShortWrite
	}
	e.out = e.out[:0]
	return err
}

// An lz4 or snappy stream is its opening, its blocks and its closing.

func (e *Encoder) opening() string {
	if e.codec == Snappy {
		return snappyHeader
	}
	return ""
}

func (e *Encoder) appendBlock(dst, src []byte) []byte {
	if e.codec == Snappy {
		return appendSnappyChunk(dst, src)
	}
	return appendLZ4Block(e.lz4, dst, src)
}

func (e *Encoder) closing() string {
	if e.codec == LZ4 {
		return lz4EndMarker
	}
	return ""
}
