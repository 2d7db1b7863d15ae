// Package lines reads and writes terminated records in large blocks, in memory
// that is charged to a budget. A record is one line, unless its format says that
// it goes on, as a CSV record does inside quotes.
package lines

import (
	"bytes"
	"iter"

	"github.com/tungsort/tungsort/memory"
)

// MaxLength is the most that a Format's MaxLine can be: the largest record
// that a sorter takes.
const MaxLength = 1<<30 - 1

// An Allocator returns a page of at least size bytes.
type Allocator func(size int) (*memory.Page, error)

// A Format says how records end and what memory they pass through.
type Format struct {
	Terminator byte
	// Continues reports whether a record goes on past the terminator that follows
	// text. The text is one or more whole lines, and continued is the answer for
	// the line before them. If it is nil, every line is a record.
	Continues func(text []byte, continued bool) bool

	Block        int       // bytes in a read or a write
	MaxLine      int       // the longest record, without its terminator; at least Block
	Allocate     Allocator // for blocks
	AllocateLong Allocator // for what does not fit a block
}

// Cut divides whole records into the first, without its terminator, and the rest.
func (f *Format) Cut(records []byte) (first, rest []byte) {
	end := bytes.IndexByte(records, f.Terminator)
	if f.Continues != nil && f.Continues(records[:end], false) {
		end = (&search{start: end + 1, continued: true}).end(f, records)
	}
	return records[:end], records[end+1:]
}

// Records returns the records of a text, without their terminators. What follows the last
// terminator is one only if the text is all there is.
func (f *Format) Records(text []byte, all bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(text) > 0 {
			end := new(search).end(f, text)
			if end < 0 {
				if all {
					yield(text)
				}
				return
			}
			if !yield(text[:end]) {
				return
			}
			text = text[end+1:]
		}
	}
}

// RecordStart returns an offset in text at which a record starts, whatever came
// before the text, or -1 if the text alone does not show one.
func (f *Format) RecordStart(text []byte) int {
	start := bytes.IndexByte(text, f.Terminator) + 1
	if start == 0 {
		return -1
	}
	// Follow both readings of the lines, until both are between records.
	for a, b := false, f.Continues != nil; a || b; {
		n := bytes.IndexByte(text[start:], f.Terminator)
		if n < 0 {
			return -1
		}
		line := text[start : start+n]
		a, b, start = f.Continues(line, a), f.Continues(line, b), start+n+1
	}
	return start
}

// lastEnd returns the index of the terminator of the last whole record in text,
// which starts with a whole record. It works backwards, and so looks at little
// more than the unfinished record at the end.
func (f *Format) lastEnd(text []byte) int {
	end := bytes.LastIndexByte(text, f.Terminator)
	for open := f.Continues != nil && f.Continues(text[:end], false); open; {
		previous := bytes.LastIndexByte(text[:end], f.Terminator)
		line := text[previous+1 : end]
		// The record is open after this line. Was it open before?
		if ifOpen := f.Continues(line, true); ifOpen != f.Continues(line, false) {
			open = ifOpen
		} else {
			open = f.Continues(text[:previous], false)
		}
		end = previous
	}
	return end
}

// A search looks for the end of the first record in a text that may grow between
// calls, and looks at no byte twice.
type search struct {
	start     int // of the line that it has come to
	searched  int // bytes of that line with no terminator
	continued bool
}

// end returns the index of the record's terminator, or -1 if more text is needed.
func (s *search) end(f *Format, text []byte) int {
	for {
		n := bytes.IndexByte(text[s.start+s.searched:], f.Terminator)
		if n < 0 {
			s.searched = len(text) - s.start
			return -1
		}
		end := s.start + s.searched + n
		if f.Continues == nil || !f.Continues(text[s.start:end], s.continued) {
			return end
		}
		*s = search{start: end + 1, continued: true}
	}
}
