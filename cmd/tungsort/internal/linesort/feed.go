package linesort

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"sync"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
)

// A section is a part of an input that starts and ends between records.
type section struct {
	name string
	// file is nil for an input that is not cut. That is opened when it is reached, and its
	// text is read from the start, though what comes before from is passed over.
	file     *os.File
	from, to int64
	// The file's records start at origin, after so many lines of header.
	origin, headerLines int64
	// fresh says that it starts a later input, whose first bytes nobody has examined.
	fresh bool
}

// openEnd is the end of a section that runs to the end of its file, whatever size
// that claimed to have.
const openEnd = math.MaxInt64

func (j *Job) openSection(s section, buffer *lines.Buffer) (*input, error) {
	switch {
	case s.file == nil && s.fresh:
		return j.enterLater(j.open(s.name, &j.format, buffer))
	case s.file == nil:
		return j.reopenFirst(s, buffer)
	}
	source := j.watched(io.NewSectionReader(s.file, s.from, s.to-s.from))
	if s.fresh {
		return j.enterLater(j.begin(s.name, source, &j.format, buffer))
	}
	in := j.newInput(s.name, source, &j.format, buffer)
	in.linesBefore = func() (int64, error) {
		counter := lineCounter{terminator: j.opts.Terminator, lines: s.headerLines}
		_, err := io.Copy(&counter, io.NewSectionReader(s.file, s.origin, s.from-s.origin))
		return counter.lines, err
	}
	return in, nil
}

// reopenFirst opens the first input again, and decompresses its way past the header.
func (j *Job) reopenFirst(s section, buffer *lines.Buffer) (*input, error) {
	text, _, err := j.openText(s.name)
	if err != nil {
		return nil, err
	}
	// A header that lacks its last terminator has been counted with one, so it may end early.
	if _, err := io.Copy(io.Discard, io.LimitReader(text, s.from)); err != nil {
		return nil, errors.Join(err, text.Close())
	}
	in := j.newInput(s.name, text, &j.format, buffer)
	in.closer, in.linesBefore = text, func() (int64, error) { return s.headerLines, nil }
	return in, nil
}

type lineCounter struct {
	terminator byte
	lines      int64
}

func (c *lineCounter) Write(text []byte) (int, error) {
	c.lines += int64(bytes.Count(text, []byte{c.terminator}))
	return len(text), nil
}

// A feed hands out the records of consecutive sections, a block at a time, to one
// worker or to all.
type feed struct {
	job *Job

	mu       sync.Mutex
	sections []section // still to be opened
	in       *input    // nil between sections
	position int64     // of the next block in the whole input; only its order matters
}

// A block is whole records, with their terminators.
type block struct {
	text []byte
	in   *input
	line int64 // the first one's number in the input's source
}

// next reads a block into buffer. Its text is nil at the end. The caller holds mu.
func (f *feed) next(buffer *lines.Buffer) (b block, err error) {
	for f.in != nil || len(f.sections) > 0 {
		if f.in == nil {
			if f.in, err = f.job.openSection(f.sections[0], buffer); err != nil {
				return b, err
			}
			f.sections = f.sections[1:]
		}
		if text := f.in.NextBlock(buffer); text != nil {
			return block{text, f.in, f.in.Number()}, nil
		}
		err = cmp.Or(f.in.Err(), f.in.Close())
		if f.in = nil; err != nil {
			return b, err
		}
	}
	return b, nil
}
