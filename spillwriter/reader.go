package spillwriter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/tungsort/tungsort/codec"
)

// A Reader iterates over one spill file. Beside its codec's DecoderMemory it
// holds 64 KiB or its largest record so far, and its buffer grows only as bytes
// arrive, never on the word of a length. One goroutine at a time may use it.
type Reader struct {
	decoder *codec.Decoder // nil once the iteration has ended
	failure error          // the decoder's, held back until buf runs out

	buf    []byte // decoded bytes, unread from pos on
	pos    int
	offset int64 // of buf[pos] in the decoded file

	count   int // -1 until it is read
	records int // how many Next has returned
	prefix  uint64
	payload []byte
	err     error
}

// NewReader returns a Reader of the file in r, which must end where the file
// does. It reads nothing yet, and fails only if c is unknown.
func NewReader(r io.Reader, c codec.Codec) (*Reader, error) {
	decoder, err := codec.NewDecoder(c)
	if err != nil {
		return nil, fmt.Errorf("spillwriter: %w", err)
	}
	decoder.Reset(r)
	return &Reader{decoder: decoder, buf: make([]byte, 0, bufferSize), count: -1}, nil
}

// Next moves to the next record and reports whether there is one. The file is
// known to be whole only when Next has returned false and Err nil.
func (r *Reader) Next() bool {
	if r.decoder == nil {
		return false
	}
	err := r.next()
	if err == nil {
		return true
	}
	if err != io.EOF { //nolint:errorlint // Only a bare io.EOF is a clean end.
		r.err = err
	}
	r.release()
	return false
}

// Prefix returns the current record's key prefix.
func (r *Reader) Prefix() uint64 { return r.prefix }

// Payload returns the current record's bytes, which are read-only and last
// until the next call of Next or Close.
func (r *Reader) Payload() []byte { return r.payload }

// Err returns what ended the iteration early. Damage matches codec.ErrCorrupt
// and names an offset in the decoded bytes. An error of the underlying reader
// comes back unchanged.
func (r *Reader) Err() error { return r.err }

// Close ends the iteration and lets go of the buffers. It leaves the underlying
// reader open, always returns nil, and is safe to call twice.
func (r *Reader) Close() error {
	r.release()
	return nil
}

func (r *Reader) release() {
	r.decoder, r.buf, r.prefix, r.payload = nil, nil, 0, nil
}

// next reads a record, or returns io.EOF at the end of a whole file.
func (r *Reader) next() error {
	if r.count < 0 {
		word, ok := r.take(CountSize)
		if !ok {
			return r.stopped("inside the count")
		}
		if r.count = int(int32(binary.BigEndian.Uint32(word))); r.count < 0 {
			return corrupt(0, fmt.Sprintf("the count is %d", r.count))
		}
	}
	start := r.offset
	if r.records == r.count {
		if r.fill(1) {
			return corrupt(start, fmt.Sprintf("bytes follow the last of %d records", r.count))
		}
		if r.failure == io.EOF { //nolint:errorlint // Only a bare io.EOF is a clean end.
			return io.EOF
		}
		return r.stopped("after the last record")
	}
	header, ok := r.take(HeaderSize)
	if ok {
		length := int(int32(binary.BigEndian.Uint32(header)))
		if length < 0 {
			return corrupt(start, fmt.Sprintf("the length of record %d is %d", r.records+1, length))
		}
		r.prefix = binary.BigEndian.Uint64(header[4:])
		r.payload, ok = r.take(length)
	}
	if !ok {
		return r.stopped(fmt.Sprintf("in record %d of %d, which starts at offset %d", r.records+1, r.count, start))
	}
	r.records++
	return nil
}

// take returns the next n bytes, which last until the next take or fill.
func (r *Reader) take(n int) ([]byte, bool) {
	if len(r.buf)-r.pos < n && !r.fill(n) {
		return nil, false
	}
	p := r.buf[r.pos:][:n:n]
	r.pos += n
	r.offset += int64(n)
	return p, true
}

// fill decodes until n bytes are unread, and reports whether it got there.
func (r *Reader) fill(n int) bool {
	r.buf, r.pos = r.buf[:copy(r.buf, r.buf[r.pos:])], 0
	for len(r.buf) < n && r.failure == nil {
		have := len(r.buf)
		if have == cap(r.buf) {
			r.buf = append(make([]byte, 0, have+min(have, n-have)), r.buf...)
		}
		var got int
		got, r.failure = r.decoder.Read(r.buf[have:cap(r.buf)])
		r.buf = r.buf[:have+got]
	}
	return len(r.buf) >= n
}

// stopped explains why the decoded bytes ran out at the given place.
func (r *Reader) stopped(place string) error {
	end := r.offset + int64(len(r.buf)-r.pos)
	switch {
	case r.failure == io.EOF: //nolint:errorlint // Only a bare io.EOF is a clean end.
		return corrupt(end, "the file ends "+place)
	case errors.Is(r.failure, codec.ErrCorrupt):
		return fmt.Errorf("spill file, decoded offset %d, %s: %w", end, place, r.failure)
	}
	return r.failure
}

func corrupt(offset int64, cause string) error {
	return fmt.Errorf("spill file, decoded offset %d: %w: %s", offset, codec.ErrCorrupt, cause)
}
