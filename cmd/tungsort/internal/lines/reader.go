package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// MaxLength is the most that a Format's MaxLine can be: the largest record
// that a sorter takes.
const MaxLength = 1<<30 - 1

// A Format says how lines end and what memory they pass through.
type Format struct {
	Terminator byte
	Block      int // bytes in a read or a write
	MaxLine    int // the longest line, without its terminator; at least Block
	Allocate   Allocator
}

// A TooLongError reports a line longer than MaxLine.
type TooLongError struct {
	Line   int64 // counted from 1
	Length int64 // counted no further than just past MaxLength
}

func (e *TooLongError) Error() string {
	return fmt.Sprintf("line %d has %d bytes", e.Line, e.Length)
}

// A Reader hands out lines from the block that they were read into. The last
// line needs no terminator. It is for one goroutine.
type Reader struct {
	format Format
	source io.Reader
	buffer *Buffer
	rest   []byte // read, and not handed out yet
	line   []byte
	number int64
	err    error // io.EOF after a clean end
}

// NewReader returns a reader of source, which stays the caller's to close.
func (f Format) NewReader(source io.Reader) (*Reader, error) {
	buffer, err := NewBuffer(f.Allocate, f.Block, f.MaxLine+1)
	if err != nil {
		return nil, err
	}
	return &Reader{format: f, source: source, buffer: buffer}, nil
}

// Next moves to the next line, and reports whether there is one.
func (r *Reader) Next() bool {
	i := bytes.IndexByte(r.rest, r.format.Terminator)
	if i < 0 {
		if i = r.fill(); i < 0 {
			return false
		}
	}
	r.line, r.rest = r.rest[:i], r.rest[i+1:]
	r.number++
	return true
}

// Line returns the line without its terminator. It lasts until Next or Release.
func (r *Reader) Line() []byte { return r.line }

// Number returns the line's number, counted from 1.
func (r *Reader) Number() int64 { return r.number }

// Release gives back the memory that a long line took, ahead of Next.
func (r *Reader) Release() {
	r.buffer.Shrink(r.rest) // less than one read, so it fits the block
	r.line, r.rest = nil, r.buffer.Bytes()[:len(r.rest)]
}

// fill reads until rest holds a terminator and returns its index, or -1 at the
// end or on an error.
func (r *Reader) fill() int {
	r.Release()
	for r.err == nil {
		have := len(r.rest)
		if have > r.format.MaxLine {
			r.err = r.measure(int64(have))
			break
		}
		if have == len(r.buffer.Bytes()) {
			if r.err = r.buffer.Grow(have); r.err != nil {
				break
			}
		}
		buf := r.buffer.Bytes()
		buf = buf[:min(len(buf), have+r.format.Block, r.format.MaxLine+1)]
		n, err := r.source.Read(buf[have:])
		if n == 0 && have > 0 && errors.Is(err, io.EOF) {
			buf[have], n = r.format.Terminator, 1
			r.err = err
		} else if n == 0 || !errors.Is(err, io.EOF) { // the next read will say EOF again
			r.err = err
		}
		r.rest = buf[:have+n]
		if i := bytes.IndexByte(r.rest[have:], r.format.Terminator); i >= 0 {
			return have + i
		}
	}
	r.rest = nil
	r.Release()
	return -1
}

// measure reads to the end of a line that is too long, to say how long it is.
func (r *Reader) measure(length int64) error {
	buf := r.buffer.Bytes()
	for length <= MaxLength {
		n, err := r.source.Read(buf)
		part, _, ended := bytes.Cut(buf[:n], []byte{r.format.Terminator})
		length += int64(len(part))
		if ended || errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return &TooLongError{Line: r.number + 1, Length: length}
}

// Err returns the error that ended the lines, if any.
func (r *Reader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// Free gives the memory back. It is safe to call twice.
func (r *Reader) Free() { r.buffer.Free() }
