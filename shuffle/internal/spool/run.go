package spool

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
)

// A run is a batch, or what was written of one or more in scratch space. There it
// is a list of frames in order of partition, so that no index is kept for it:
//
//	CRC-32C of the rest (4), partition (4), length (4), stored bytes
type run struct {
	batch        batch // nil once written
	file         scratch.File
	offset, size int64

	done chan struct{} // set while the run is the crew's, and closed once it is written
	err  error         // of that write
}

const (
	frameHeader = 12
	// readAhead is a fileSource's buffer. Longer reads go past it.
	readAhead = 4 << 10
	// sourceMemory is what an open run takes.
	sourceMemory = readAhead + 256
	// discardStep is how much is read before its scratch space is given back.
	discardStep = 4 << 20
)

// A lane is what one goroutine needs to write runs. It is their Target.
type lane struct {
	opts    *Options
	crc     *crc32.Table
	page    *memory.Page
	encoder *codec.Encoder
	file    scratch.File
	size    int64
}

// equip takes a buffer and an encoder from idle or reserved memory, if it can.
func (l *lane) equip(mem *memory.Consumer) (ok bool, err error) {
	if !mem.TryAcquire(l.opts.Codec.EncoderMemory()) {
		return false, nil
	}
	if l.page, err = mem.TryAllocatePage(BufferSize); l.page == nil {
		mem.Release(l.opts.Codec.EncoderMemory())
		return false, err
	}
	l.encoder, err = NewEncoder(l.opts.Codec)
	return true, err
}

func (l *lane) strip(mem *memory.Consumer) {
	l.page.Free()
	mem.Release(l.opts.Codec.EncoderMemory())
	l.page, l.encoder = nil, nil
}

// write merges the sources into the lane's file, and makes r say where.
func (l *lane) write(r *run, sources []source, check func() error) error {
	if l.file == nil {
		file, err := l.opts.Scratch.Create()
		if err != nil {
			return err
		}
		l.file = file
	}
	r.file, r.offset = l.file, l.size
	sink := NewSink(l, l.page.Bytes(), l.encoder, check)
	sink.header = frameHeader
	sink.startPiece()
	err := concatenate(sink, sources)
	r.size = l.size - r.offset
	return err
}

func (l *lane) Note(partition int, frame []byte) error {
	binary.BigEndian.PutUint32(frame[4:], uint32(partition))
	binary.BigEndian.PutUint32(frame[8:], uint32(len(frame)-frameHeader))
	binary.BigEndian.PutUint32(frame, crc32.Checksum(frame[4:], l.crc))
	return nil
}

func (l *lane) Write(p []byte) (int, error) {
	n, err := l.file.Write(p)
	l.size += int64(n)
	return n, err
}

// A fileSource reads a written run, once. A frame reaches the sink before it is
// verified, so whatever the sink has made must be dropped after an error.
type fileSource struct {
	file               scratch.File
	in                 *bufio.Reader
	crc                *crc32.Table
	discarded, at, end int64
	partitions         int
	header             [frameHeader]byte
	current, length    int // the next frame's partition, and its bytes
}

func (l *lane) read(r *run) (source, error) {
	s := &fileSource{
		file: r.file, in: bufio.NewReaderSize(io.NewSectionReader(r.file, r.offset, r.size), readAhead), crc: l.crc,
		discarded: r.offset, at: r.offset, end: r.offset + r.size, partitions: l.opts.Partitions,
	}
	return s, s.advance()
}

func (s *fileSource) partition() int { return s.current }

func (s *fileSource) emit(sink *Sink) error {
	sink.endStream()
	sum := crc32.Checksum(s.header[4:], s.crc)
	for left := s.length; left > 0; {
		p := sink.extend(left)
		if err := s.fill(p); err != nil {
			return err
		}
		sum, left = crc32.Update(sum, s.crc, p), left-len(p)
	}
	if sum != binary.BigEndian.Uint32(s.header[:]) {
		return s.corrupt("fails its checksum")
	}
	return s.advance()
}

// advance reads the next frame's header.
func (s *fileSource) advance() error {
	if s.at == s.end || s.at-s.discarded >= discardStep {
		if err := s.file.Discard(s.discarded, s.at-s.discarded); err != nil {
			return err
		}
		s.discarded = s.at
	}
	if s.at == s.end {
		s.current = ended
		return nil
	}
	if err := s.fill(s.header[:]); err != nil {
		return err
	}
	partition, length := int64(binary.BigEndian.Uint32(s.header[4:])), int64(binary.BigEndian.Uint32(s.header[8:]))
	if partition < int64(s.current) || partition >= int64(s.partitions) || length > s.end-s.at {
		return s.corrupt("has an impossible header")
	}
	s.current, s.length = int(partition), int(length)
	return nil
}

func (s *fileSource) fill(p []byte) error {
	n, err := io.ReadFull(s.in, p)
	if s.at += int64(n); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return s.corrupt("is cut short")
	}
	return err
}

func (s *fileSource) corrupt(what string) error {
	return fmt.Errorf("%w: the spill before offset %d of its scratch file %s", codec.ErrCorrupt, s.at, what)
}
