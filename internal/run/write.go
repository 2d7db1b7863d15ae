package run

import (
	"errors"
	"fmt"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/record"
)

// A Writer appends one run to its lane's file. It needs no memory but the lane's.
type Writer struct {
	lane *Lane
	run  Run
}

// NewWriter starts a run in an equipped lane.
func (l *Lane) NewWriter() (w Writer, err error) {
	if l.file == nil {
		file, err := l.space.Create()
		if err != nil {
			return w, fmt.Errorf("create a spill file: %w", err)
		}
		l.file = file
	}
	if l.enc == nil && l.Codec != codec.None {
		if l.enc, err = codec.NewEncoder(l.Codec); err != nil {
			return w, err
		}
	}
	l.buf = l.buf[:0]
	return Writer{l, Run{File: l.file, Start: Position{at: l.written}, kept: l.written}}, nil
}

// Spill writes what is left of a run in memory, in segments of at most the given
// size and number of records, and returns the run to put in its place. It calls
// check before each segment. After an error from check, the lane can go on.
func (l *Lane) Spill(r Run, size, records int, check func() error) (Run, error) {
	w, err := l.NewWriter()
	if err != nil {
		return r, err
	}
	for i := int(r.Start.at + r.Start.skip); i < int(r.End); {
		if err := check(); err != nil {
			return r, errors.Join(err, w.abandon())
		}
		room, err := w.room(size)
		if err != nil {
			return r, err
		}
		segment, rest := r.Batch.Gather(room, i, records), record.Payload(nil)
		if len(segment) == 0 {
			segment, rest = r.Batch.Alone(room, i)
		}
		i += segment.Count()
		if err := w.add(segment, rest); err != nil {
			return r, err
		}
	}
	written, err := w.Finish()
	written.Presorted, written.Unlinked, written.Follows = r.Presorted, r.Unlinked, r.Follows
	return written, err
}

// room returns space for a segment, from which add need not copy it.
func (w *Writer) room(size int) ([]byte, error) {
	l := w.lane
	if l.enc != nil {
		return l.side[:size], nil
	}
	// Ending just past a block leaves little to carry over to the next.
	size = min(size, l.block()-int(l.end()%int64(l.block()))+overshoot)
	if err := w.reserve(size); err != nil {
		return nil, err
	}
	start := len(l.buf) + frameHeader
	return l.buf[start : start+size], nil
}

// Add appends a segment.
func (w *Writer) Add(segment record.Segment) error { return w.add(segment, nil) }

// add appends a segment that may come in two parts.
func (w *Writer) add(segment record.Segment, rest []byte) error {
	l := w.lane
	w.run.last = l.end()
	w.run.Records += int64(segment.Count())
	w.run.Largest = max(w.run.Largest, int32(len(segment)+len(rest)))
	for part := []byte(segment); len(part) > 0; {
		n := min(len(part), l.MaxSegment())
		body := part[:n]
		if part = part[n:]; len(part) == 0 {
			part, rest = rest, nil
		}
		if err := w.addFrame(body, len(part) > 0); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) addFrame(body []byte, more bool) error {
	l := w.lane
	if err := w.reserve(l.Codec.MaxEncodedLen(len(body))); err != nil {
		return err
	}
	start := len(l.buf)
	if l.buf = l.buf[:start+frameHeader]; l.enc != nil {
		l.buf = l.enc.Append(l.buf, body)
	} else {
		l.buf = append(l.buf, body...) // free if room put it there
	}
	putFrameHeader(l.buf[start:], l.written+int64(start), more)
	return w.write(len(l.buf) - int(l.end()%int64(l.block())))
}

// reserve makes the buffer able to take a frame with a body of n bytes.
func (w *Writer) reserve(n int) error {
	if l := w.lane; len(l.buf)+frameHeader+n <= cap(l.buf) {
		return nil
	}
	return w.flush()
}

func (w *Writer) flush() error { return w.write(len(w.lane.buf)) }

// write moves the first n bytes of the buffer to the file, if n is positive.
func (w *Writer) write(n int) error {
	if n <= 0 {
		return nil
	}
	l := w.lane
	written, err := l.file.Write(l.buf[:n])
	l.written, l.buf = l.written+int64(written), append(l.buf[:0], l.buf[n:]...)
	if err != nil {
		return fmt.Errorf("write a spill file: %w", err)
	}
	return nil
}

// Finish returns the run.
func (w *Writer) Finish() (Run, error) {
	err := w.flush()
	w.run.End = w.lane.written
	return w.run, err
}

// abandon gives back the space of an unfinished run.
func (w *Writer) abandon() error { return w.run.discard(w.lane.written) }
