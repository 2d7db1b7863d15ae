package compressed

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
)

// largestWindow is that of zstd --long=31.
const largestWindow = 2 << 30

// zstdFrames passes a zstd file on to the decoder, and calls start before each frame. The decoder
// allocates the window that a frame asks for, without a way to be charged for it first, and
// frames of one file differ: logs are appended to, and tools such as pzstd write many.
//
// It follows only the sizes in RFC 8878's headers. So it also knows where a file may end, which
// the decoder does not always: that takes the first bytes of a frame for a clean end.
type zstdFrames struct {
	in    *bufio.Reader
	start func(window int64) error

	left     int64 // until the next header
	inFrame  bool  // that header is a block's
	checksum int64 // bytes after the frame's last block
}

var errCut = errors.New("the file ends inside a frame")

// cutIfEnded replaces an error that the decoder could take for a clean end.
func cutIfEnded(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

func (z *zstdFrames) Read(p []byte) (n int, err error) {
	if z.left == 0 && z.inFrame {
		err = z.enterBlock()
	} else if z.left == 0 {
		err = z.enterFrame()
	}
	if err != nil {
		return 0, err
	}
	n, err = z.in.Read(p[:min(int64(len(p)), z.left)])
	z.left -= int64(n)
	return n, cutIfEnded(err)
}

func (z *zstdFrames) enterFrame() error {
	start, err := z.in.Peek(zstd.HeaderMaxSize)
	if len(start) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var header zstd.Header
	if err := header.Decode(start); err != nil {
		return cutIfEnded(err)
	}
	z.left = int64(header.HeaderSize) + int64(header.SkippableSize)
	z.inFrame, z.checksum = !header.Skippable, 0
	if header.HasCheckSum {
		z.checksum = 4
	}
	window := header.WindowSize
	if header.SingleSegment {
		window = header.FrameContentSize
	}
	switch {
	case header.Skippable:
		return nil
	case window > largestWindow:
		return zstd.ErrWindowSizeExceeded
	}
	return z.start(int64(window))
}

func (z *zstdFrames) enterBlock() error {
	const headerSize, repeatedByte = 3, 1
	b, err := z.in.Peek(headerSize)
	if err != nil {
		return cutIfEnded(err)
	}
	header := int64(b[0]) | int64(b[1])<<8 | int64(b[2])<<16
	last, kind, size := header&1 != 0, header>>1&3, header>>3
	if kind == repeatedByte {
		size = 1
	}
	if last {
		z.inFrame, size = false, size+z.checksum
	}
	z.left = headerSize + size
	return nil
}

// firstWindow returns the window of the first frame of a regular file. Any other could be read
// only once, and is taken to have the usual most. A failure is reported when the file is read.
func firstWindow(name string) (window int64) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return UsualReaderMemory - zstdReaderMemory
	}
	file, err := os.Open(name)
	if err != nil {
		return 0
	}
	_, _ = io.Copy(io.Discard, &zstdFrames{in: bufio.NewReader(file), start: func(w int64) error {
		window = w
		return io.EOF
	}})
	_ = file.Close()
	return window
}
