package run

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/record"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
	"github.com/tungsort/tungsort/spillwriter"
)

// A Format is what all the runs of a sorter have in common.
type Format struct {
	Order *record.Order
	Mem   *memory.Consumer
	Pool  *BufferPool
	Space scratch.Space
	Codec codec.Codec
	// Compact allows the forms that are smaller than a spill stream.
	Compact bool
	// SegmentSize and SegmentRecords, if positive, make segments smaller.
	SegmentSize, SegmentRecords int
	// Stop is called after each segment, and ends the writing with its error.
	Stop func() error
}

// A Writer writes sorted records as a run. It is for one goroutine, and after an error only
// Close may be called.
type Writer struct {
	format   *Format
	expected Shape
	run      *Run
	// inMemory is the first part of the records, if pages were refused after that.
	inMemory *Run

	pageSize int            // the most for a page of the run, or 0 once it goes to a file
	page     record.Builder // the run's last page

	buffers *Buffers // nil until they are needed
	sink    io.Writer
	written int64 // to the sink, from its start
	pending int   // bytes of whole frames in buffers.frames
	segment segment
	index   indexer
	sampled bool // it has been decided whether to pack
	// converted has records on their way to being entries, in which form alone they are packed.
	converted []byte
}

// NewWriter starts a run that is expected to have about the given shape. With a pageSize it lies
// in memory, in pages of up to that size, for as long as there is idle memory. It needs no memory
// to go to a file.
func NewWriter(f *Format, expected Shape, pageSize int) *Writer {
	if pageSize > 0 && expected.Mixed {
		expected = expected.AsEntries() // the pages have one layout
	}
	w := &Writer{format: f, expected: expected, pageSize: pageSize}
	w.startRun()
	return w
}

func (w *Writer) startRun() {
	w.run = &Run{Shape: w.expected, Start: At(0)}
	w.run.Records, w.run.Bytes = 0, 0
}

// numberFrom gives the first record a number other than 0.
func (w *Writer) numberFrom(n int64) { w.run.end, w.run.Start = n, At(n) }

// smallRun is the most that is written with the reserved buffers by choice.
const smallRun = 256 << 10

// Buffers returns the buffers that the writer works in.
func (w *Writer) Buffers() *Buffers {
	if w.buffers == nil {
		w.buffers = w.format.Pool.Get(w.expected.Bytes > smallRun)
	}
	return w.buffers
}

// openFile makes the run one in the buffers' scratch file, unless it is in a file already.
func (w *Writer) openFile() (err error) {
	if w.sink != nil {
		return nil
	}
	b := w.Buffers()
	if b.file == nil {
		file, err := w.format.Space.Create()
		if err != nil {
			return fmt.Errorf("create a spill file: %w", err)
		}
		b.file = file
	}
	w.sink, w.written, w.run.file = b.file, b.written, b.file
	w.run.form.temporary = true
	return w.startFrames()
}

func (w *Writer) startFrames() error {
	f, r := w.format, w.run
	r.base, r.Start.offset, r.Start.first = w.written+int64(w.pending), 0, r.Start.Record
	r.form.codec, r.form.byKey, r.form.fixed = f.Codec, f.Order.ByKey, f.Compact && r.Layout.Fixed()
	w.index.start(w.buffers.index, w.expected.Bytes, f.Order.Unordered)
	w.openSegment()
	_, err := w.buffers.Encoder(f.Codec)
	return err
}

