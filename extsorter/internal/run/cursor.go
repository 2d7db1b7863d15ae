package run

import (
	"sort"

	"github.com/tungsort/tungsort/extsorter/internal/gate"
	"github.com/tungsort/tungsort/extsorter/internal/readahead"
	"github.com/tungsort/tungsort/internal/record"
)

// A Place is a position in a chain of runs.
type Place struct {
	Run int
	Position
}

// An Access is how the cursors of one merge come by their bytes. Their calls are made inside
// its gate, which they leave to wait.
type Access struct {
	Pool  *BufferPool
	Gate  *gate.Gate
	Meter *Meter
}

// A Cursor reads a chain of runs, each of which follows the one before, as one sorted
// sequence. One goroutine at a time may call it.
type Cursor struct {
	access *Access
	chain  []*Run
	place  Place
	// Reads start small and double, so that a short look costs little.
	readSize  int
	nextFrame int // the size of the frame at the place, if that is known

	// Ahead, if set, reads ahead of the cursor.
	Ahead *readahead.Stream
	// primed says that Ahead has been moved to the place, and firstRead how much it then asks for.
	primed    bool
	firstRead int64
	// Loaded adds up the bytes of the blocks that have come from files.
	Loaded int64
}

const maxReadSize = 256 << 10

// NewCursor returns a cursor at a place in a chain.
func NewCursor(access *Access, chain []*Run, at Place) Cursor {
	c := Cursor{access: access, chain: chain, readSize: SegmentSize}
	c.jump(at.Run, at.Position)
	return c
}

// StartOf returns the place of a chain's first record.
func StartOf(chain []*Run) Place { return Place{Position: chain[0].Start} }

// jump is moveTo for a position that the last read did not lead up to.
func (c *Cursor) jump(run int, p Position) {
	c.nextFrame, c.primed = 0, false
	c.moveTo(run, p)
}

// moveTo moves to a position in a run, or on to the next run that has a record.
func (c *Cursor) moveTo(run int, p Position) {
	for run < len(c.chain) && p.Record >= c.chain[run].end {
		run, p, c.nextFrame, c.primed = run+1, Position{}, 0, false
		if run < len(c.chain) {
			p = c.chain[run].Start
		}
	}
	if run < len(c.chain) && p.offset == unknownOffset && p.Record == c.chain[run].Start.Record {
		p = c.chain[run].Start
	}
	c.place = Place{run, p}
}

// Place returns where the next Load starts.
func (c *Cursor) Place() Place { return c.place }

// Ended reports whether there is no record left.
func (c *Cursor) Ended() bool { return c.place.Run == len(c.chain) }

// InMemory reports whether the next Load needs no buffer.
func (c *Cursor) InMemory() bool { return c.Ended() || c.chain[c.place.Run].InMemory() }

// SeekKey moves a new cursor to a place that is not after the first record at or beyond the
// target, and is about one sample or page short of it. Buf is for an index that is not cached.
func (c *Cursor) SeekKey(buf []byte, order *record.Order, target *record.Record) error {
	for i, r := range c.chain {
		if r.InMemory() {
			if !c.seekPage(i, order, target) {
				return nil
			}
			continue
		}
		found, err := c.searchIndex(r, buf, func(sample *record.Record, _ int64) bool { return order.CompareRecords(sample, target) < 0 })
		if err != nil {
			return err
		}
		if found.any {
			c.jump(i, Later(found.last, r.Start))
		}
		if !found.all {
			if c.place.Run == i {
				c.firstRead = found.nextOffset - c.place.offset
			}
			return nil
		}
	}
	return nil
}

// seekPage is SeekKey within a run in memory. It reports whether the target is beyond the run.
func (c *Cursor) seekPage(run int, order *record.Order, target *record.Record) (beyond bool) {
	r := c.chain[run]
	pages := r.pages[r.discarded:]
	i := sort.Search(len(pages), func(i int) bool {
		last := pages[i].At(pages[i].Count - 1)
		return order.CompareRecords(&last, target) >= 0
	})
	if i == len(pages) {
		c.jump(run, At(r.end))
		return true
	}
	c.jump(run, Later(At(pages[i].first), r.Start))
	return false
}

// PrimeIndex starts to read the first run's index, if SeekKey will have to.
func (c *Cursor) PrimeIndex() {
	if r := c.chain[0]; c.Ahead != nil && !r.InMemory() && r.index.records > 0 && !r.index.cached() {
		start := r.base + r.length
		c.Ahead.Seek(r.file, start, start+r.index.length, r.index.length)
		c.primed = true
	}
}

