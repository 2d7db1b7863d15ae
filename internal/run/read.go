package run

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/record"
)

// Read loads the records at p into buf, which is at least r.BufferSize long, and
// returns them with the position after them. Every byte from a file has passed
// its checksum. With a codec, the lane must be equipped.
func (l *Lane) Read(r *Run, p Position, buf []byte) (record.Segment, Position, error) {
	if r.Batch != nil {
		from := p.at + p.skip
		segment := r.Batch.Gather(buf[:r.Largest], int(from), math.MaxInt)
		return segment, Position{at: from + int64(segment.Count())}, nil
	}
	for skip := p.skip; ; {
		segment, next, err := l.readSegment(r, p, buf)
		if err != nil {
			return nil, p, err
		}
		if skip < int64(segment.Count()) {
			return segment.Skip(int(skip)), next, nil
		}
		skip, p = skip-int64(segment.Count()), next
	}
}

func (l *Lane) readSegment(r *Run, p Position, buf []byte) (_ record.Segment, _ Position, err error) {
	if l.dec == nil && l.Codec != codec.None {
		if l.dec, err = codec.NewDecoder(l.Codec); err != nil {
			return nil, p, err
		}
	}
	size := 0
	for more := true; more; {
		var body []byte
		at := p.at
		if l.dec == nil {
			body, more, err = readFrame(r, &p, buf[size:])
		} else {
			body, more, err = readFrame(r, &p, l.side)
		}
		n := len(body)
		if err == nil && l.dec != nil {
			n, err = l.dec.Decode(buf[size:r.Largest], body)
		}
		if err != nil {
			return nil, p, fmt.Errorf("read a spill file at offset %d: %w", at, err)
		}
		size += n
	}
	return buf[:size], p, nil
}

// readFrame reads the body of the frame at p into buf, and moves p on. It reads
// the next header in the same call.
func readFrame(r *Run, p *Position, buf []byte) (body []byte, more bool, err error) {
	if p.head == 0 {
		if err := readAt(r, buf[:frameHeader], p.at); err != nil {
			return nil, false, err
		}
		p.head = binary.BigEndian.Uint64(buf)
	}
	length, sum := uint32(p.head>>32), uint32(p.head)
	n := int(length &^ moreFlag)
	next := Position{at: p.at + frameHeader + int64(n)}
	if n == 0 || n > len(buf)-frameHeader || next.at > r.End {
		return nil, false, fmt.Errorf("%w: a frame cannot have %d bytes", codec.ErrCorrupt, n)
	}
	read := buf[:n+int(min(frameHeader, r.End-next.at))]
	if err := readAt(r, read, p.at+frameHeader); err != nil {
		return nil, false, err
	}
	if checksum(p.at, length, buf[:n]) != sum {
		return nil, false, fmt.Errorf("%w: wrong checksum", codec.ErrCorrupt)
	}
	if len(read) == n+frameHeader {
		next.head = binary.BigEndian.Uint64(read[n:])
	}
	*p = next
	return buf[:n], length&moreFlag != 0, nil
}

func readAt(r *Run, b []byte, offset int64) error {
	n, err := r.File.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: the file is cut short", codec.ErrCorrupt)
	}
	return err
}
