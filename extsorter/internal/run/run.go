// Package run writes and reads sorted runs, which lie in memory or in a file.
//
// In memory, a run is a list of pages with one block each. In a file, it is a sequence
// of frames, and then a sparse index in frames of its own. frame.go has the format.
package run

import (
	"io"
	"sort"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/extsorter/internal/plan"
	"github.com/tungsort/tungsort/internal/buffer"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/scratch"
)

// A Shape describes the records of a run.
type Shape struct {
	// Layout is one that all the records can have or, if Mixed, most of them.
	Layout  record.Layout
	Records int64
	Bytes   int64 // that they take in blocks
	// ShortKeyLen, if positive, is the length of every key, and at most 8. Equal prefixes
	// then mean equal keys, and a sort need not look at the records.
	ShortKeyLen int8
	Mixed       bool
	// Presorted hints that the records arrived in order, so that the run may well
	// follow the one before it.
	Presorted bool
}

// RecordSize returns the mean size of a record in a block.
func (s *Shape) RecordSize() int { return int(s.Bytes / max(s.Records, 1)) }

// AsEntries returns the shape that the records have once all are entries.
func (s Shape) AsEntries() Shape {
	if s.Layout.Fixed() {
		s.Layout, s.Mixed, s.Bytes = record.Layout{}, false, s.Bytes+record.Header*s.Records
	}
	return s
}

// A Run is sorted records. They never change, and any number of cursors may read them.
// A run's only reader may also discard what it has passed, or cut off its end.
type Run struct {
	// Shape is that of the records as they were written.
	Shape
	// Start is the first record that has not been discarded.
	Start Position
	// Largest is at least the size of any record as an entry.
	Largest int
	// Passes is how many times its records had been read from a file before.
	Passes int

	end   int64    // the number after that of the last record
	last  Position // of the last segment in a file
	pages []page   // in memory

	file         io.ReaderAt
	base, length int64 // where the run starts in the file, and the length of its frames
	discarded    int64 // frames before this offset, or pages before this number, have been given back
	form         form

	index indexPlace
}

// A form says how a run is stored in a file.
type form struct {
	codec codec.Codec
	// fixed says that segments have the run's Layout, unless they are marked as entries.
	fixed bool
	// packed says that entries are packed, and not a spill stream. With byKey, they have no prefixes.
	packed, byKey bool
	// temporary says that the file is scratch space, whose bytes can be given back.
	temporary bool
	// uncached says that the file kept new bytes out of the page cache when the run ended.
	uncached bool
}

// A page is one block of a run in memory.
type page struct {
	record.Block
	first  int64 // the number of its first record
	memory buffer.Buffer
}

// A Position is a place in a run.
type Position struct {
	// Record is the number of a record, counted from the run's first.
	Record int64
	// In a file, it lies in or after the segment at this offset. The index must be asked
	// if that is unknownOffset.
	offset int64
	first  int64 // the number of the first record there
}

const unknownOffset = -1

// At returns the position of a record in any run, in memory or not.
func At(record int64) Position { return Position{Record: record, offset: unknownOffset} }

// Plus returns the position n records on.
func (p Position) Plus(n int) Position {
	p.Record += int64(n)
	return p
}

// Later returns the later of two positions in a run, or q if they are the same.
func Later(p, q Position) Position {
	if p.Record > q.Record {
		return p
	}
	return q
}

// InPlace returns a run of one block, and takes over the memory that it lies in.
func InPlace(shape Shape, block record.Block, largest int, memory buffer.Buffer) *Run {
	return &Run{Shape: shape, Start: At(0), Largest: largest, end: shape.Records, pages: []page{{Block: block, memory: memory}}}
}

// InMemory reports whether the run lies in memory.
func (r *Run) InMemory() bool { return r.file == nil }

// End returns the number after that of the last record.
func (r *Run) End() int64 { return r.end }

// Left returns how many records have been neither discarded nor cut off.
func (r *Run) Left() int64 { return r.end - r.Start.Record }

