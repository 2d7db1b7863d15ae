package run

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/page"
	"github.com/tungsort/tungsort/scratch"
)

const (
	frameHeader = 8
	moreFlag    = 1 << 31
	// slack keeps a segment, with a frame header, inside a power of two.
	slack = 128
	// overshoot is how far a segment may reach into the next block.
	overshoot = 4 << 10
)

// A Format is what all the lanes of a sorter have in common.
type Format struct {
	Codec codec.Codec
	// Buffer is the most that a lane writes at once.
	Buffer int
}

// block is the unit of writing. The page cache keeps an aligned write in one piece,
// which is cheaper to fill, read and free than many, and which the next file can reuse.
func (f Format) block() int { return f.Buffer / 2 }

// MaxSegment returns the most that one frame holds, before encoding.
func (f Format) MaxSegment() int { return f.Buffer/2 - slack }

// SegmentSize returns the size of a segment that is read into the given memory.
func (f Format) SegmentSize(memory int) int { return min(memory-slack, f.MaxSegment()) }

// maxFrame returns the size of the largest frame.
func (f Format) maxFrame() int { return frameHeader + f.Codec.MaxEncodedLen(f.MaxSegment()) }

func (f Format) pageSize() int {
	if f.Codec == codec.None {
		return f.Buffer
	}
	return f.Buffer + f.maxFrame()
}

func (f Format) codecMemory() int64 { return f.Codec.EncoderMemory() + f.Codec.DecoderMemory() }

// LaneMemory returns what an equipped lane holds.
func (f Format) LaneMemory() int64 { return int64(page.Round(f.pageSize())) + f.codecMemory() }

// A Lane is what one goroutine needs to write and read runs: buffers, codec
// state, and a file of its own, since writers of one file take turns.
type Lane struct {
	Format
	mem   *memory.Consumer
	space scratch.Space

	page *memory.Page
	buf  []byte // frames that wait to be written
	// With a codec, side holds a segment before it is encoded, or a frame
	// before it is decoded.
	side []byte
	enc  *codec.Encoder
	dec  *codec.Decoder

	file    scratch.File
	written int64 // the file's length
}

// NewLane returns a lane that holds no memory yet.
func NewLane(f Format, mem *memory.Consumer, space scratch.Space) *Lane {
	return &Lane{Format: f, mem: mem, space: space}
}

// end returns the offset of the next frame.
func (l *Lane) end() int64 { return l.written + int64(len(l.buf)) }

// Equipped reports whether the lane holds its memory.
func (l *Lane) Equipped() bool { return l.page != nil }

// Equip takes the lane's memory if it is idle or reserved, and reports whether
// the lane has it.
func (l *Lane) Equip() (bool, error) {
	if l.Equipped() {
		return true, nil
	}
	if !l.mem.TryAcquire(l.codecMemory()) {
		return false, nil
	}
	p, err := l.mem.TryAllocatePage(l.pageSize())
	if p == nil {
		l.mem.Release(l.codecMemory())
		return false, err
	}
	l.page, l.buf, l.side = p, p.Bytes()[:0:l.Buffer], p.Bytes()[l.Buffer:]
	return true, nil
}

// Strip gives the lane's memory back, and reports whether it had any. Its runs
// stay readable.
func (l *Lane) Strip() bool {
	if !l.Equipped() {
		return false
	}
	l.page.Free()
	l.mem.Release(l.codecMemory())
	l.page, l.buf, l.side, l.enc, l.dec = nil, nil, nil, nil, nil
	return true
}

// CloseFile drops every run that the lane has written.
func (l *Lane) CloseFile() error {
	file := l.file
	if l.file, l.written = nil, 0; file == nil {
		return nil
	}
	return file.Close()
}

// checksum covers a frame's body, its length word and its place in the file.
func checksum(offset int64, length uint32, body []byte) uint32 {
	return crc32.Update(uint32(offset)^length, crc32.MakeTable(crc32.Castagnoli), body)
}

func putFrameHeader(frame []byte, offset int64, more bool) {
	length := uint32(len(frame) - frameHeader)
	if more {
		length |= moreFlag
	}
	binary.BigEndian.PutUint64(frame, uint64(length)<<32|uint64(checksum(offset, length, frame[frameHeader:])))
}