// Add appends the records, and leaves s empty.
func (w *Writer) Add(s *record.Sorted) error {
	if err := w.addToPages(s); err != nil || len(s.Pairs) == 0 {
		return err
	}
	if err := w.openFile(); err != nil {
		return err
	}
	r := w.run
	entries := !r.form.fixed || s.Layout != r.Layout
	if entries && !w.sampled {
		w.sampled, r.form.packed = true, w.format.Compact && packingPays(s, r.form.codec != codec.None || isUncached(r.file))
	}
	if entries && r.form.packed && !s.HasEntries() {
		return w.addConverted(s)
	}
	if err := w.switchSegment(entries); err != nil {
		return err
	}
	for len(s.Pairs) > 0 {
		count, size := w.put(s)
		var err error
		switch {
		case count > 0:
			w.note(count, size, s.At)
			s.Skip(count)
		case w.segment.count > 0:
			err = w.closeSegment()
		default:
			err = w.addWide(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// switchSegment makes the open segment one of entries, or of the fixed layout.
func (w *Writer) switchSegment(entries bool) (err error) {
	if w.segment.entries != entries && w.segment.count > 0 {
		err = w.closeSegment()
	}
	w.segment.entries = entries
	return err
}

// put copies some of the records to the open segment, if any fit.
func (w *Writer) put(s *record.Sorted) (count, size int) {
	var block record.Block
	switch {
	case !w.segment.entries:
		block = s.Gather(w.fixedRoom(), math.MaxInt)
	case w.run.form.packed:
		return w.segment.pack(s, w.run.form.byKey, w.maxSize(), w.maxCount())
	default:
		// Each entry also needs a place in the table of offsets when it is loaded.
		most := min(len(w.streamRoom(0))/(max(s.Typical, record.Header)+record.OffsetSize)+1, w.maxCount()-w.segment.count)
		block = s.GatherEntries(w.streamRoom(most), most)
		if block.Count == 0 && w.segment.count == 0 {
			block = s.GatherEntries(w.segment.body[spillwriter.CountSize:SegmentSize], 1)
		}
	}
	w.added(block.Count, len(block.Data))
	return block.Count, len(block.Data)
}

func (w *Writer) maxSize() int  { return min(cmp.Or(w.format.SegmentSize, SegmentSize), SegmentSize) }
func (w *Writer) maxCount() int { return cmp.Or(w.format.SegmentRecords, math.MaxInt) }

// fixedRoom returns the rest of a segment of fixed records.
func (w *Writer) fixedRoom() []byte {
	size := w.run.Layout.Size
	return w.segment.body[w.segment.size : min(max(w.maxSize()/size, 1), w.maxCount())*size]
}

// streamRoom returns the space for up to count more entries in a spill stream.
func (w *Writer) streamRoom(count int) []byte {
	p := &w.segment
	free := w.maxSize() - p.size - record.OffsetSize*max(p.count+count, 1)
	return p.body[spillwriter.CountSize+p.size:][:max(free, 0)]
}

// added notes records that have been copied as they are to the end of the open segment.
func (w *Writer) added(count, size int) {
	p := &w.segment
	p.count, p.size = p.count+count, p.size+size
}

// note counts records that were just put in the last page or the open segment.
func (w *Writer) note(count, size int, at func(i int) record.Record) {
	r, entries := w.run, !w.run.Layout.Fixed()
	r.Records, r.end, r.Bytes = r.Records+int64(count), r.end+int64(count), r.Bytes+int64(size)
	if w.pageSize == 0 {
		entries = w.segment.entries
		r.last = Position{offset: w.offset(), first: r.end - int64(max(w.segment.count, 1))}
		w.index.sampleSegment(count, size, at, r.last, w.segment.count <= count)
	}
	if entries {
		r.Largest = max(r.Largest, size-record.Header*(count-1))
	} else {
		r.Largest = max(r.Largest, record.Header+r.Layout.Size)
	}
}

// Room returns space to build an entry in, where it will stay. It has at least some bytes,
// which must fit a segment. The run must not be compact. Follow it with Commit.
func (w *Writer) Room(least int) ([]byte, error) {
	if w.pageSize > 0 && len(w.page.Room(1)) < least {
		if err := w.addPage(least); err != nil {
			return nil, err
		}
	}
	if w.pageSize > 0 {
		room := w.page.Room(1)
		return room[:min(len(room), SegmentSize-record.OffsetSize)], nil
	}
	err := w.openFile()
	if w.segment.entries = true; err == nil && len(w.streamRoom(1)) < least {
		err = w.closeSegment()
	}
	if err != nil {
		return nil, err
	}
	return w.streamRoom(1), nil
}

// Commit adds the entry that has been built at the start of Room.
func (w *Writer) Commit(entry record.Entry) {
	if w.pageSize > 0 {
		w.page.Commit(len(entry), 1)
	} else {
		w.added(1, len(entry))
	}
	w.note(1, len(entry), func(int) record.Record { return entry.Record() })
}

// AddBlock appends the records of a block, which it may overwrite.
func (w *Writer) AddBlock(block record.Block) error {
	if layout := w.run.Layout; layout.Fixed() && (w.pageSize > 0 || w.format.Compact) {
		block = block.WithoutHeaders(layout)
	}
	return w.addBlock(&block, 0)
}

func (w *Writer) addBlock(block *record.Block, from int) error {
	if w.pageSize == 0 && block.Fixed() && !block.Scattered && from < block.Count {
		if err := w.openFile(); err != nil {
			return err
		}
		if w.run.form.fixed && block.Layout == w.run.Layout {
			return w.addFixed(block.Data[from*block.Size : block.Count*block.Size])
		}
	}
	// The view is out of the buffers while it is in use, since addConverted comes here again.
	var view *record.View
	if w.buffers != nil {
		view, w.buffers.view = w.buffers.view, nil
	}
	if view == nil {
		view = new(record.View)
	}
	err := view.Each(block, from, w.Add)
	if w.buffers != nil {
		w.buffers.view = view
	}
	return err
}

// addFixed appends records of the run's layout that lie side by side.
func (w *Writer) addFixed(data []byte) error {
	err := w.switchSegment(false)
	for len(data) > 0 && err == nil {
		size := copy(w.fixedRoom(), data)
		part := record.Block{Layout: w.run.Layout, Data: data[:size], Count: size / w.run.Layout.Size}
		w.added(part.Count, size)
		w.note(part.Count, size, part.At)
		if data = data[size:]; len(w.fixedRoom()) == 0 {
			err = w.closeSegment()
		}
	}
	return err
}

// addConverted packs records that are not all entries.
func (w *Writer) addConverted(s *record.Sorted) error {
	if w.converted == nil {
		w.converted = make([]byte, 4*record.MaxFixed)
	}
	for len(s.Pairs) > 0 {
		block := s.GatherEntries(w.converted, math.MaxInt)
		if block.Count == 0 { // too large for any fixed layout, so it is an entry already
			entry := record.Entry(s.Bytes(0))
			block = record.Block{Data: entry[:entry.Size()], Count: 1}
		}
		if err := w.AddBlock(block); err != nil {
			return err
		}
		s.Skip(block.Count)
	}
	return nil
}

// offset returns that of the next frame in the run.
func (w *Writer) offset() int64 { return w.written + int64(w.pending) - w.run.base }

// openSegment starts a segment where closeSegment need not copy it.
func (w *Writer) openSegment() {
	room := w.buffers.frames[w.pending+frameHeader:]
	if w.format.Codec != codec.None {
		room = w.buffers.sideBuffer()
	}
	w.segment = segment{body: room[:SegmentSize:SegmentSize], entries: w.segment.entries}
}

func (w *Writer) closeSegment() error {
	p := &w.segment
	body := p.body[:p.size]
	switch {
	case !p.entries:
	case w.run.form.packed:
		body = p.body[:p.packed]
	default:
		body = p.body[:spillwriter.CountSize+p.size]
		spillwriter.PutCount(body, p.count)
	}
	return w.addFrame(body, p.count, p.size)
}

// addWide writes the first record as frames of its own.
func (w *Writer) addWide(s *record.Sorted) error {
	e := record.Entry(s.Bytes(0))
	e = e[:e.Size()]
	w.note(1, len(e), s.At)
	s.Skip(1)
	count, size := 1, len(e)
	if !w.run.form.packed { // the bodies together are a spill stream
		body := w.segment.body
		spillwriter.PutCount(body, 1)
		e = e[copy(body[spillwriter.CountSize:], e):]
		if err := w.addFrame(body, count, size); err != nil {
			return err
		}
		count, size = 0, 0
	}
	for ; len(e) > 0; count, size = 0, 0 {
		n := min(len(e), SegmentSize)
		if err := w.addFrame(e[:n], count, size); err != nil {
			return err
		}
		e = e[n:]
	}
	return nil
}

// addFrame appends a frame to the buffer, and writes what fills whole units of the file.
// The page cache keeps an aligned write in one piece, which is cheaper to fill, read and
// free than many. Less than one unit stays, so there is room for the next frame.
func (w *Writer) addFrame(body []byte, count, size int) error {
	b := w.buffers
	dst := b.frames[w.pending:]
	if w.format.Codec == codec.None {
		body = append(dst[frameHeader:frameHeader], body...) // free if it lies there already
	} else {
		body = b.encoder.Append(dst[frameHeader:frameHeader], body)
	}
	frame{len(body), count, size, w.segment.entries && w.run.form.fixed}.put(dst, w.offset())
	w.pending += frameHeader + len(body)
	err := w.write(w.pending - int((w.written+int64(w.pending))%int64(b.ioSize)))
	w.openSegment()
	return cmp.Or(err, w.format.Stop())
}

// write moves the first n bytes of the buffer to the sink, if n is positive.
func (w *Writer) write(n int) error {
	if n <= 0 {
		return nil
	}
	b := w.buffers
	written, err := w.sink.Write(b.frames[:n])
	w.written += int64(written)
	w.pending = copy(b.frames, b.frames[n:w.pending])
	if err == nil && written < n {
		err = io.ErrShortWrite
	}
	if w.run.form.temporary {
		b.written = w.written
		if err != nil {
			return fmt.Errorf("write a spill file: %w", err)
		}
	}
	return err
}

// Finish returns a run of the records that are in memory, if any are, and then one of those that
// are in a file.
func (w *Writer) Finish() (runs []*Run, err error) {
	if w.sink != nil {
		if err := w.finishFrames(); err != nil {
			return nil, err
		}
		if err := w.write(w.pending); err != nil {
			return nil, err
		}
	}
	w.leaveMemory()
	if w.inMemory != nil {
		runs, w.inMemory = append(runs, w.inMemory), nil
	}
	if w.sink != nil {
		runs, w.run.form.uncached = append(runs, w.run), isUncached(w.run.file)
	}
	return runs, nil
}

func (w *Writer) finishFrames() error {
	if w.segment.count > 0 {
		if err := w.closeSegment(); err != nil {
			return err
		}
	}
	w.run.length = w.offset()
	return w.writeIndex()
}

// Close returns the buffers, and frees the memory of an unfinished run. What is in a file goes
// with the file.
func (w *Writer) Close() {
	w.leaveMemory()
	if w.inMemory != nil {
		_ = w.inMemory.Free() // only a file can fail
	}
	if w.buffers != nil {
		w.format.Pool.Put(w.buffers)
	}
}