// Pending returns a channel to wait on if the next Load would wait for its bytes, and otherwise nil.
func (c *Cursor) Pending() <-chan struct{} {
	if c.Ahead == nil || c.InMemory() || c.place.offset == unknownOffset {
		return nil
	}
	c.prime()
	return c.Ahead.Pending(frameHeader + max(c.nextFrame, SegmentSize))
}

func (c *Cursor) prime() {
	if r := c.chain[c.place.Run]; c.Ahead != nil && !c.primed {
		c.Ahead.Seek(r.file, r.base+c.place.offset, r.base+r.length, max(c.firstRead, 0)+2*LeastIO)
		c.primed, c.firstRead = true, 0
	}
}

// Loaded is a block that a cursor has read.
type Loaded struct {
	record.Block
	// The records from From up to To are the ones that come next. The first lies at Place.
	From, To int
	Place    Place
	// Need, in place of any records, is the size of a buffer for a wide one. Head is then
	// that entry's header and the start of its key, in the buffer that was too small.
	Need int
	Head record.Entry
}

// Load returns the next records. They lie in buf, unless they are in memory already. A
// buffer of SegmentSize is enough for all but a wide record.
func (c *Cursor) Load(buf []byte) (l Loaded, err error) {
	r := c.chain[c.place.Run]
	var next Position
	if r.InMemory() {
		p := &r.pages[r.pageAt(c.place.Record)]
		l = Loaded{Block: p.Block, From: int(c.place.Record - p.first), Place: c.place}
		next = At(p.first + int64(p.Count))
	} else if next, err = c.loadFrames(r, &l, buf); err != nil {
		return Loaded{}, err
	}
	l.To = l.Count - int(max(next.Record-r.end, 0))
	c.moveTo(c.place.Run, next)
	return l, nil
}

func (c *Cursor) loadFrames(r *Run, l *Loaded, buf []byte) (next Position, err error) {
	if c.place.offset == unknownOffset {
		wanted := c.place.Record
		found, err := c.searchIndex(r, buf, func(_ *record.Record, first int64) bool { return first <= wanted })
		if err != nil {
			return next, err
		}
		c.place.Position, c.primed = Later(found.last, r.Start), false
		c.place.Record = wanted
	}
	c.prime()
	var b *Buffers
	err = c.access.Gate.Outside(func() { b = c.access.Pool.Get(c.readSize > SegmentSize) })
	defer c.access.Pool.Put(b)
	if err != nil {
		return next, err
	}
	l.Place = c.place
	reader := frameReader{cursor: c, run: r, buffers: b, offset: c.place.offset, nextFrame: c.nextFrame}
	if next, err = reader.load(l, buf, c.place.Position, min(c.readSize, len(buf))); err != nil {
		return next, err
	}
	c.readSize, c.nextFrame, c.Loaded = min(max(2*c.readSize, SegmentSize), maxReadSize), reader.nextFrame, c.Loaded+int64(len(l.Data))
	// A block ends at a wide record, and where the layout changes. If that soon happens again, what
	// is read beyond it is read in vain.
	if l.Need > 0 {
		c.readSize = 2 * SegmentSize
	} else if reader.nextFrame > 0 && reader.layoutOf(parseFrame(reader.window)) != l.Layout {
		c.readSize = 0 // just the next frame
	}
	if c.Ahead != nil {
		c.Ahead.Advance(r.base + next.offset)
	}
	return next, nil
}

// RecordAt returns the record at a position. It may lie in buf, which is as large as the
// run's largest entry with its offset, and as a segment.
func (r *Run) RecordAt(access *Access, p Position, buf []byte) (record.Record, error) {
	c := NewCursor(access, []*Run{r}, Place{Position: p})
	l, err := c.Load(buf)
	if err != nil {
		return record.Record{}, err
	}
	return l.At(l.From), nil
}

// Discard gives back what lies before a place in a chain. Only its one reader may call it.
func Discard(chain []*Run, p Place) error {
	for i := p.Run - 1; i >= 0 && chain[i].Left() > 0; i-- {
		if err := chain[i].Free(); err != nil {
			return err
		}
	}
	if p.Run == len(chain) {
		return nil
	}
	return chain[p.Run].Discard(p.Position)
}
