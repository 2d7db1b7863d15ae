package linesort

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
)

// Check reports whether the one input is in order, strictly so if records are to
// be unique. If it is not, the first record at fault is written to report.
func (j *Job) Check(ctx context.Context, report io.Writer, prefix string) (sorted bool, err error) {
	c := &checker{job: j, keys: [2][]byte{make([]byte, keySize), make([]byte, keySize)}}
	if c.last, err = j.newLastLine(); err != nil {
		return false, err
	}
	buffer, err := newLineBuffer(&j.format)
	if err != nil {
		return false, err
	}
	in, _, err := j.readHeader(ctx, &j.format, buffer)
	if err != nil {
		return false, err
	}
	defer func() { err = cmp.Or(err, in.Close()) }()
	for text := in.NextBlock(buffer); text != nil; text = in.NextBlock(buffer) {
		rest, err := c.checkBlock(text)
		if len(rest) == 0 {
			if err != nil {
				return false, err
			}
			buffer.Shrink()
			continue
		}
		line := in.Number() + int64(bytes.Count(text[:len(text)-len(rest)], []byte{j.opts.Terminator}))
		if err != nil {
			return false, in.errorAt(line, err)
		}
		// The record is written apart, as Fprintf would copy it to the heap.
		record, _ := j.format.Cut(rest)
		fmt.Fprintf(report, "%s%s:%d: disorder: ", prefix, in.name, line)
		_, _ = report.Write(rest[:len(record)+1])
		return false, nil
	}
	return true, in.Err()
}

// A checker compares each record with the one before it. Within a block it copies neither.
type checker struct {
	job  *Job
	last *lastLine // of the blocks so far
	keys [2][]byte // in turn, for a record and the one before
}

// checkBlock returns the text from the first record that is out of order, or that is bad as its
// error says. An error with no text is a failure to keep the block's last record.
func (c *checker) checkBlock(text []byte) (rest []byte, err error) {
	// A keyed is too large for registers, and to copy one for each record would take a fifth of the time.
	j, records, count := c.job, [2]keyed{c.last.keyed}, int64(0)
	defer func() { j.records.Add(count) }()
	for table := j.opts.CSV; len(text) > 0; text = rest {
		previous, current := &records[count&1], &records[^count&1]
		current.line, rest = j.format.Cut(text)
		if table != nil && table.Skips(current.line) {
			continue
		}
		count++
		if current.key, err = j.keyOf(c.keys[count&1], current.line); err != nil {
			return text, err
		}
		if previous.line != nil {
			if order := j.compare(previous, current); order > 0 || order == 0 && j.opts.Unique {
				return text, nil
			}
		}
	}
	if count == 0 {
		return nil, nil
	}
	return nil, c.last.set(records[count&1])
}
