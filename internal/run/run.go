// Package run keeps sorted runs, in memory or in scratch space, and reads either
// kind a segment at a time.
//
// In a file, a run is a sequence of frames:
//
//	length (4)   of the body; the top bit says that the segment goes on in the next frame
//	CRC-32C (4)  of the body, seeded with the length word and the frame's offset
//	body         whole streams of the codec
//
// Decoded, the frames of one segment make a whole Spark spill stream. Only a
// record larger than a lane's buffer needs more than one frame.
package run

import (
	"github.com/tungsort/tungsort/internal/batch"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/scratch"
)

// discardStep is how much of a file is read before it is given back.
const discardStep = 2 << 20

// A Run is sorted records: a range of a batch, or of a file.
type Run struct {
	Batch *batch.Batch
	File  scratch.File

	Start Position // of the first record
	End   int64    // the offset after the last frame, or the index after the last record
	last  int64    // where the last segment starts
	kept  int64    // the file before this offset has been discarded

	Records int64 // how many there were before any was read
	Largest int32 // the size of the largest segment
	Passes  int16 // how many merges its records have been through

	// Presorted hints that the records arrived in order, so that the run may well
	// follow the one before it. Whoever finds out clears Unlinked.
	Presorted, Unlinked bool
	// Follows says that no record here comes before any of the run before.
	Follows bool
}

// A Position is a place in a run.
type Position struct {
	at   int64  // the offset of a segment in a file, or an index in a batch
	skip int64  // the records to pass over from there
	head uint64 // the frame header at that offset, if it has been read
}

// Plus returns the position n records on.
func (p Position) Plus(n int64) Position { return Position{at: p.at, skip: p.skip + n} }

// InMemory returns a sorted batch as a run that is read in segments of about the
// given size.
func InMemory(b *batch.Batch, segment int) Run {
	n := int64(b.Count())
	whole := record.CountSize + n*(b.RecordSize()+record.EntryHeader)
	return Run{
		Batch: b, End: n, last: n - 1, Records: n,
		Largest:   int32(max(int(min(int64(segment), whole)), b.Largest())),
		Presorted: b.Presorted(), Unlinked: true,
	}
}

// BufferSize returns the size of a buffer that any segment can be read into.
func (r *Run) BufferSize() int { return (int(r.Largest) + frameHeader + 63) &^ 63 }

// Size returns about how many bytes are left to read.
func (r *Run) Size() int64 {
	if r.Batch != nil {
		return (r.End - r.Start.at - r.Start.skip) * r.Batch.RecordSize()
	}
	return r.End - r.Start.at
}

// Last returns the position of the last segment.
func (r *Run) Last() Position { return Position{at: r.last} }

// Ended reports whether p, which a read returned, is past the last record.
func (r *Run) Ended(p Position) bool { return p.at >= r.End }

// Consume notes that nothing before p will be read again.
func (r *Run) Consume(p Position) error {
	if end := p.at &^ (discardStep - 1); r.File != nil && end > r.kept {
		return r.discard(end)
	}
	return nil
}

// Free gives back the run's memory or scratch space. It is safe to call twice.
func (r *Run) Free() error {
	if r.Batch != nil {
		r.Batch.Free()
		return nil
	}
	return r.discard(r.End)
}

func (r *Run) discard(end int64) error {
	start := r.kept
	if r.kept = end; start == end {
		return nil
	}
	return r.File.Discard(start, end-start)
}
