package run

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/spillwriter"
)

// MaxHead is the size of Loaded.Head.
const MaxHead = record.Header + 256

// A frameReader reads the frames of a run in a file, for one load. It trusts nothing
// that it reads, since a saved result may come from anywhere.
type frameReader struct {
	cursor    *Cursor
	run       *Run
	buffers   *Buffers
	offset    int64  // of the next frame
	window    []byte // bytes that have been read from there on
	nextFrame int    // the size of that frame, or 0 if it is not known
}

// load fills buf with about size bytes of records of one layout from a position on, and returns
// the position after them. It waits for one read, unless it has to pass over segments or put a
// wide record together.
func (f *frameReader) load(l *Loaded, buf []byte, p Position, size int) (_ Position, err error) {
	var block record.Builder
	defer func() {
		l.Block = block.Block
		if err != nil {
			err = fmt.Errorf("at offset %d of a file of sorted records: %w", f.run.base+f.offset, err)
		}
	}()
	for p.Record < f.run.end && (block.Count == 0 || f.hasFrame() || f.arrived(size-len(block.Data))) {
		header, body, err := f.peek(size)
		if err != nil {
			return p, err
		}
		layout, skip := f.layoutOf(header), int(p.Record-p.first)
		switch {
		case int64(header.count) > f.run.Records || header.count > header.size || skip < 0:
			return p, corrupt("a frame has %d records", header.count)
		case !f.run.form.temporary && (header.entries || int64(header.count) > f.run.Records-p.first):
			return p, corrupt("a frame has %d records, and does not suit its file", header.count)
		case skip >= header.count:
			f.advance()
			p.offset, p.first = f.offset, p.first+int64(header.count)
			continue
		case block.Count == 0:
			l.Place.Position, block = p, record.NewBuilder(layout, buf)
		case layout != block.Layout:
			return p, nil
		}
		taken, err := f.unpack(l, &block, header, body, skip)
		p.Record += int64(taken)
		if err != nil || skip+taken < header.count {
			return p, err
		}
		p.offset, p.first = f.offset, p.Record
	}
	return p, nil
}

func (f *frameReader) layoutOf(header frame) record.Layout {
	if f.run.form.fixed && !header.entries {
		return f.run.Layout
	}
	return record.Layout{}
}

// unpack adds the records of the next frame from number skip on, or those that fit, and
// returns how many. If that was all, it moves on.
func (f *frameReader) unpack(l *Loaded, block *record.Builder, header frame, body []byte, skip int) (int, error) {
	fits := block.Fixed() || header.size <= len(block.Room(header.count))
	wide := !block.Fixed() && isWide(header.size)
	switch {
	case wide && (header.count != 1 || header.size > f.run.Largest) || !fits && !wide && block.Count == 0:
		return 0, corrupt("a segment has %d bytes", header.size)
	case !fits && block.Count > 0:
		return 0, nil
	}
	segment, err := f.decode(body)
	if err != nil {
		return 0, err
	}
	if wide && !f.run.form.packed {
		segment = segment[min(spillwriter.CountSize, len(segment)):]
	}
	switch {
	case !fits && len(segment) < MaxHead:
		return 0, corrupt("a wide record is malformed")
	case !fits:
		l.Need, l.Head = header.size+record.OffsetSize, append(block.Room(0)[:0], segment[:MaxHead]...)
		return 0, nil
	case wide:
		return 1, f.joinWide(block, block.Room(1)[:header.size], segment)
	case block.Fixed():
		return f.takeFixed(block, header, segment, skip)
	case f.run.form.packed:
		if !unpack(block, segment, header, f.run.form.byKey) {
			return 0, corrupt("a segment is malformed")
		}
	default:
		entries, count, err := spillwriter.Parse(segment)
		if err != nil || count != header.count || len(entries) != header.size {
			return 0, errors.Join(corrupt("a segment is malformed"), err)
		}
		block.Commit(copy(block.Room(count), entries), count)
	}
	l.From += skip
	f.advance()
	return header.count - skip, nil
}

func (f *frameReader) takeFixed(block *record.Builder, header frame, segment []byte, skip int) (int, error) {
	if len(segment) != header.count*block.Size {
		return 0, corrupt("a segment has %d bytes for %d records of %d", len(segment), header.count, block.Size)
	}
	taken := min(header.count-skip, block.Free()/block.Size)
	if taken == 0 && block.Count == 0 {
		return 0, corrupt("a run is longer than it says")
	}
	block.Commit(copy(block.Room(taken), segment[skip*block.Size:][:taken*block.Size]), taken)
	if skip+taken == header.count {
		f.advance()
	}
	return taken, nil
}

