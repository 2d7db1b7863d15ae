package linesort

import (
	"bytes"
	"context"
	"fmt"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/csv"
)

// takeCSVHeader takes the header, unless in has no records, and lets the table learn the
// file's form.
func (j *Job) takeCSVHeader(ctx context.Context, in *input) (complete bool, err error) {
	h, table := &j.header, j.opts.CSV
	h.marked = h.marked || in.marked
	keep := func() error { return j.keep(ctx, in) }
	named, err := readSeparatorLine(in, table.SetSeparator)
	if named && err == nil && h.lines == 0 {
		err = keep()
	}
	if err != nil {
		return false, err
	}
	if h.prefixed, err = j.readPrefixed(in, keep); err != nil {
		return false, err
	}
	if j.opts.Header == 0 { // the records show whether an empty line is one of them
		if err := j.examine(in); err != nil {
			return false, err
		}
	}
	if complete, err = j.readCSVHeader(in, named, keep); !complete || err != nil {
		return false, err
	}
	h.crlf = bytes.HasSuffix(in.Record(), []byte{'\r'})
	in.CRLF = h.crlf
	if j.opts.Header == 0 {
		in.Back()
		return true, nil
	}
	if err := table.SetHeader(in.Record()); err != nil {
		return false, in.errorAt(in.Number(), err)
	}
	return true, j.examine(in)
}

// readSeparatorLine moves past a first line such as "sep=;", if there is one, and tells use the
// separator.
func readSeparatorLine(in *input, use func(separator byte) error) (found bool, err error) {
	start, _ := in.Peek(len("\"sep=;\"\r\r\n"))
	line, _, _ := bytes.Cut(start, []byte{'\n'})
	separator, found := csv.SeparatorLine(line)
	if !found || !in.NextLine() {
		return false, in.Err()
	}
	if err := use(separator); err != nil {
		return true, in.errorAt(in.Number(), err)
	}
	return true, nil
}

// examine shows the table the records that in goes on with. They are those of the least block,
// so that the budget has no say in what is doubted.
func (j *Job) examine(in *input) error {
	text, all := in.Peek(leastBlock)
	var records [][]byte
	for record := range j.format.Records(text, all) {
		if !j.opts.CSV.Blank(record) {
			records = append(records, record)
		}
	}
	if err := in.Err(); err != nil {
		return err
	}
	if err := j.opts.CSV.Examine(records, !all); err != nil {
		return in.errorAt(in.Number(), err)
	}
	return nil
}

// readCSVHeader calls visit on each row of in's header, and leaves in on the last,
// which names the columns. With no header, it leaves in on the first record. It
// reports whether there was any record.
//
// A blank line counts as a row, as it does in a spreadsheet, but is never the last. So
// does the line that named the separator.
func (j *Job) readCSVHeader(in *input, namedSeparator bool, visit func() error) (found bool, err error) {
	table, row := j.opts.CSV, int64(1)
	if namedSeparator {
		row++
	}
	for ; in.Reader.Next(); row++ {
		if table.Skips(in.Record()) || j.opts.Header > 0 && table.Blank(in.Record()) {
			continue
		}
		found = true
		if err := table.CheckLineEnds(in.Record()); err != nil {
			return found, in.errorAt(in.Number(), err)
		}
		if j.opts.Header > 0 {
			err = visit()
		}
		if err != nil || row >= j.opts.Header {
			return found, err
		}
	}
	if err = in.Err(); err == nil && found {
		err = fmt.Errorf("%s: it ends before row %d, which --header says names the columns", in.name, j.opts.Header)
	}
	return found, err
}

func (j *Job) skipCSVHeader(in *input) error {
	named, err := readSeparatorLine(in, j.opts.CSV.MatchSeparator)
	if err != nil {
		return err
	}
	if err := j.skipPrefixed(in); err != nil {
		return err
	}
	found, err := j.readCSVHeader(in, named, func() error { return nil })
	switch {
	case !found || err != nil:
		return err
	case j.opts.Header == 0:
		in.Back()
	default:
		if err := j.opts.CSV.MatchHeader(in.Record(), j.header.source); err != nil {
			return in.errorAt(in.Number(), err)
		}
	}
	return nil
}
