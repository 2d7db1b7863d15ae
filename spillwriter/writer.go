package spillwriter

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tungsort/tungsort/codec"
)

// bufferSize is two of the codecs' blocks, which they then take and give without a copy.
const bufferSize = 64 << 10

var errWriterClosed = errors.New("spillwriter: the writer is closed")

// A Writer writes one spill file. It keeps no reference to a payload, and holds
// 64 KiB beside its codec's EncoderMemory. One goroutine at a time may use it.
type Writer struct {
	encoder *codec.Encoder
	out     *bufio.Writer // nil once closed
	header  [HeaderSize]byte
	count   int
	written int
	err     error
}

// NewWriter begins a file of exactly count records on w.
func NewWriter(w io.Writer, c codec.Codec, count int) (*Writer, error) {
	if count < 0 || count > math.MaxInt32 {
		return nil, fmt.Errorf("spillwriter: a count of %d: a file holds 0 to %d records", count, math.MaxInt32)
	}
	encoder, err := codec.NewEncoder(c)
	if err != nil {
		return nil, fmt.Errorf("spillwriter: %w", err)
	}
	encoder.Reset(w)
	out := bufio.NewWriterSize(encoder, bufferSize)
	start := out.AvailableBuffer()[:CountSize]
	PutCount(start, count)
	_, err = out.Write(start)
	return &Writer{encoder: encoder, out: out, count: count, err: err}, nil
}

// Write adds a record. Its first error sticks, and Close returns it too.
func (w *Writer) Write(prefix uint64, payload []byte) error {
	switch {
	case w.err != nil:
	case w.out == nil:
		return errWriterClosed
	case w.written == w.count:
		w.err = fmt.Errorf("spillwriter: more records than the count of %d", w.count)
	case len(payload) > math.MaxInt32:
		w.err = fmt.Errorf("spillwriter: a payload of %d bytes: the format holds at most %d", len(payload), math.MaxInt32)
	default:
		PutHeader(w.header[:], prefix, len(payload))
		if _, w.err = w.out.Write(w.header[:]); w.err == nil {
			_, w.err = w.out.Write(payload)
		}
		w.written++
	}
	return w.err
}

// Close finishes the file and leaves the underlying writer open. It is an error
// if fewer records were written than the count. It is safe to call twice.
func (w *Writer) Close() error {
	switch {
	case w.err != nil, w.out == nil:
	case w.written < w.count:
		w.err = fmt.Errorf("spillwriter: closed after %d records of a count of %d", w.written, w.count)
	default:
		if w.err = w.out.Flush(); w.err == nil {
			w.err = w.encoder.Close()
		}
	}
	w.encoder, w.out = nil, nil
	return w.err
}
