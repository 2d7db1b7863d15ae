package spool

import (
	"io"

	"github.com/tungsort/tungsort/codec"
)

// BufferSize is the most that is written in one call. It stays in the cache while
// it is filled, summed and written.
const BufferSize = 256 << 10

// A Target takes stored bytes, in order of partition. It keeps none of them.
type Target interface {
	// Note is shown each byte once, in pieces that belong to one partition.
	Note(partition int, piece []byte) error
	// Write is given the same bytes later, in large blocks. It may run on another
	// goroutine, at the same time as Note.
	io.Writer
}

// A Sink encodes the bytes of one partition after another for a Target. Its first
// error sticks, and Finish returns it. One goroutine at a time may call it.
type Sink struct {
	target    Target
	encoder   *codec.Encoder // nil if bytes are stored as they are
	relay     *relay         // nil if the sink writes for itself
	check     func() error   // called before each write
	buf       []byte
	header    int // the room left before each piece, for Note to fill
	start     int // of the current piece, with its header
	partition int
	streaming bool // the encoder has a stream open
	err       error
}

// NewSink returns a sink that works in buf. The encoder may be nil.
func NewSink(target Target, buf []byte, encoder *codec.Encoder, check func() error) *Sink {
	return &Sink{target: target, encoder: encoder, check: check, buf: buf[:0:len(buf)]}
}

// NewEncoder returns the encoder for a Sink, which is nil for no codec.
func NewEncoder(c codec.Codec) (*codec.Encoder, error) {
	if c == codec.None {
		return nil, nil
	}
	return codec.NewEncoder(c)
}

// Begin moves on to a partition, unless it is the current one.
func (s *Sink) Begin(partition int) {
	if partition != s.partition {
		s.endStream()
		s.endPiece()
		s.partition = partition
	}
}

// Encode adds plain bytes to the current partition.
func (s *Sink) Encode(p []byte) {
	if s.encoder == nil {
		s.store(p)
		return
	}
	if !s.streaming {
		s.encoder.Reset((*stored)(s))
		s.streaming = true
	}
	if _, err := s.encoder.Write(p); err != nil {
		s.fail(err)
	}
}

// Err returns the first error so far.
func (s *Sink) Err() error { return s.err }

// Finish writes what is left.
func (s *Sink) Finish() error {
	s.endStream()
	s.flush()
	return s.err
}

// stored is a Sink as its encoder sees it.
type stored Sink

func (s *stored) Write(p []byte) (int, error) {
	(*Sink)(s).store(p)
	return len(p), nil
}

func (s *Sink) store(p []byte) {
	for len(p) > 0 {
		p = p[copy(s.extend(len(p)), p):]
	}
}

// extend adds from 1 to n bytes to the current piece, for the caller to fill.
func (s *Sink) extend(n int) []byte {
	if len(s.buf) == cap(s.buf) {
		s.flush()
	}
	at := len(s.buf)
	s.buf = s.buf[:min(at+n, cap(s.buf))]
	return s.buf[at:]
}

func (s *Sink) endStream() {
	if s.streaming {
		s.streaming = false
		s.fail(s.encoder.Close())
	}
}

// endPiece notes the current piece and starts another, unless it is empty.
func (s *Sink) endPiece() {
	if s.note() {
		if len(s.buf)+s.header >= cap(s.buf) {
			s.send()
		}
		s.startPiece()
	}
}

func (s *Sink) startPiece() {
	s.start = len(s.buf)
	s.buf = s.buf[:s.start+s.header]
}

func (s *Sink) note() bool {
	if len(s.buf) == s.start+s.header {
		return false
	}
	if s.err == nil {
		s.err = s.target.Note(s.partition, s.buf[s.start:])
	}
	return true
}

func (s *Sink) flush() {
	if !s.note() {
		s.buf = s.buf[:s.start]
	}
	s.send()
	s.startPiece()
}

// send empties the buffer.
func (s *Sink) send() {
	switch s.fail(s.check()); {
	case s.err != nil, len(s.buf) == 0:
	case s.relay != nil:
		s.buf, s.err = s.relay.swap(s.buf)
	default:
		s.err = writeAll(s.target, s.buf)
	}
	s.buf = s.buf[:0]
}

func (s *Sink) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func writeAll(w io.Writer, p []byte) error {
	n, err := w.Write(p)
	if err == nil && n < len(p) {
		return io.ErrShortWrite
	}
	return err
}
