package linesort

import (
	"cmp"
	"fmt"
	"io"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
)

// Check reports whether the first input is in order, strictly so if lines are
// to be unique. If it is not, the first line at fault is written to report.
func (j *Job) Check(report io.Writer, prefix string) (sorted bool, err error) {
	previous, err := j.newLastLine()
	if err != nil {
		return false, err
	}
	in, err := j.open(j.opts.Inputs[0], j.format)
	if err != nil {
		return false, err
	}
	defer func() {
		j.stats.Records = in.Number()
		err = cmp.Or(err, in.Close())
	}()
	for in.Next() {
		if in.Number() <= j.opts.Header {
			continue
		}
		if previous.line != nil {
			if c := j.opts.Order.Compare(previous.line, in.Line()); c > 0 || c == 0 && j.opts.Unique {
				// The line is written apart, as Fprintf would copy it to the heap.
				fmt.Fprintf(report, "%s%s:%d: disorder: ", prefix, in.name, in.Number())
				_, _ = report.Write(in.Line())
				_, _ = report.Write([]byte{j.opts.Terminator})
				return false, nil
			}
		}
		if err := previous.set(in.Line()); err != nil {
			return false, err
		}
	}
	return true, in.Err()
}

// A lastLine keeps a line after its reader has moved on.
type lastLine struct {
	buffer *lines.Buffer
	line   []byte // nil before the first
}

func (j *Job) newLastLine() (*lastLine, error) {
	buffer, err := lines.NewBuffer(j.format.Allocate, j.format.Block, j.format.MaxLine)
	return &lastLine{buffer: buffer}, err
}

func (l *lastLine) set(line []byte) error {
	if l.buffer.Grown() {
		l.buffer.Shrink(nil)
	}
	for len(line) > len(l.buffer.Bytes()) {
		if err := l.buffer.Grow(0); err != nil {
			return err
		}
	}
	l.line = append(l.buffer.Bytes()[:0], line...)
	return nil
}