// Size returns what the planner needs to know of the run.
func (r *Run) Size() plan.Run {
	size := plan.Run{Records: r.Left(), Whole: r.Left() == r.Records}
	if !r.InMemory() {
		size.Bytes = int64(float64(r.Bytes) * (float64(r.Left()) / float64(max(r.Records, 1))))
		if isWide(r.Largest) {
			size.Widest = int32(r.Largest + record.OffsetSize)
		}
		return size
	}
	size.Held = r.IndexMemory()
	for i := int(r.discarded); i < len(r.pages); i++ {
		p := &r.pages[i]
		from, to := max(r.Start.Record-p.first, 0), min(r.end-p.first, int64(p.Count))
		size.Bytes += int64(p.SizeBetween(int(from), int(to)))
		size.Held += int64(len(p.memory.Bytes()))
	}
	return size
}

// Stored returns the bytes that were written to the file.
func (r *Run) Stored() int64 { return r.length + r.index.length }

// Last returns the position of the last record.
func (r *Run) Last() Position {
	if r.InMemory() || r.last.first >= r.end {
		return At(r.end - 1)
	}
	return Position{Record: r.end - 1, offset: r.last.offset, first: r.last.first}
}

// Uncached reports whether the run has been kept out of the page cache.
func (r *Run) Uncached() bool { return r.form.uncached }

func isUncached(file io.ReaderAt) bool {
	f, ok := file.(scratch.UncachedFile)
	return ok && f.Uncached()
}

// pageAt returns the number of the page that holds a record.
func (r *Run) pageAt(record int64) int {
	return sort.Search(len(r.pages), func(i int) bool { return r.pages[i].first > record }) - 1
}

// These are the most of a file that is read before it is given back. The page cache frees aligned
// pieces of the first size cheaply. On the disk, each hole holds up all the reads of its file.
const cachedDiscardStep, diskDiscardStep = 2 << 20, 64 << 20

// Discard gives back what lies before p, which becomes the run's start.
func (r *Run) Discard(p Position) error {
	if p.Record >= r.end {
		return r.Free()
	}
	if p.Record > r.Start.Record || p.offset > r.Start.offset {
		r.Start = p
	}
	if r.InMemory() {
		for last := int64(r.pageAt(p.Record)); r.discarded < last; r.discarded++ {
			r.pages[r.discarded].memory.Free()
		}
		return nil
	}
	// Steps of an eighth at most keep what has been read, and not given back, to as little.
	step := int64(cachedDiscardStep)
	if r.form.uncached {
		step = diskDiscardStep
	}
	for step > 4<<10 && step > r.length/8 {
		step /= 2
	}
	return r.discardTo((r.base+p.offset)&^(step-1) - r.base)
}

// CutOff drops the records from number end on. In a file, their bytes stay until Free.
func (r *Run) CutOff(end int64) error {
	if end <= r.Start.Record {
		return r.Free()
	}
	r.end = min(r.end, end)
	if r.InMemory() {
		kept := r.pageAt(r.end-1) + 1
		for i := kept; i < len(r.pages); i++ {
			r.pages[i].memory.Free()
		}
		r.pages = r.pages[:kept]
	}
	return nil
}

// Free gives back the run's memory or scratch space. It is safe to call twice.
func (r *Run) Free() error {
	r.Start = At(r.end)
	r.DropIndex()
	if !r.InMemory() {
		return r.discardTo(r.Stored())
	}
	for i := range r.pages {
		r.pages[i].memory.Free()
	}
	r.pages, r.discarded = nil, 0
	return nil
}

func (r *Run) discardTo(offset int64) error {
	from := r.discarded
	if offset <= from || !r.form.temporary {
		return nil
	}
	r.discarded = offset
	return r.file.(scratch.File).Discard(r.base+from, offset-from)
}

// WriteTo writes what is left of a run in memory, which keeps its records' numbers.
func (r *Run) WriteTo(w *Writer) error {
	w.numberFrom(r.Start.Record)
	for _, p := range r.pages[r.pageAt(r.Start.Record):] {
		p.Count = int(min(r.end-p.first, int64(p.Count)))
		if err := w.addBlock(&p.Block, int(max(r.Start.Record-p.first, 0))); err != nil {
			return err
		}
	}
	return nil
}
