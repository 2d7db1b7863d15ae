package rangesort

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tungsort/tungsort/cmd/tungsort/internal/lines"
)

// ErrLineTooLong is matched by the error for a line that the budget cannot hold.
var ErrLineTooLong = errors.New("a line is too long")

// eachLine passes each line of in to use, with its terminator. The line lasts until
// use returns.
func (s *Step) eachLine(in io.Reader, use func(line []byte) error) error {
	reader := s.format.NewReader(&wholeLines{source: in, terminator: s.spec.Terminator}, s.input)
	for block := reader.NextBlock(s.input); block != nil; block = reader.NextBlock(s.input) {
		for len(block) > 0 {
			end := bytes.IndexByte(block, s.spec.Terminator) + 1
			if err := use(block[:end]); err != nil {
				return err
			}
			block = block[end:]
		}
		s.input.Shrink()
	}
	if _, ok := errors.AsType[*lines.RecordError](reader.Err()); ok {
		return s.tooLong()
	}
	return reader.Err()
}

// wholeLines fails if its source ends inside a line. A step's input is then cut
// short, and a lines.Reader would take what is left for a last line.
type wholeLines struct {
	source     io.Reader
	terminator byte
	inLine     bool
}

func (w *wholeLines) Read(p []byte) (int, error) {
	n, err := w.source.Read(p)
	if n > 0 {
		w.inLine = p[n-1] != w.terminator
	}
	if w.inLine && errors.Is(err, io.EOF) {
		return n, errors.New("the input ends inside a line")
	}
	return n, err
}

// encode returns the record of a line, which comes with its terminator. The record
// lasts until the next call, and leaves room in its buffer for a piece's number.
func (s *Step) encode(line []byte) (key, value []byte, err error) {
	line = line[:len(line)-1]
	if s.encoding == nil {
		return line, nil, nil
	}
	for {
		buf := s.encoding.Bytes()
		if key, value, ok := s.order.Encode(buf[:min(len(buf), s.format.MaxLine)-pieceSize], line); ok {
			return key, value, nil
		}
		if s.encoding.Full() {
			return nil, nil, s.tooLong()
		}
		if err := s.encoding.Grow(0); err != nil {
			return nil, nil, err
		}
	}
}

func (s *Step) tooLong() error {
	what := "a line"
	if s.encoding != nil {
		what = "a line and its keys"
	}
	return fmt.Errorf("%w: a budget of %d bytes allows %d for %s", ErrLineTooLong, s.resources.Budget, s.format.MaxLine, what)
}
