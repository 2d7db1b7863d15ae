package linesort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"sync"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/csv"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
)

// A header is what stays on top of the output, and what the start of the input
// has shown about the rest. It is complete before any worker starts.
//
// From the top, it is a CSV file's "sep=" line, the lines with the header's prefix, and then so
// many rows. The first two make the preamble, whose lines are no CSV records.
type header struct {
	stash  *stash // nil if there is nothing to write, or nothing left
	lines  int64  // that are kept
	rows   int64  // of those, below the preamble
	source string // the input that it starts in
	marked bool   // the input starts with a byte order mark
	crlf   bool   // the first CSV record ends with CRLF

	// Lines are remembered by their hashes, as one may be a fifth of the budget.
	seed     maphash.Seed
	prefixed uint64 // all lines with the prefix
	firstRow uint64
	warning  sync.Once
}

// headerInEach reports whether every input may start with lines that are not data.
func (j *Job) headerInEach() bool {
	return j.opts.Header > 0 && j.opts.HeaderPerFile || j.opts.HeaderPrefix != ""
}

// readHeader opens one input after another until the header is complete. It
// returns the last of them, still open, and the names of the others.
func (j *Job) readHeader(ctx context.Context, format *lines.Format, buffer *lines.Buffer) (in *input, later []string, err error) {
	j.header.seed = maphash.MakeSeed()
	take := j.takeLines
	if j.opts.CSV != nil {
		take = j.takeCSVHeader
	}
	for later = j.opts.Inputs; ; {
		if in, err = j.open(later[0], format, buffer); err != nil {
			return nil, nil, err
		}
		later = later[1:]
		if j.header.lines == 0 {
			j.header.source = in.name
		}
		complete, err := take(ctx, in)
		if err == nil && (complete || len(later) == 0) {
			j.records.Add(j.header.lines)
			return in, later, nil
		}
		if err = cmp.Or(err, in.Close()); err != nil {
			return nil, nil, err
		}
	}
}

// keep adds in's current record to the header.
func (j *Job) keep(ctx context.Context, in *input) (err error) {
	h, record := &j.header, in.Record()
	if h.stash == nil {
		if h.stash, err = j.newStash(ctx); err != nil {
			return err
		}
	}
	h.lines++
	_, err = h.stash.Write(record[:len(record)+1]) // with its terminator
	return err
}

// readPrefixed shows visit each line that in goes on with and that has the header's prefix. It
// returns a hash of them, or 0 for none.
func (j *Job) readPrefixed(in *input, visit func() error) (digest uint64, err error) {
	for prefix := j.opts.HeaderPrefix; prefix != ""; {
		if start, _ := in.Peek(len(prefix)); string(start) != prefix || !in.NextLine() {
			break
		}
		if j.opts.CSV != nil {
			if err := j.opts.CSV.CheckLineEnds(in.Record()); err != nil {
				return 0, in.errorAt(in.Number(), err)
			}
		}
		digest = maphash.Comparable(j.header.seed, [2]uint64{digest, maphash.Bytes(j.header.seed, in.Record())})
		if err := visit(); err != nil {
			return 0, err
		}
	}
	return digest, in.Err()
}

// takeLines moves lines from in for as long as the header lacks some.
func (j *Job) takeLines(ctx context.Context, in *input) (complete bool, err error) {
	h := &j.header
	if h.prefixed, err = j.readPrefixed(in, func() error { return j.keep(ctx, in) }); err != nil {
		return false, err
	}
	for ; h.rows < j.opts.Header && in.Reader.Next(); h.rows++ {
		if h.rows == 0 {
			h.firstRow = maphash.Bytes(h.seed, in.Record())
		}
		if err := j.keep(ctx, in); err != nil {
			return false, err
		}
	}
	if j.opts.HeaderPrefix != "" && h.lines == 0 { // an empty file leaves the header to the next
		start, _ := in.Peek(1)
		return len(start) > 0, in.Err()
	}
	return h.rows == j.opts.Header || j.opts.HeaderPerFile && h.lines > 0, in.Err()
}

// skipHeader moves a later input past its own header, if it is to have one. Any
// goroutine may call it.
func (j *Job) skipHeader(in *input) error {
	if j.opts.CSV != nil {
		return j.skipCSVHeader(in)
	}
	h := &j.header
	if err := j.skipPrefixed(in); err != nil || h.rows == 0 || !in.Reader.Next() {
		return cmp.Or(err, in.Err())
	}
	repeats := maphash.Bytes(h.seed, in.Record()) == h.firstRow
	if !j.opts.HeaderPerFile {
		if repeats {
			j.warn("%s starts with the header of %s, and that line is taken as data; --header-per-file drops it", in.name, h.source)
		}
		in.Back()
		return nil
	}
	if !repeats {
		j.warn(headerDiffers, in.name, h.source)
	}
	for row := int64(1); row < j.opts.Header && in.Reader.Next(); {
		row++
	}
	return in.Err()
}

const headerDiffers = "the header of %s differs from that of %s, and is dropped"

func (j *Job) skipPrefixed(in *input) error {
	digest, err := j.readPrefixed(in, func() error { return nil })
	if digest != 0 && digest != j.header.prefixed {
		j.warn(headerDiffers, in.name, j.header.source)
	}
	return err
}

// warn gives the first warning only: the other files are likely to be the same.
func (j *Job) warn(format, name, first string) {
	j.header.warning.Do(func() { j.opts.Warn(fmt.Sprintf(format, name, first)) })
}

// writeTo writes the header out, once.
func (h *header) writeTo(out io.Writer) error {
	if h.marked {
		h.marked = false
		if _, err := io.WriteString(out, csv.Mark); err != nil {
			return err
		}
	}
	if h.stash == nil {
		return nil
	}
	text, err := h.stash.all().open()
	if err != nil {
		return err
	}
	_, err = io.Copy(out, text)
	err = errors.Join(err, text.Close(), h.stash.close())
	h.stash = nil
	return err
}
