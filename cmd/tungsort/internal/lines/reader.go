package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// A RecordError reports a record that is longer than MaxLine, or that the input
// ends in the middle of.
type RecordError struct {
	Line    int64  // where it starts, counted from 1
	Start   []byte // its first bytes
	TooLong bool
	// Length is that of a record of one line, counted no further than just past
	// MaxLength. It is 0 for a record that went on past a terminator.
	Length int64
}

func (e *RecordError) Error() string {
	if e.Length == 0 {
		return fmt.Sprintf("the record on line %d has no end", e.Line)
	}
	return fmt.Sprintf("line %d has %d bytes", e.Line, e.Length)
}

// A Reader hands out records, one by one or a block at a time, from the buffer
// that they were read into. The last record needs no terminator. It is for one
// goroutine at a time.
type Reader struct {
	// CRLF makes the terminator that a last record is given follow a CR.
	CRLF bool

	format  *Format
	source  io.Reader
	drained bool // source is now only the terminator that the input lacked
	buffer  *Buffer
	read    int64  // bytes that source has given
	pending []byte // read, and not handed out yet
	lines   int64  // handed out
	err     error  // io.EOF after a clean end

	record []byte // the current one; pending follows its terminator
	number int64
}

// NewReader returns a reader of source. The source and the buffer, whose limit is
// MaxLine+1, stay the caller's to close and free.
func (f *Format) NewReader(source io.Reader, buffer *Buffer) *Reader {
	return &Reader{format: f, source: source, buffer: buffer}
}

// Next moves to the next record, and reports whether there is one.
func (r *Reader) Next() bool {
	end := bytes.IndexByte(r.pending, r.format.Terminator)
	r.number = r.lines + 1
	if end < 0 || r.format.Continues != nil && r.format.Continues(r.pending[:end], false) {
		if end = r.fill(); end < 0 {
			return false
		}
		r.lines += r.count(r.pending[:end])
	}
	r.record, r.pending = r.pending[:end], r.pending[end+1:]
	r.lines++
	return true
}

// NextLine is Next for a line that is no record, such as a comment: it never goes on past its
// terminator.
func (r *Reader) NextLine() bool {
	format, plain := r.format, *r.format
	plain.Continues, r.format = nil, &plain
	defer func() { r.format = format }()
	return r.Next()
}

// Peek returns up to size bytes of what is to come, and whether that is all. Size must be at most
// a block. It ends the current record. A failure to read is reported when Next gets that far.
func (r *Reader) Peek(size int) (text []byte, all bool) {
	r.record = nil
	if len(r.pending) < size && r.err == nil && !r.drained {
		r.pending = r.buffer.stow(r.pending)
		r.buffer.Shrink()
		buf, have := r.buffer.Bytes(), len(r.pending)
		n, err := io.ReadFull(r.source, buf[have:size])
		r.pending, r.read = buf[:have+n], r.read+int64(n)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			r.source = bytes.NewReader(nil) // a terminal would wait for more
		} else if err != nil {
			r.err = err
		}
	}
	return r.pending[:min(len(r.pending), size)], len(r.pending) < size && r.Err() == nil
}

// Record returns the record without its terminator. It lasts until the next call
// that moves the reader.
func (r *Reader) Record() []byte { return r.record }

// Number returns the number of the line that the record starts on, counted from 1.
func (r *Reader) Number() int64 { return r.number }

// Back puts the current record, if there is one, back among those to be read.
func (r *Reader) Back() {
	if r.record != nil {
		r.pending = r.record[:len(r.record)+1+len(r.pending)]
		r.record, r.lines = nil, r.number-1
	}
}

// Position returns how many bytes and lines have been handed out.
func (r *Reader) Position() (offset, lines int64) { return r.read - int64(len(r.pending)), r.lines }

// Rest returns the bytes that have not been handed out, in place of reading on.
func (r *Reader) Rest() io.Reader {
	if errors.Is(r.err, io.EOF) {
		return bytes.NewReader(r.pending)
	}
	return io.MultiReader(bytes.NewReader(r.pending), r.source)
}

// NextBlock returns whole records with their terminators, or nil at the end.
// Number then gives their first line. They are in buffer, which the caller must
// shrink once it is done with them.
//
// Goroutines may take turns to call it, each with a buffer of its own. The start
// of the next record waits in one call's buffer for the next call, so no buffer
// may be freed until then.
func (r *Reader) NextBlock(buffer *Buffer) []byte {
	if buffer != r.buffer {
		r.buffer, r.pending = buffer, buffer.stow(r.pending)
	}
	r.number = r.lines + 1
	end := r.fill()
	if end < 0 {
		return nil
	}
	text := r.pending
	if buffer.Grown() {
		r.pending = buffer.stow(text[end+1:])
	} else {
		end = r.format.lastEnd(text)
		r.pending = text[end+1:]
	}
	r.lines += r.count(text[:end+1])
	return text[:end+1]
}

func (r *Reader) count(text []byte) int64 {
	return int64(bytes.Count(text, []byte{r.format.Terminator}))
}

// fill reads until pending holds a whole record, and returns the index of its
// terminator, or -1 at the end or on an error. It reads a block at most at once,
// so what follows a long record always fits a buffer's block.
func (r *Reader) fill() int {
	var s search
	r.record = nil
	if r.err != nil {
		return -1
	}
	end := s.end(r.format, r.pending)
	if end >= 0 {
		return end
	}
	r.pending = r.buffer.stow(r.pending)
	r.buffer.Shrink()
	for end < 0 {
		if r.err = r.readMore(s.continued); r.err != nil {
			return -1
		}
		end = s.end(r.format, r.pending)
	}
	return end
}

// readMore adds to pending, which is an unfinished record at the buffer's start.
func (r *Reader) readMore(continued bool) error {
	have := len(r.pending)
	if have > r.format.MaxLine {
		return r.tooLong(continued)
	}
	if have == len(r.buffer.Bytes()) {
		if err := r.buffer.Grow(have); err != nil {
			return err
		}
	}
	buf := r.buffer.Bytes()
	n, err := r.source.Read(buf[have:min(len(buf), have+r.format.Block, r.format.MaxLine+1)])
	r.pending, r.read = buf[:have+n], r.read+int64(n)
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case n > 0:
		return nil // the next read will say EOF again
	case have == 0:
		return err
	case r.drained:
		return r.recordError()
	}
	ending := []byte{'\r', r.format.Terminator}
	if !r.CRLF || buf[have-1] == '\r' {
		ending = ending[1:]
	}
	r.source, r.drained = bytes.NewReader(ending), true
	return nil
}

func (r *Reader) recordError() *RecordError {
	const startLength = 4 << 10
	return &RecordError{Line: r.lines + 1, Start: bytes.Clone(r.pending[:min(len(r.pending), startLength)])}
}

// tooLong reads to the end of a line that is too long, to say how long it is.
func (r *Reader) tooLong(continued bool) error {
	length, long := int64(len(r.pending)), r.recordError()
	long.TooLong, r.pending = true, nil
	if continued {
		return long
	}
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
	long.Length = length
	return long
}

// Err returns the error that ended the records, if any.
func (r *Reader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}
