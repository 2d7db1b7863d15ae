package linesort

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/compressed"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/csv"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/size"
	"github.com/tungsort/tungsort/memory"
)

// An input is an open source of records. As tungsort.Records, it has a record for both key and
// value.
type input struct {
	*lines.Reader
	job      *Job
	name     string
	closer   io.Closer // may be nil
	records  int64     // that Next has given
	onRecord bool      // the last Next gave one
	err      error     // about a record that Next refused

	// linesBefore counts the lines of the file that come before the source. It is
	// called only to word an error, and may be nil.
	linesBefore func() (int64, error)

	// An input that starts its file knows these.
	file   *os.File // nil if standard input is something else
	offset int64    // of the source in the file's text, if the file can seek
	marked bool     // by a byte order mark, which is not in the source
}

func (j *Job) newInput(name string, source io.Reader, format *lines.Format, buffer *lines.Buffer) *input {
	in := &input{Reader: format.NewReader(source, buffer), job: j, name: name}
	in.CRLF = j.header.crlf
	return in
}

// watched returns source, with what is read from it shown as progress.
func (j *Job) watched(source io.Reader) io.Reader {
	if j.opts.Progress == nil {
		return source
	}
	return io.TeeReader(source, j.opts.Progress)
}

// open opens a file that the user named.
func (j *Job) open(name string, format *lines.Format, buffer *lines.Buffer) (*input, error) {
	text, offset := io.NopCloser(j.watched(j.opts.Stdin)), int64(0)
	file, _ := j.opts.Stdin.(*os.File)
	if name != "-" {
		var err error
		if text, file, err = j.openText(name); err != nil {
			return nil, err
		}
	}
	if file != nil && j.compression(name) == compressed.None {
		offset, _ = file.Seek(0, io.SeekCurrent) // a pipe has none, and needs none
	}
	in, err := j.begin(name, text, format, buffer)
	if err != nil {
		return nil, errors.Join(err, text.Close())
	}
	in.closer, in.file, in.offset = text, file, offset+in.offset
	return in, nil
}

// openText opens a file, and returns its text, decompressed if need be. To close that closes the file.
func (j *Job) openText(name string) (text io.ReadCloser, file *os.File, err error) {
	if file, err = os.Open(name); err != nil {
		return nil, nil, err
	}
	if j.compression(name) == compressed.None {
		return struct {
			io.Reader
			io.Closer
		}{j.watched(file), file}, file, nil
	}
	if text, err = j.newDecoder(name, j.watched(file), file); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return text, file, nil
}

// begin returns an input for a source that is at the start of its file's text.
func (j *Job) begin(name string, source io.Reader, format *lines.Format, buffer *lines.Buffer) (_ *input, err error) {
	marked := false
	if j.opts.CSV != nil {
		if source, marked, err = j.opts.CSV.SkipMark(name, source); err != nil {
			return nil, err
		}
	}
	in := j.newInput(name, source, format, buffer)
	if in.marked = marked; marked {
		in.offset = int64(len(csv.Mark))
	}
	return in, nil
}

// enterLater takes the result of open or begin for a file that comes after the
// header, and moves past a header of its own.
func (j *Job) enterLater(in *input, err error) (*input, error) {
	if err != nil {
		return nil, err
	}
	if err := j.skipHeader(in); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

// Next moves to the next record. In CSV it passes over blank lines, and stops at
// a record that would be misread.
func (in *input) Next() bool {
	if table := in.job.opts.CSV; in.nextUnchecked() && table != nil {
		if err := table.Check(in.Record()); err != nil {
			in.refuse(err)
		}
	}
	return in.onRecord
}

func (in *input) nextUnchecked() bool {
	in.onRecord = in.Reader.Next()
	for table := in.job.opts.CSV; table != nil && in.onRecord && table.Skips(in.Record()); {
		in.onRecord = in.Reader.Next()
	}
	if in.onRecord {
		in.records++
	}
	return in.onRecord
}

// refuse ends the input with an error about the current record.
func (in *input) refuse(cause error) { in.onRecord, in.err = false, in.errorAt(in.Number(), cause) }

// back puts the record that Next gave, if it gave one, back among those to come.
func (in *input) back() {
	if in.onRecord {
		in.records--
		in.onRecord = false
		in.Back()
	}
}

func (in *input) Key() []byte   { return in.Record() }
func (in *input) Value() []byte { return in.Record() }

// lineInFile turns the number of a line of the source into that in its file.
func (in *input) lineInFile(line int64) (int64, error) {
	if in.linesBefore == nil {
		return line, nil
	}
	before, err := in.linesBefore()
	return before + line, err
}

// errorAt says where the cause of an error is, given its line in the source.
func (in *input) errorAt(line int64, cause error) error {
	line, err := in.lineInFile(line)
	return cmp.Or(err, fmt.Errorf("%s: line %d: %w", in.name, line, cause))
}

// Err says where a record could not be read, and what to change.
func (in *input) Err() error {
	err := in.Reader.Err()
	if bad, ok := errors.AsType[*lines.RecordError](err); ok {
		return in.explain(bad)
	}
	if errors.Is(err, memory.ErrOutOfMemory) {
		return in.errorAt(in.Number(), fmt.Errorf("it does not fit beside the other lines held; raise -S: %w", err))
	}
	return cmp.Or(err, in.err)
}

func (in *input) explain(bad *lines.RecordError) error {
	if table := in.job.opts.CSV; table != nil {
		switch err := table.CheckLineEnds(bad.Start); {
		case err != nil:
			return in.errorAt(bad.Line, err)
		case !bad.TooLong:
			return in.errorAt(bad.Line, fmt.Errorf("unclosed quote in %s; "+csv.NoQuotesAdvice, csv.Excerpt(bad.Start)))
		case bad.Length == 0:
			return in.errorAt(bad.Line, fmt.Errorf("unclosed quote in %s, or a record of more than a fifth of the buffer size (-S); "+csv.NoQuotesAdvice,
				csv.Excerpt(bad.Start)))
		}
	}
	line, err := in.lineInFile(bad.Line)
	if err != nil {
		return err
	}
	if bad.Length > lines.MaxLength {
		return fmt.Errorf("%s: line %d is longer than %s, the most that a line can be", in.name, line, size.Format(lines.MaxLength))
	}
	mebibytes := (bad.Length*lineShare + 1<<20 - 1) >> 20
	return fmt.Errorf("%s: line %d has %d bytes, more than a fifth of the buffer size; -S %dM would hold it", in.name, line, bad.Length, mebibytes)
}

// Close may be called on nil, and twice.
func (in *input) Close() error {
	if in == nil || in.closer == nil {
		return nil
	}
	closer := in.closer
	in.closer = nil
	return closer.Close()
}