// joinWide puts a wide entry together from its first piece and the frames that follow.
func (f *frameReader) joinWide(block *record.Builder, entry record.Entry, piece []byte) error {
	for rest := entry; ; {
		if len(piece) == 0 || len(piece) > len(rest) {
			return corrupt("a wide record is malformed")
		}
		rest = rest[copy(rest, piece):]
		f.advance()
		if len(rest) == 0 {
			break
		}
		_, body, err := f.peek(len(rest) + SegmentSize)
		if err == nil {
			piece, err = f.decode(body)
		}
		if err != nil {
			return err
		}
	}
	if entry.Size() != len(entry) || entry.KeyLen() > len(entry)-record.Header {
		return corrupt("a wide record is malformed")
	}
	block.Commit(len(entry), 1)
	return nil
}

func (f *frameReader) decode(body []byte) (_ []byte, err error) {
	c, b := f.run.form.codec, f.buffers
	if c == codec.None {
		return body, nil
	}
	if b.decoders[c] == nil {
		if b.decoders[c], err = codec.NewDecoder(c); err != nil {
			return nil, err
		}
	}
	n, err := b.decoders[c].Decode(b.sideBuffer(), body)
	return b.side[:n], err
}

// hasFrame reports whether the next frame has been read whole.
func (f *frameReader) hasFrame() bool { return f.nextFrame > 0 && f.nextFrame <= len(f.window) }

// arrived reports whether another segment is wanted, with so many bytes yet to fill, and the
// read-ahead has it.
func (f *frameReader) arrived(unfilled int) bool {
	ahead := f.cursor.Ahead
	return ahead != nil && unfilled >= SegmentSize && ahead.Arrived(f.run.base+min(f.offset+plan.BlockSize, f.run.length))
}

// advance moves past the next frame.
func (f *frameReader) advance() {
	f.offset, f.window = f.offset+int64(f.nextFrame), f.window[f.nextFrame:]
	f.readHeader()
}

func (f *frameReader) readHeader() {
	f.nextFrame = 0
	if len(f.window) >= frameHeader {
		f.nextFrame = frameHeader + parseFrame(f.window).length
	}
}

// peek returns the next frame, once it has passed its checksum. If it has to read, it
// reads the frames of about size bytes of records.
func (f *frameReader) peek(size int) (frame, []byte, error) {
	// The first read shows how long the frame is, if it does not get all of it.
	for reads := 0; !f.hasFrame(); reads++ {
		if reads == 2 || f.offset < 0 || f.offset >= f.run.length || f.nextFrame > maxFrame(f.run.form.codec) {
			return frame{}, nil, corrupt("a frame has an impossible length")
		}
		if err := f.read(f.bytesFor(size)); err != nil {
			return frame{}, nil, err
		}
		f.readHeader()
	}
	whole := f.window[:f.nextFrame]
	if checksum(whole[4:], f.offset) != binary.BigEndian.Uint32(whole) {
		return frame{}, nil, corrupt("wrong checksum")
	}
	return parseFrame(whole), whole[frameHeader:], nil
}

// bytesFor returns how much to read for about size bytes of records, and the least of that
// which is of use. It includes the header after the frames, which sizes the next read.
func (f *frameReader) bytesFor(size int) (want, least int) {
	r := f.run
	least = f.nextFrame
	if least == 0 {
		least = SegmentSize + frameHeader
	}
	perSegment := float64(r.length) / float64(max(r.Bytes+record.OffsetSize*r.Records, 1)) * SegmentSize
	if r.form.fixed && r.form.codec == codec.None {
		perSegment = float64(SegmentSize/r.Layout.Size*r.Layout.Size + frameHeader)
	}
	want = max(least, int(min(perSegment, SegmentSize+frameHeader)*float64(size/SegmentSize))) + frameHeader
	want = int(min(int64(min(want, len(f.buffers.frames))), r.length-f.offset))
	return want, min(least, want)
}

// read fills the window from the read-ahead or, if that lacks the bytes, from the file.
func (f *frameReader) read(want, least int) (err error) {
	access, offset := f.cursor.access, f.run.base+f.offset
	room := f.buffers.frames[:want]
	var window []byte
	if f.cursor.Ahead != nil {
		window, err = f.cursor.Ahead.Read(room, offset, least)
	}
	if len(window) < least && err == nil {
		least = want
		closed := access.Gate.Outside(func() {
			start, n := time.Now(), 0
			n, err = f.run.file.ReadAt(room, offset)
			window = room[:n]
			access.Meter.note(want, time.Since(start))
		})
		if closed != nil {
			return closed
		}
	}
	switch {
	case len(window) >= least:
		f.window = window
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return corrupt("the file is cut short")
	}
	return err
}
