package linesort

import (
	"io"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/scratch"
)

// A spool holds runs of plain lines, one after another in one scratch file, so
// that any number of them takes the same descriptors.
type spool struct {
	space scratch.Space
	file  scratch.File // nil until the first write
	size  int64
}

// An extent is a part of a spool.
type extent struct{ off, size int64 }

func (s *spool) Write(p []byte) (n int, err error) {
	if s.file == nil {
		if s.file, err = s.space.Create(); err != nil {
			return 0, err
		}
	}
	n, err = s.file.Write(p)
	s.size += int64(n)
	return n, err
}

// since returns what was written after the spool had the size start.
func (s *spool) since(start int64) extent { return extent{start, s.size - start} }

func (s *spool) read(e extent) io.Reader { return io.NewSectionReader(s.file, e.off, e.size) }

// open returns the lines of an extent. Closing them discards it.
func (s *spool) open(e extent, format lines.Format) (*input, error) {
	discard := noClose
	if e.size > 0 {
		discard = func() error { return s.file.Discard(e.off, e.size) }
	}
	return newInput("temporary file", s.read(e), discard, format)
}

func (s *spool) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// A header holds the lines that stay on top until the output is written: in one
// block of memory, and past that in a spool.
type header struct {
	format lines.Format
	wanted int64 // lines still to come
	spool  spool
	writer *lines.Writer // nil until the first line
	sink   io.Writer     // the spool, and at last the output
}

func (j *Job) newHeader() *header {
	h := &header{format: j.format, wanted: j.opts.Header, spool: spool{space: j.opts.Scratch}}
	h.sink = &h.spool
	return h
}

func (h *header) Write(p []byte) (int, error) { return h.sink.Write(p) }

// take moves lines from in for as long as the header lacks some.
func (h *header) take(in *input) (err error) {
	for ; h.wanted > 0 && in.Next(); h.wanted-- {
		if h.writer == nil {
			if h.writer, err = h.format.NewWriter(h, false); err != nil {
				return err
			}
		}
		if err := h.writer.WriteLine(in.Line()); err != nil {
			return err
		}
	}
	return in.Err()
}

// writeTo writes the header out, once.
func (h *header) writeTo(out io.Writer) error {
	if h.writer == nil {
		return nil
	}
	if _, err := io.Copy(out, h.spool.read(h.spool.since(0))); err != nil {
		return err
	}
	h.sink = out
	return h.writer.Close()
}
