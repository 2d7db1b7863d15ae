package codec

import (
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	// zstdEncoderWindow is also the size of the encoder's blocks, and so sets
	// most of its memory.
	zstdEncoderWindow = 64 << 10
	// zstdDecoderWindow is the window of Spark's frames.
	zstdDecoderWindow = 512 << 10

	zstdFrameOverhead  = 4 + 2 + 8 // magic, descriptors, content size
	zstdBlockHeaderLen = 3
	// zstdTrialRoom is for a block that the encoder writes in place, with its
	// entropy tables, before it finds that storing it is shorter.
	zstdTrialRoom = 128
)

func newZstdEncoder() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithWindowSize(zstdEncoderWindow),
		zstd.WithEncoderConcurrency(1),
		zstd.WithLowerEncoderMem(true),
		zstd.WithEncoderCRC(false),
		zstd.WithZeroFrames(true))
}

// zstdFor returns the library's encoder, for streams or for whole buffers. It
// would keep a set of tables for each use, so a change of use starts afresh.
func (e *Encoder) zstdFor(streams bool) *zstd.Encoder {
	if streams != e.zstdStreams {
		e.zstd, _ = newZstdEncoder() // NewEncoder has seen these options accepted.
		e.zstdStreams = streams
	}
	return e.zstd
}

func newZstdDecoder() (*zstd.Decoder, error) {
	return zstd.NewReader(nil,
		zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderLowmem(true),
		zstd.WithDecoderMaxWindow(zstdDecoderWindow),
		zstd.WithDecodeAllCapLimit(true))
}

func (d *Decoder) decodeZstd(dst, src []byte) (int, error) {
	out, err := d.zstd.DecodeAll(src, dst[:0:len(dst)])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(out) > len(dst) {
		return 0, d.overflow(len(dst))
	}
	if err != nil {
		return 0, zstdCorrupt(err)
	}
	if len(out) > 0 && &out[0] != &dst[0] {
		copy(dst, out) // The library is free to return another buffer.
	}
	return len(out), nil
}

func (d *Decoder) readZstd(p []byte) (int, error) {
	n, err := d.zstd.Read(p)
	switch {
	case err == nil:
		return n, nil
	case d.in.failure != nil:
		return n, d.in.failure
	case err == io.EOF: //nolint:errorlint // Only a bare io.EOF is a clean end.
		return n, err
	}
	return n, zstdCorrupt(err)
}

// zstdCorrupt keeps only the text of the library's error, so that a cut stream
// does not match io.ErrUnexpectedEOF as a reader's own failure might.
func zstdCorrupt(err error) error {
	cause := err.Error()
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		cause = fmt.Sprintf("a block above its window, or a window above the decoder's limit of %d bytes", zstdDecoderWindow)
	}
	return fmt.Errorf("%w: zstd: %s", ErrCorrupt, cause)
}
