package run

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/record"
)

// A segment is the records that are checked and decoded together. It is stored as a frame:
//
//	CRC-32C (4)  of the rest of the frame, seeded with the frame's offset in its run
//	length (4)   of the body
//	count (4)    of records
//	size (4)     of the records in a block
//	body         the segment, as one stream of the codec
//
// A segment is a Spark spill stream, as package spillwriter writes and parses it: a count, and
// then entries just as they lie in memory. A compact run has two smaller forms:
//
//   - Records of a fixed layout lie side by side, with no headers. A segment of other records
//     among them has the top bit of its size set.
//   - Entries are packed, if that pays: see pack.go.
//
// An entry too wide for a segment is never packed. It is cut into the bodies of as many frames
// as it takes, of which all but the first have the count 0.
//
// Saved results are compact runs, so that form must stay readable: see docs/formats.md.
const (
	// SegmentSize bounds a segment, as it is stored or with its offsets in a block. It is
	// small so that a merge needs little for each run. Reads and writes take many at once.
	SegmentSize = plan.BlockSize - frameHeader

	frameHeader = 16
	entriesMark = 1 << 31
)

type frame struct {
	length, count, size int
	entries             bool
}

func (f frame) put(dst []byte, offset int64) {
	if f.entries {
		f.size |= entriesMark
	}
	binary.BigEndian.PutUint32(dst[4:], uint32(f.length))
	binary.BigEndian.PutUint32(dst[8:], uint32(f.count))
	binary.BigEndian.PutUint32(dst[12:], uint32(f.size))
	binary.BigEndian.PutUint32(dst, checksum(dst[4:frameHeader+f.length], offset))
}

// parseFrame reads a header, which is unchecked until the whole frame has been read.
func parseFrame(b []byte) frame {
	be := binary.BigEndian
	size := be.Uint32(b[12:])
	return frame{int(be.Uint32(b[4:])), int(be.Uint32(b[8:])), int(size &^ entriesMark), size&entriesMark != 0}
}

func checksum(b []byte, offset int64) uint32 {
	return crc32.Update(uint32(offset), crc32.MakeTable(crc32.Castagnoli), b)
}

// maxFrame returns the size of the largest frame.
func maxFrame(c codec.Codec) int { return frameHeader + c.MaxEncodedLen(SegmentSize) }

// isWide reports whether an entry is too large for a segment.
func isWide(size int) bool { return size+record.OffsetSize > SegmentSize }

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", codec.ErrCorrupt, fmt.Sprintf(format, args...))
}

// A segment is one that is being written.
type segment struct {
	body        []byte // all the room for it
	count, size int    // of its records in a block
	entries     bool   // or else records of the run's fixed layout
	packed      int    // the bytes of the body that packed entries take
	prefix      uint64 // of the last of those
}
