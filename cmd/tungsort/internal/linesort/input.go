package linesort

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
	"github.com/tungsort/tungsort/cmd/tungsort/internal/size"
	"github.com/tungsort/tungsort/memory"
)

// An input is an open source of lines. As tungsort.Records, its keys are lines.
type input struct {
	*lines.Reader
	name  string
	close func() error
}

func noClose() error { return nil }

// open opens a file that the user named.
func (j *Job) open(name string, format lines.Format) (*input, error) {
	source, closeSource := j.opts.Stdin, noClose
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		source, closeSource = file, file.Close
	}
	if j.opts.Progress != nil {
		source = io.TeeReader(source, j.opts.Progress)
	}
	return newInput(name, source, closeSource, format)
}

func newInput(name string, source io.Reader, closeSource func() error, format lines.Format) (*input, error) {
	r, err := format.NewReader(source)
	if err != nil {
		return nil, errors.Join(err, closeSource())
	}
	return &input{Reader: r, name: name, close: closeSource}, nil
}

func (in *input) Key() []byte   { return in.Line() }
func (in *input) Value() []byte { return nil }

// Err says what to change if a line did not fit.
func (in *input) Err() error {
	err := in.Reader.Err()
	if long, ok := errors.AsType[*lines.TooLongError](err); ok {
		if long.Length > lines.MaxLength {
			return fmt.Errorf("%s: line %d is longer than %s, the most that a line can be", in.name, long.Line, size.Format(lines.MaxLength))
		}
		mebibytes := (long.Length*lineShare + 1<<20 - 1) >> 20
		return fmt.Errorf("%s: %w, more than a fifth of the buffer size; -S %dM would hold it", in.name, err, mebibytes)
	}
	if errors.Is(err, memory.ErrOutOfMemory) {
		return fmt.Errorf("%s: line %d does not fit beside the other lines held; raise -S: %w", in.name, in.Number()+1, err)
	}
	return err
}

func (in *input) Close() error {
	in.Free()
	return in.close()
}
